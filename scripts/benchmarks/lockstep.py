"""Lockstep: the plain and the profiled runs of a program stay alive on one CPU, and take turns at short steps.

A machine's speed can halve within a second, but neighbouring steps see the same speed, so their ratio holds. The
program prints `ready PID`, and answers each line `WORK REPEATS` of its input with `done ELAPSED CPU`, in seconds.
"""

import os
import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, NamedTuple

import psutil

from benchmarks.bench import Bench, BenchmarkError, Command, clean_environment

WARM_UP_TURNS = 3


@dataclass(frozen=True)
class Contender:
    command: Command
    fewer: int = 1
    """A slow profiler does this many times fewer repeats, to keep its steps short."""
    pause_profiler: bool = False
    """Out of its turn, the profiler's own processes are stopped. They neither slow the others nor work ahead."""
    check: Callable[["Job"], None] = lambda job: None
    """Runs after the command's end. A profiler that missed the work would seem cheap."""


class Step(NamedTuple):
    elapsed: float
    cpu: float


@dataclass
class Job:
    contender: Contender
    process: subprocess.Popen[str]
    errors: IO[str]
    paused: list[psutil.Process] = field(default_factory=list)
    steps: int = 0
    cpu_seconds: float = 0
    repeats: Counter[str] = field(default_factory=Counter)

    def pin(self, cpu: int) -> None:
        """Waits for the program, and pins it alone: its profiler keeps every CPU."""
        pid = int(self._answer("ready")[0])
        os.sched_setaffinity(pid, {cpu})
        if self.contender.pause_profiler:
            first = psutil.Process(self.process.pid)
            self.paused = [each for each in (first, *first.children(recursive=True)) if each.pid != pid]

    def step(self, work: str, repeats: int) -> Step:
        """The times are for one repeat."""
        repeats = max(1, repeats // self.contender.fewer)
        self._signal(psutil.Process.resume)
        with suppress(BrokenPipeError):
            print(work, repeats, file=self.process.stdin, flush=True)
        elapsed, cpu = map(float, self._answer("done"))
        self._signal(psutil.Process.suspend)
        self.steps += 1
        self.repeats[work] += repeats
        self.cpu_seconds += cpu
        return Step(elapsed / repeats, cpu / repeats)

    def end(self) -> None:
        self._signal(psutil.Process.resume)
        if self.process.returncode is None:
            self.process.communicate()

    def failure(self) -> BenchmarkError:
        self.end()
        self.errors.seek(0)
        line = shlex.join(map(str, self.contender.command))
        return BenchmarkError(f"This ended with status {self.process.returncode}: {line}\n{self.errors.read().strip()}")

    def _answer(self, word: str) -> list[str]:
        """Some profilers write to the program's output too."""
        for line in self.process.stdout or ():
            if line.startswith(f"{word} "):
                return line.split()[1:]
        raise self.failure()

    def _signal(self, action: Callable[[psutil.Process], None]) -> None:
        for process in self.paused:
            with suppress(psutil.NoSuchProcess):
                action(process)


@contextmanager
def started(bench: Bench, contenders: Mapping[str, Contender]) -> Iterator[dict[str, Job]]:
    allowed, jobs = os.sched_getaffinity(0), {}
    with ExitStack() as stack:
        for name, contender in contenders.items():
            errors = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            process = subprocess.Popen(
                contender.command,
                cwd=bench.scratch,
                env=clean_environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
            jobs[name] = Job(contender, process, errors)
            stack.callback(jobs[name].end)
        for job in jobs.values():
            job.pin(max(allowed))
        stack.callback(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, {max(allowed)})  # The jobs' CPU never idles, and the others are left to the profilers.
        yield jobs
        for job in jobs.values():
            job.end()
            if job.process.returncode:
                raise job.failure()
    for job in jobs.values():
        job.contender.check(job)


def take_turns(jobs: Mapping[str, Job], work: str, repeats: int, turns: int, clock: str) -> dict[str, list[float]]:
    """The time of a repeat in each turn. The order rotates, as a step finds the caches as the one before left them."""
    names = list(jobs)
    times: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(WARM_UP_TURNS + turns):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            times[name].append(getattr(jobs[name].step(work, repeats), clock))
    return {name: each[WARM_UP_TURNS:] for name, each in times.items()}
