"""Times whole commands on small and large inputs: wall clock, CPU and peak memory, start-up included.

python -m benchmarks.commands DATA [start] [label] [evidence] [stream]

DATA holds fakeddit/ and climate-fever/. Run `factstream prepare` first. It uses a home and a broker
of its own, and needs Linux.
"""

import argparse
import asyncio
import itertools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import chdir
from pathlib import Path

from benchmarks.label_events import label_events, post_id, produce
from benchmarks.queue_worker import wait_until_stored
from streams.app.kafka import open_cluster
from streams.settings import load_settings
from tests.stack import COMMAND, local_settings, started

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def run(*arguments: str) -> tuple[float, float, int]:
    """Seconds, seconds of CPU, and peak megabytes."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        errors.seek(0)
        assert process.returncode == 0, errors.read().decode()
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def timed(*arguments: str, rounds: int = 1) -> None:
    """Prints the median round, as a row of a table."""
    seconds, busy, megabytes = sorted(run(*arguments) for _ in range(rounds))[rounds // 2]
    print(f"| `{' '.join(arguments)}` | {seconds:.2f} | {busy:.2f} | {megabytes} |", flush=True)


def read(path: Path, count: int) -> list[dict]:
    with path.open("rb") as lines:
        return [json.loads(line) for line in itertools.islice(lines, count)]


def write(name: str, rows: Iterable[dict]) -> str:
    with Path(name).open("w") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)
    return name


def repeated(rows: list[dict], count: int) -> Iterator[dict]:
    """The rows over and over, each time under new ids."""
    return (row | {"id": f"copy-{n}"} for n, row in zip(range(count), itertools.cycle(rows)))


def titles(data: Path, count: int) -> str:
    """A file of posts without images, in which 100 titles recur."""
    texts = [{"text": post["text"]} for post in read(data / "fakeddit/train.jsonl", 100)]
    return write(f"{count}-titles.jsonl", repeated(texts, count))


def start(data: Path) -> None:
    timed("--help", rounds=9)
    for arguments in ["label", "--help"], ["topics"], ["acls"], ["schema", "label-event"]:
        timed(*arguments, rounds=3)
    (post,) = read(EXAMPLES / "posts.jsonl", 1)
    post["images"] = [str(EXAMPLES / image) for image in post["images"]]
    timed("label", write("1-post-with-image.jsonl", [post]), rounds=3)
    labelled = read(data / "fakeddit/valid.jsonl", 50)
    for post in labelled:
        post["images"] = [str(data / "fakeddit" / image) for image in post["images"]]
    timed("evaluate", write("50-posts-with-images.jsonl", labelled))
    timed("publish", "starter")
    timed("evidence", "add", str(EXAMPLES / "evidence.jsonl"))
    print("| with that evidence: | | | |")
    timed("label", "1-post-with-image.jsonl")
    timed("check", "The Eiffel Tower was finished in 1920.")


def label(data: Path) -> None:
    for count in 1000, 10_000:
        timed("label", "--screen-only", titles(data, count))


def evidence(data: Path) -> None:
    """The large index repeats the small one's passages, so that none needs embedding."""
    passages = read(data / "climate-fever/evidence.jsonl", 2000)
    for count in 2000, 100_000:
        timed("evidence", "add", write(f"{count}-passages.jsonl", repeated(passages, count)))
        timed("evidence", "search", "Is the sea rising faster than it did a century ago?", rounds=3)
    timed("evidence", "remove", "copy-0")


def stream(data: Path) -> None:
    with started(Path("up.log"), "up", "--services-only") as up:
        up.wait_for("is ready")
        for count in 1, 100_000:
            timed("send", titles(data, count))
        with started(Path("queue.log"), "worker", "queue") as worker:
            for count in 100, 100_000:
                print(f"| with {count:,} more label events: | | | |")
                asyncio.run(produce(open_cluster(load_settings()), label_events(count, days=1)))
                wait_until_stored(worker)
                for arguments in ["status"], ["queue"], ["replay"], ["explain", post_id(0)]:
                    timed(*arguments)
                for arguments in ["decide", post_id(0), "real"], ["decisions"], ["dead-letters"]:
                    timed(*arguments)


def main() -> None:
    parts = {part.__name__: part for part in (start, label, evidence, stream)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    options = parser.parse_args()
    data = options.data.resolve()
    for name in [name for name in os.environ if name.startswith("FACTSTREAM_")]:
        del os.environ[name]
    print("| command | seconds | of CPU | peak MB |\n| --- | --- | --- | --- |")
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ |= local_settings(Path(folder, "home")) | {"FACTSTREAM_SERVE_MODEL": "worker"}
            parts[name](data)


if __name__ == "__main__":
    main()
