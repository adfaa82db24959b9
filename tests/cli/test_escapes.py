"""Nothing in a post can steer the terminal."""

import csv
import io
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

from tests.audit.events import checked, screened
from tests.kafka.stream import Stream
from tests.stack import COMMAND

COMMANDS, LAYOUT = "é\x1b[2J\x07\x9b\x7f", "\u202e\u2066\rz"
ESCAPED = r"é\u001b[2J\u0007\u009b\u007f"
RAW = re.compile("[\x1b\x07\x9b\x7f\u202e\u2066]|\r(?!\n)")


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs), suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 2**16):
            shown += chunk
    os.close(ours)
    return shown.decode()


def test_send_warns_without_them_and_replay_escapes_them(cluster, factstream, write_posts):
    text = COMMANDS + LAYOUT
    posts = [{"id": text, "images": [text.replace("\r", "")]}, {"id": text, "created_at": text}]
    warnings = factstream("send", write_posts(posts), code=1).stderr
    assert "an image file is not sent" in warnings
    assert not RAW.search(warnings)

    Stream(cluster).label(checked(screened(text), 1, claim=text))
    replayed = factstream("replay")
    assert not RAW.search(replayed.stdout)
    assert (replayed.rows[0]["post_id"], replayed.rows[0]["verdict"]["claim"]) == (text, text)

    shown = on_a_terminal("replay", "--format", "csv")
    assert ESCAPED in shown
    assert not RAW.search(shown)

    saved = subprocess.check_output([*COMMAND, "replay", "--format", "csv"]).decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(saved, newline=""))
    assert row["post_id"] == row["claim"] == ESCAPED + LAYOUT


def test_logs_warnings_and_tracebacks_escape_them():
    script = f"""
import logging, warnings, structlog
from streams.app.logs import configure_logs
configure_logs()
log, bug = structlog.get_logger(), ValueError(text := {COMMANDS + LAYOUT[:2]!r})
log.warning(bug)
log.warning("value", id=text, ids=[text])
log.error("traceback", exc_info=bug)
logging.getLogger("library").warning(text)
warnings.warn(text)
raise bug
"""
    logged = subprocess.run([sys.executable, "-c", script], capture_output=True).stderr.decode()
    assert logged.count(ESCAPED) == 6
    assert not RAW.search(logged)
