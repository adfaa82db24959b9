"""`send` on a pipe that stays open."""

import asyncio
import json
import os
import pty
import select
import signal
import subprocess
from contextlib import ExitStack

import pytest

from streams.core.post import AccountDeletion, Post
from streams.kafka.records import source_of
from streams.kafka.sending import Sender
from tests.audit.events import screened
from tests.stack import COMMAND, eventually


@pytest.fixture
def sending(stream):
    def start(*options, stdout=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": subprocess.PIPE}
        process = running.enter_context(
            subprocess.Popen([*COMMAND, "send", "-", *options], bufsize=0, **pipes)
        )
        running.callback(process.kill)
        return process

    with ExitStack() as running:
        yield start


def arrived(stream, key):
    def find():
        return [record for record in stream.read(stream.topics.posts) if record.key == key]

    return eventually(find, 30)[0]


@pytest.mark.parametrize(
    "lines",
    [
        [b'{"id": "cut",\n{"id": "a", "text": "Hi"}\n', b'{"op": "delete_account", "author": "7"}\n'],
        [b"id,text,op,author\r\na,Hi,,\r\n", b",,delete_account,7\r\n"],
    ],
    ids=["json", "csv"],
)
def test_each_record_is_passed_on_while_the_pipe_is_quiet_and_ctrl_c_ends_it(stream, sending, lines):
    process = sending()
    for line, key in zip(lines, [b"a", b"7"], strict=True):
        process.stdin.write(line)
        arrived(stream, key)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert b"Traceback" not in process.stderr.read()


@pytest.mark.parametrize("opened", [os.pipe, pty.openpty], ids=["pipe", "terminal"])
def test_labels_are_printed_as_they_come_and_the_last_is_awaited(stream, sending, opened):
    ours, theirs = opened()
    process, shown = sending("--wait", stdout=theirs), bytearray()

    def is_shown(id):
        if select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 2**16))
        return id.encode() in shown

    for id in "first", "second":
        process.stdin.write(json.dumps({"id": id, "text": "Hi"}).encode() + b"\n")
        if id == "second":
            process.stdin.close()
        source = source_of(arrived(stream, id.encode()))
        stream.label(screened(id, label="low_risk").model_copy(update={"source": source}))
        eventually(lambda id=id: is_shown(id), 30)
    assert process.wait(30) == 0
    assert process.stderr.read() == b"posts sent: 2\n"
    os.close(ours)
    os.close(theirs)


def test_an_accounts_deletion_is_dated_between_its_posts_and_nothing_is_kept_without_wait(stream):
    async def records():
        for author in map(str, range(10)):
            yield Post(id=f"before-{author}", author=author, text="Hi")
            yield AccountDeletion("account", author)
            yield Post(id=f"after-{author}", author=author, text="Hi")

    sender = Sender(stream.cluster, pytest.fail, wait=False)
    asyncio.run(sender.send(records()))
    at = {record.key.decode(): record.timestamp for record in stream.read(stream.topics.posts)}
    assert all(at[f"before-{n}"] <= at[str(n)] < at[f"after-{n}"] for n in range(10))
    assert (sender.posts_sent, sender.deletions_sent, sender.waiting) == (20, 10, {})
