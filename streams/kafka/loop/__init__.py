"""The transactional loop: `worker` runs a `partition` loop, which calls a `processor`."""
