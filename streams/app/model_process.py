"""The process that Triton's model starts. It only unpacks batches: the scorer is the one that `label` runs.

Its standard input is a connection. It gets lists of posts, and answers each with their scores or an error.
"""

import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import structlog

from streams.app.logs import configure_logs
from streams.app.models import published_model
from streams.core.failures import Refusal
from streams.fndclip.serving import with_crash_guard
from streams.fndclip.triton import decode_request, encode_response
from streams.settings import load_settings

log = structlog.get_logger()


def main() -> None:
    configure_logs()
    try:
        settings = load_settings()
        model = with_crash_guard(published_model(settings), settings.home)
    except Refusal as refusal:
        sys.exit(f"factstream: {refusal}")
    with Connection(sys.stdin.fileno()) as triton, suppress(EOFError, ConnectionError):
        while True:
            contents = [decode_request(*post) for post in triton.recv()]
            try:
                answers: list[bytes] | str = list(map(encode_response, model.score(contents)))
            except Exception as error:
                log.exception("the model failed on a batch")
                answers = f"the model failed ({type(error).__name__}); Triton's log has the cause"
            triton.send(answers)


if __name__ == "__main__":
    main()
