"""One module a command: parse, call `app`, print. Imports are late, so that help is quick."""
