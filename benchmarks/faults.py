"""Injects faults into a stream on real Kafka and Triton, and checks how each post ends.

python -m benchmarks.faults [--faults 300] [--posts 102000] [--brokers 3] [--seed 0] [--logs DIR]

It prints a report as JSON, and exits with 1 if the report has `failures`. `--without` takes
repairs out of the workers, to show that the checks can fail.
"""

import argparse
import json
import signal
import sys
import tempfile
from pathlib import Path
from random import Random

from streams.app.logs import configure_logs
from tests.faults.injections import FAULTS, deal
from tests.faults.run import run_faults
from tests.faults.worker import REPAIRS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"faults": 300, "posts": 102_000, "brokers": 3, "partitions": 6, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--logs", type=Path, help="a new folder, in which to keep every process's log")
    parser.add_argument("--without", nargs="+", choices=REPAIRS, default=[])
    parser.add_argument(
        "--only", nargs="+", choices=FAULTS, metavar="FAULT", help="one round, of these faults"
    )
    options = vars(parser.parse_args())
    rounds, logs = deal(options.pop("faults"), Random(options["seed"])), options.pop("logs")
    rounds = [only] if (only := options.pop("only")) else rounds

    configure_logs()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        report = run_faults(logs.absolute() if logs else Path(scratch), rounds, **options)
    print(json.dumps(report, indent=2))
    sys.exit(bool(report["failures"]))


if __name__ == "__main__":
    main()
