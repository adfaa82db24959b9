"""A real PostgreSQL on loopback, with a password. The benchmarks use it too."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg

from streams.local.process import Service
from tests.stack import eventually, free_ports

PASSWORD = "hunter2-of-the-database"
# It refuses to run as root.
_USER = (
    ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=QUIT"]
    if os.getuid() == 0
    else []
)


@dataclass
class Postgresql:
    port: int
    service: Service | None = None

    def url(self, name="postgres"):
        return f"postgresql://factstream:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE d{(name := uuid.uuid4().hex)}")
        return self.url(f"d{name}")

    def answers(self):
        with suppress(psycopg.OperationalError):
            psycopg.connect(self.url()).close()
            return True
        return False

    def start(self):
        self.service.start()
        eventually(self.answers)

    def kill(self):
        """As a power cut would: each of its processes is in a session of its own."""
        if self.service.running:
            server = psutil.Process(self.service.process.pid)
            server.suspend()
            for process in (processes := [*server.children(), server]):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.service.stop()
            psutil.wait_procs(processes, timeout=5)


@contextmanager
def postgresql(*options):
    """With its default settings, and any `name=value` that is given."""
    with tempfile.TemporaryDirectory() as name:
        folder, server = Path(name), Postgresql(*free_ports(1))
        (folder / "password").write_text(PASSWORD)
        if _USER:
            shutil.chown(folder, 65534, 65534)
        setup = [
            "--username=factstream",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
        ]
        subprocess.run(
            [*_USER, "initdb", *setup, "--no-locale", "data"], cwd=folder, check=True, capture_output=True
        )
        settings = [
            "listen_addresses=127.0.0.1",
            f"port={server.port}",
            f"unix_socket_directories={folder}",
            *options,
        ]
        command = [*_USER, "postgres", "-D", "data", *(f"--{setting}" for setting in settings)]
        server.service = Service("PostgreSQL", command, log=folder / "log", folder=folder)
        try:
            server.start()
            yield server
        finally:
            if server.service.running:
                server.service.process.send_signal(signal.SIGQUIT)
            server.service.stop()
