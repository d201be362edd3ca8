"""The memory of a native server that forks, and its CPU for each fork, before, during and after a session."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from benchmarks.bench import PEX, Bench, BenchmarkError
from benchmarks.page import Section, Target

FORKS_IN_SECOND = 500
LIMIT_MB = 0.25

Server = subprocess.Popen[bytes]


@dataclass(frozen=True)
class Reading:
    anonymous_mb: float
    address_space_mb: float
    fork_ratio: float


def measure(bench: Bench) -> Iterator[Section]:
    program = bench.scratch / "forking_server"
    bench.run(["cc", "-O2", "-o", program, Path(__file__).with_name("forking_server.c")])
    forks = max(3, round(FORKS_IN_SECOND * bench.seconds))
    with ExitStack() as stack:
        job, twin = (
            stack.enter_context(subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))
            for _ in range(2)
        )
        readings = {"before": _read(job, twin, forks)}
        bench.run([PEX, "start", "FORKS", "CALLTREE", "--pid", str(job.pid)])
        readings["collecting"] = _read(job, twin, forks)
        bench.run([PEX, "stop", "FORKS", "--output", "forks.pex", "--replace"])
        readings["after stop"] = after = _read(job, twin, forks)
    if not any(row["procedure"] == "fork" and row["calls"] for row in bench.rows("forks.pex")):
        raise BenchmarkError("The server was not joined, so its figures say nothing.")
    kept_mb, title = after.anonymous_mb - readings["before"].anonymous_mb, "A server that forks"
    targets = [Target(title, f"After stop it keeps under {LIMIT_MB} MB", f"{kept_mb:.2f} MB", kept_mb < LIMIT_MB)]
    rows = [
        [state, f"{each.anonymous_mb:.2f} MB", f"{each.address_space_mb:.1f} MB", f"{each.fork_ratio:.2f}"]
        for state, each in readings.items()
    ]
    method = (
        "A C server with 16,384 functions forks a child that ends at once. The CPU is that of both, as a multiple of "
        "that of a second such server which is never attached to: the median ratio of neighbouring forks."
    )
    columns = ["state", "anonymous memory", "address space", "CPU for a fork"]
    yield Section("Memory after stop", method, columns, rows, targets)


def _read(job: Server, twin: Server, forks: int) -> Reading:
    ratio = median(_fork(job) / _fork(twin) for _ in range(forks))
    memory = psutil.Process(job.pid).memory_info()
    return Reading((memory.rss - memory.shared) / 1e6, memory.vms / 1e6, ratio)


def _fork(server: Server) -> float:
    assert server.stdin
    assert server.stdout
    server.stdin.write(b"\n")
    if not (seconds := server.stdout.readline()):
        raise BenchmarkError("The server has died.")
    return float(seconds)
