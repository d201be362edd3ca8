"""Attaching to a busy HTTP server and stopping, again and again."""

import http.client
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

import psutil

import pex
from benchmarks.bench import PEX, PROGRAMS, Bench, BenchmarkError, Command, Python, progress
from benchmarks.page import Section, Target

CYCLES, WARM_UP, WINDOW = 200, 20, 20
CLIENTS, MOST_REQUESTS, REQUESTS_IN_CYCLE = 4, 2_000_000, 20
PATIENCE_S = 60
LIMIT_MB = 1


class Load:
    """Clients that each send one request after another, on a new connection, and check the answer."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._done = threading.Event()
        self.outcomes: list[bool] = []
        self._clients = [threading.Thread(target=self._send, daemon=True) for _ in range(CLIENTS)]
        for client in self._clients:
            client.start()

    def _send(self) -> None:
        while not self._done.is_set() and len(self.outcomes) < MOST_REQUESTS:
            self.outcomes.append(self._is_answered(200 + len(self.outcomes) % 1000))

    def _is_answered(self, number: int) -> bool:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE_S)
        try:
            connection.request("GET", f"/{number}")
            return int(connection.getresponse().read()) == (number - 1) * number * (2 * number - 1) // 6
        except (OSError, ValueError, http.client.HTTPException):
            return False
        finally:
            connection.close()

    def await_more(self) -> None:
        wanted, deadline = len(self.outcomes) + REQUESTS_IN_CYCLE, time.monotonic() + PATIENCE_S
        while len(self.outcomes) < wanted:
            if time.monotonic() > deadline:
                raise BenchmarkError("The server has stopped answering.")
            time.sleep(0.002)

    def stop(self) -> None:
        self._done.set()
        for client in self._clients:
            client.join()


@dataclass
class Record:
    counted: int = 0
    """The cycles whose collection has calls of the handler."""
    start_seconds: list[float] = field(default_factory=list)
    memory_mb: list[float] = field(default_factory=list)
    outcomes: list[bool] = field(default_factory=list)


def measure(bench: Bench) -> Iterator[Section]:
    rows, targets = [], []
    for python in bench.pythons:
        record, title = _visit_server(bench, python), f"Python {python.name}"
        early, late = median(record.memory_mb[WARM_UP:][:WINDOW]), median(record.memory_mb[-WINDOW:])
        failed = record.outcomes.count(False)
        figures = [record.counted, f"{len(record.outcomes):,}", failed, f"{median(record.start_seconds):.2f} s"]
        rows.append([title, *map(str, figures), f"{early:.1f} MB", f"{late:.1f} MB"])
        targets += [
            Target(
                title,
                f"{CYCLES} attach and stop cycles with no crash, no hang and no failed request",
                f"{record.counted} cycles, {failed} failed",
                (record.counted, failed) == (CYCLES, 0),
            ),
            Target(
                title,
                f"The job's memory does not grow with the cycles (under {LIMIT_MB} MB in all)",
                f"{late - early:+.2f} MB",
                late - early < LIMIT_MB,
            ),
        ]
    method = (
        f"`pex start --pid` and `pex stop`, {CYCLES} times, on a server with a thread for each request and {CLIENTS} "
        "clients on loopback that never pause. A cycle counts if its collection has calls of the handler. Memory is "
        f"the server's resident size after a stop: the median of {WINDOW} cycles after the first {WARM_UP}, and of "
        f"the last {WINDOW}."
    )
    columns = ["server on", "cycles", "requests", "failed", "`pex start`", "memory, early", "memory, late"]
    yield Section("Attach and stop cycles", method, columns, rows, targets)


def _visit_server(bench: Bench, python: Python) -> Record:
    command = [python.path, PROGRAMS / "http_server.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        load = Load(int(server.stdout.readline()))
        record = Record(outcomes=load.outcomes)
        try:
            for cycle in range(CYCLES):
                if cycle % 20 == 0:
                    progress(f"Python {python.name}: cycle {cycle + 1} of {CYCLES}")
                _cycle(bench, server.pid, load, record)
                if server.poll() is not None:
                    raise BenchmarkError(f"The server ended with status {server.returncode} in cycle {cycle + 1}.")
        finally:
            load.stop()
            server.kill()
    return record


def _cycle(bench: Bench, pid: int, load: Load, record: Record) -> None:
    patiently: Command = ["timeout", str(PATIENCE_S), PEX]
    record.start_seconds.append(bench.run([*patiently, "start", "CYCLE", "CALLTREE", "--pid", str(pid)]).seconds)
    load.await_more()
    bench.run([*patiently, "stop", "CYCLE", "--output", "cycle.pex", "--replace"])
    load.await_more()
    rows = pex.open(bench.scratch / "cycle.pex").flat()
    record.counted += any(row["procedure"] == "Handler.do_GET" and row["calls"] for row in rows)
    record.memory_mb.append(psutil.Process(pid).memory_info().rss / 1e6)
