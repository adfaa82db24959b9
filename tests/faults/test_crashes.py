"""Whom the crash guard blames, in processes that really die. test_faults.py crashes the real model."""

import asyncio
import multiprocessing
import os
import resource
import signal

import pytest

from streams.core.failures import BadRecord
from streams.core.post import Content
from streams.core.score import Score
from streams.crash_notes import CrashNotes
from streams.fndclip.crashes import CrashGuard
from streams.stages.crashes import CrashIsolator

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["pytest", "streams.fndclip.crashes", "streams.stages.crashes"])
MATES = ["first", "second", "third"]


def _serve(folder, texts, fatal, death, answers):
    def score(contents):
        if fatal == "any" or fatal in [content.text for content in contents]:
            signal.raise_signal(death)
        return [Score(model=content.text, threshold=1) for content in contents]

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    scores = CrashGuard(score, folder).score([Content(text=text) for text in texts])
    answers.put([score.cause if isinstance(score, BadRecord) else score.model for score in scores])


def _work(folder, texts, fatal, death, answers):
    """As a worker does, with batches that overlap."""

    async def stage(batch):
        await asyncio.sleep(0.01)
        if fatal == "any" or fatal in batch:
            signal.raise_signal(death)
        return batch

    async def work():
        isolator = CrashIsolator(stage, CrashNotes(folder), str, lambda _: "canary")
        batches = await asyncio.gather(isolator(texts[:2]), isolator(texts[2:]))
        return [each.cause if isinstance(each, BadRecord) else each for batch in batches for each in batch]

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    answers.put(asyncio.run(work()))


def one_life(folder, texts, fatal=None, death=signal.SIGKILL, target=_serve):
    """What a new process makes of each text, or None if it dies. It dies on `fatal`, or on "any"."""
    answers = _PROCESSES.SimpleQueue()
    process = _PROCESSES.Process(target=target, args=(folder, texts, fatal, death, answers))
    process.start()
    process.join()
    assert process.exitcode in {0, -death}
    return None if process.exitcode else answers.get()


@pytest.mark.parametrize(("death", "lives"), [(signal.SIGSEGV, 3), (signal.SIGABRT, 3), (signal.SIGKILL, 6)])
def test_only_the_post_that_kills_the_process_is_set_aside(tmp_path, death, lives):
    batch = ["first", "poison", "second", "third"]
    for _ in range(lives):
        assert one_life(tmp_path, batch, "poison", death) is None
    assert one_life(tmp_path, batch, "poison", death) == ["first", "model_failed", "second", "third"]


@pytest.mark.parametrize("batch", [MATES, MATES[:1]])
@pytest.mark.parametrize("death", [signal.SIGSEGV, signal.SIGKILL])
def test_a_model_that_dies_on_everything_blames_no_post(tmp_path, batch, death):
    for _ in range(8):
        assert one_life(tmp_path, batch, "any", death) is None
    assert one_life(tmp_path, batch) == batch


def test_a_post_that_was_unlucky_is_cleared_once_it_is_scored(tmp_path):
    for _ in range(2):
        for _ in range(4):
            assert one_life(tmp_path, ["unlucky"], "unlucky") is None
        assert one_life(tmp_path, ["unlucky"]) == ["unlucky"]


def test_a_death_is_forgotten_after_a_day(tmp_path):
    for _ in range(2):
        one_life(tmp_path, ["poison"], "poison", signal.SIGSEGV)
    assert one_life(tmp_path, ["poison"]) == ["model_failed"]
    for note in tmp_path.iterdir():
        os.utime(note, (0, 0))
    assert one_life(tmp_path, ["poison"]) == ["poison"]
    assert len(list(tmp_path.iterdir())) == 1, "only the last process's own, empty note is left"


@pytest.mark.parametrize(("death", "lives"), [(signal.SIGSEGV, 3), (signal.SIGKILL, 7)])
def test_only_the_post_that_kills_a_worker_is_set_aside(tmp_path, death, lives):
    batch = ["first", "poison", "second", "third"]
    for _ in range(lives):
        assert one_life(tmp_path, batch, "poison", death, _work) is None
    assert one_life(tmp_path, batch, "poison", death, _work) == ["first", "stage_failed", "second", "third"]


def test_a_worker_that_dies_on_everything_blames_no_post(tmp_path):
    for _ in range(8):
        assert one_life(tmp_path, MATES, "any", signal.SIGSEGV, _work) is None
    assert one_life(tmp_path, MATES, target=_work) == MATES
