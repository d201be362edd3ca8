"""The speed of a job that was attached to, while its session is suspended and after it has stopped."""

import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import product
from statistics import median
from typing import TextIO

import pex
from benchmarks.bench import PEX, PROGRAMS, Bench, BenchmarkError, Python, progress
from benchmarks.page import Section, Target

WORKS = ("calls", "file_io")
COLLECTING, SUSPENDED, STOPPED = STATES = ("collecting", "suspended", "after stop")
TURNS_IN_SECOND = 1000
LIMIT = 1.02

Slowdowns = dict[tuple[str, str], float]
"""By work and state."""


def measure(bench: Bench) -> Iterator[Section]:
    rows, targets = [], []
    for python, threaded in product(bench.pythons, (True, False)):
        title, rounds = f"Python {python.name}, {'two threads' if threaded else 'one thread'}", []
        for number in range(bench.rounds):
            progress(f"{title}, speed: round {number + 1} of {bench.rounds}")
            rounds.append(_round(bench, python, threaded))
        slowdown = {key: median(each[key] for each in rounds) for key in rounds[0]}
        rows += [[f"{title}, {work}", *(f"{slowdown[work, state]:.3f}" for state in STATES)] for work in WORKS]
        for state in (SUSPENDED, STOPPED):
            worst, work = max((slowdown[work, state], work) for work in WORKS)
            goal = f"{state.capitalize()}, the job runs within 2% of its unprofiled speed"
            targets.append(Target(title, goal, f"{worst:.3f} ({work})", worst <= LIMIT))
    method = (
        "Elapsed time as a multiple of that of the job's twin, which was forked from it and is never attached to. The "
        "two take turns at steps of under a millisecond, on one processor. It is the median ratio of neighbouring "
        "steps, and then the median of the rounds. `calls` is tiny functions, and `file_io` is small cached reads. "
        "A second thread is idle. A suspended session keeps a thread, so glibc then treats any job as threaded."
    )
    yield Section("Speed when not collecting", method, ["job", *STATES], rows, targets)


def _round(bench: Bench, python: Python, threaded: bool) -> Slowdowns:
    with ExitStack() as stack:
        pairs = [socket.socketpair() for _ in range(2)]
        theirs = [pair[1].fileno() for pair in pairs]
        command = [str(python.path), str(PROGRAMS / "twins.py"), *map(str, theirs)]
        process = stack.enter_context(subprocess.Popen(command, pass_fds=theirs))
        job, twin = (stack.enter_context(stack.enter_context(ours).makefile("rw")) for ours, _ in pairs)
        for _, end in pairs:
            end.close()
        for half in (job, twin) if threaded else ():
            _step(half, "start_thread")
        race = partial(_race, job, twin, max(3, round(TURNS_IN_SECOND * bench.seconds)))
        race("warming up")
        bench.run([PEX, "start", "SPEED", "CALLTREE", "--pid", str(process.pid)])
        slowdowns = race(COLLECTING)
        bench.run([PEX, "suspend", "SPEED"])
        slowdowns |= race(SUSPENDED)
        bench.run([PEX, "resume", "SPEED"])
        _step(job, WORKS[0])
        bench.run([PEX, "stop", "SPEED", "--output", "speed.pex", "--replace"])
        slowdowns |= race(STOPPED)
    if not set(WORKS) <= {row["procedure"] for row in pex.open(bench.scratch / "speed.pex").flat()}:
        raise BenchmarkError("The job was not joined, so its speed says nothing.")
    return slowdowns


def _race(job: TextIO, twin: TextIO, turns: int, state: str) -> Slowdowns:
    return {(work, state): median(_step(job, work) / _step(twin, work) for _ in range(turns)) for work in WORKS}


def _step(job: TextIO, work: str) -> float:
    print(work, file=job, flush=True)
    if not (seconds := job.readline()):
        raise BenchmarkError("The job has died.")
    return float(seconds)
