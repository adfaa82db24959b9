"""Child processes that are restarted when they die, and never outlive us."""

import ctypes
import errno
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from streams.core.failures import Refusal
from streams.disk import write_problem

LOOPBACK = "127.0.0.1"
_STOP_SECONDS = 20
_PR_SET_PDEATHSIG = 1


@dataclass
class Service:
    name: str
    command: Sequence[str | Path]
    is_ready: Callable[[], bool] = lambda: True
    log: Path | None = None
    """Where its output goes. Without a file, it shares our standard error."""
    environment: Mapping[str, str] = field(default_factory=dict)
    folder: Path | None = None
    is_broken: Callable[[], bool] = lambda: False
    """Whether it needs a restart although it runs."""
    process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Call it from the main thread: the child is told to end when the thread that started it does."""
        if self.log:
            self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") if self.log else os.fdopen(os.dup(2), "wb") as output:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env={**os.environ, **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C reaches only us, and we stop things in order.
                preexec_fn=_end_with_parent if sys.platform == "linux" else None,
            )

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def stop(self) -> None:
        if not self.process:
            return
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_STOP_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)  # Its own children too.
        self.process.wait()
        self.process = None

    def failure(self, what: str) -> Refusal:
        if not self.log:
            return Refusal(f"{self.name} {what}")
        if problem := write_problem(self.log.parent):  # Its log could not say so.
            return Refusal(f"{self.name} {what}: {problem}")
        ending = self.log.read_text("utf-8", errors="replace").splitlines()[-15:]
        return Refusal("\n".join([f"{self.name} {what}. The end of {self.log}:", *ending]))


def local_port(address: str, setting: str) -> int:
    host, _, port = address.rpartition(":")
    if host not in {LOOPBACK, "localhost"}:
        raise Refusal(f"{setting} is {address}, but `up` only runs servers on {LOOPBACK}")
    return int(port)


def claim_port(port: int, name: str, setting: str) -> int:
    """Checks that the port is free. For port 0, finds one that is."""
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            found: int = probe.getsockname()[1]
            return found
    except (OSError, OverflowError) as error:
        cause = (
            "is taken" if getattr(error, "errno", None) == errno.EADDRINUSE else f"cannot be used ({error})"
        )
        raise Refusal(
            f"port {port}, for {name}, {cause}; free it or set FACTSTREAM_{setting.upper()}"
        ) from None


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
