"""How long a large program takes to prepare when no plan is cached, beside the time in release 0.1.0."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from trials.server_setups import PORT, SERVERS

from benchmarks.bench import PEX, Bench, BenchmarkError, progress
from benchmarks.environments import installation
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import CALLTREE, installed

RELEASE = "1661253"
LIMIT = 0.2
POSTGRESQL = SERVERS["postgresql"]


def measure_rustc(bench: Bench) -> Iterator[Section]:
    def first_run(fresh: Bench) -> float:
        return fresh.collect(CALLTREE, [installed("rustc"), "--version"], "first.pex").seconds

    yield _section(bench, "The first run of `rustc --version`", first_run, "It is that of the whole `pex run`.")


def measure_postgresql(bench: Bench) -> Iterator[Section]:
    def first_attach(fresh: Bench) -> float:
        with _postgresql() as pid, ThreadPoolExecutor() as pool:
            start = pool.submit(fresh.run, [fresh.pex, "start", "FIRST", CALLTREE, "--pid", str(pid)])
            while not start.done():
                POSTGRESQL.ask()
            seconds = start.result().seconds
            try:
                POSTGRESQL.ask()
            finally:
                fresh.run([fresh.pex, "stop", "FIRST", "--output", "first.pex"])
        return seconds

    note = "It is that of `pex start --pid`, while one client keeps connecting and asking."
    yield _section(bench, "The first attach to PostgreSQL", first_attach, note)


def _section(bench: Bench, subject: str, first_time: Callable[[Bench], float], note: str) -> Section:
    rows, times = [], []
    for name, pex in {"this checkout": PEX, "release 0.1.0": installation(RELEASE)}.items():
        progress(f"{subject}, {name}")
        fresh = bench.with_pex(name, pex)
        times.append(first_time(fresh))
        objects = fresh.run([pex, "report", "first.pex", "--format", "json"]).json()["collection"]["objects"]
        rows.append([name, f"{times[-1]:.1f} s", f"{sum(each['patchable'] for each in objects):,}"])
    ratio = times[0] / times[1]
    target = Target(subject, f"It takes at most {LIMIT} of its time in release 0.1.0", f"{ratio:.2f}", ratio <= LIMIT)
    method = f"The elapsed time of one run with an empty library. {note}"
    return Section(subject, method, ["pex", "elapsed", "functions patched"], rows, [target])


@contextmanager
def _postgresql() -> Iterator[int]:
    """Gives the process id of a server of our own, once it answers on loopback."""
    try:
        socket.create_server(("127.0.0.1", PORT)).close()
    except OSError as error:
        raise BenchmarkError(f"PostgreSQL needs port {PORT}: {error.strerror}.") from error
    if os.geteuid() or not Path("/usr/lib/postgresql").exists():
        raise BenchmarkError("This part needs root, and Debian's package postgresql.")
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(POSTGRESQL.prepare(Path(folder)), cwd=folder, env={"PATH": os.defpath}) as server,
    ):
        try:
            while server.poll() is None:
                with suppress(ConnectionError):
                    if POSTGRESQL.ask():
                        break
                time.sleep(0.1)
            else:
                raise BenchmarkError(f"PostgreSQL ended with status {server.returncode}.")
            yield server.pid
        finally:
            server.terminate()
