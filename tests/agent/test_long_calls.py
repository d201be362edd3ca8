"""A function that is usually tiny keeps its rare long calls, though most of its calls are not timed."""

import subprocess
import sys
from collections import namedtuple
from contextlib import ExitStack

import psutil
import pytest

from tests.command import PATIENCE_S, PEX, PROGRAMS, wait_until
from tests.puppet import has_ended

TURNS = 200_000
Truth = namedtuple("Truth", "times cpu_us wait_us")


class Run:
    """One of the rarely_long programs, launched by pex or attached to."""

    def __init__(self, pex, program, *arguments, dtaorg="*HIER", way="launched"):
        definition = pex.define(type="*STATS", dtaorg=dtaorg)
        runner = [] if way == "attached" else [PEX, "run", definition, "--quiet", "--name", "RUN", "--"]
        command = [*runner, *program, *map(str, arguments), *["kill"] * (way == "job killed")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=pex.cwd, env=pex.env, **pipes) as popen, ExitStack() as rivals:
            job = psutil.Process(int(popen.stdout.readline()))
            if way == "attached":
                if "Joined" not in pex("start", "RUN", definition, "--pid", job.pid).stderr:
                    wait_until(lambda: self._is_joined(pex))
            elif way == "runner killed":
                popen.kill()
                popen.wait(PATIENCE_S)
            elif way == "preempted":
                rival = rivals.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
                rivals.callback(rival.kill)
                for process in (job, psutil.Process(rival.pid)):
                    process.cpu_affinity(job.cpu_affinity()[:1])
            print(file=popen.stdin, flush=True)
            lines = [line.split() for line in popen.stdout]
        wait_until(lambda: has_ended(job))
        if way in ("attached", "runner killed"):
            pex("stop", "RUN")
        self.outcome = pex.outcome("RUN")
        self.truth = {name: Truth(int(times), int(cpu) / 1000, int(wait) / 1000) for name, times, cpu, wait in lines}
        self.whole = self.truth.pop("caller")

    @staticmethod
    def _is_joined(pex):
        pex("snapshot", "RUN", "--output", "joined.pex", "--replace")
        return "not been joined" not in pex.outcome("joined.pex").warnings

    def assert_counts(self):
        names, writes = ["sibling", *self.truth], self.truth["writes"].times
        assert {name: self.outcome.calls(name) for name in names} == dict.fromkeys(names, TURNS)
        written = self.outcome["writes"]
        assert (written["cum_async_io"], written["cum_write_bytes"]) == (writes, 7 * writes)

    def assert_waits(self):
        """On a busy machine the thread also waits for a processor, anywhere. The program knows only the sum of that."""
        self.assert_counts()
        elsewhere = self.whole.wait_us - sum(truth.wait_us for truth in self.truth.values())
        slack = 500 + self.whole.wait_us / 200
        for name, truth in self.truth.items():
            reported = self.outcome[name]["cum_wait_us"]
            assert 0.97 * truth.wait_us - 100 <= reported <= truth.wait_us + elsewhere + slack, name
        assert sum(self.outcome[name]["inline_wait_us"] for name in ("sibling", "caller")) <= elsewhere + slack

    def assert_computing(self):
        """A long call that is shorter than the kernel's tick is found by chance, so the first few may be missed."""
        self.assert_counts()
        for name in ("computes", "computes_too"):
            assert self.outcome[name]["cum_cpu_us"] >= 0.8 * self.truth[name].cpu_us, name
        tiny_us = self.whole.cpu_us - self.truth["computes"].cpu_us - self.truth["computes_too"].cpu_us
        others_us = sum(self.outcome[name]["inline_cpu_us"] for name in ("sibling", "caller", "writes"))
        assert others_us <= tiny_us + self.whole.cpu_us / 20


@pytest.fixture
def native(built):
    return [built(PROGRAMS / "rarely_long.c", "gcc -O2", "-DUNCOUNTED")]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


WAITS = pytest.mark.parametrize(
    ("length_us", "times", "dtaorg", "way"),
    [
        (100, 40, "*HIER", "launched"),
        slow(100, 40, "*FLAT", "runner killed"),
        slow(1000, 10, "*HIER", "job killed"),
        slow(1000, 10, "*FLAT", "attached"),
        slow(20_000, 2, "*HIER", "runner killed"),
    ],
)


@WAITS
def test_rare_waits_in_c(pex, native, request, length_us, times, dtaorg, way):
    if way == "attached":
        request.getfixturevalue("start_job")
    Run(pex, native, "wait", length_us, times, dtaorg=dtaorg, way=way).assert_waits()


@WAITS
def test_rare_waits_in_python(pex, python, request, length_us, times, dtaorg, way):
    if way == "attached":
        request.getfixturevalue("start_job")
    Run(pex, [python, PROGRAMS / "rarely_long.py"], "wait", length_us, times, dtaorg=dtaorg, way=way).assert_waits()


@pytest.mark.parametrize("build", ["gcc -O2", slow("gcc -O2 -fno-plt"), slow("gcc -O2 -fsanitize=thread")])
def test_rare_waits_in_counted_imports(pex, built, build):
    run = Run(pex, [built(PROGRAMS / "rarely_long.c", build)], "wait", 100, 40)
    run.assert_waits()
    assert run.outcome.tree["main/caller/locks/pthread_mutex_lock"]["calls"] == TURNS


COMPUTING = pytest.mark.parametrize(
    ("length_us", "times", "dtaorg", "way"),
    [
        (50, 2000, "*HIER", "launched"),
        slow(1000, 200, "*FLAT", "job killed"),
        slow(3000, 50, "*HIER", "preempted"),
        slow(20_000, 4, "*HIER", "runner killed"),
    ],
)


@COMPUTING
def test_rare_computing_in_c(pex, native, length_us, times, dtaorg, way):
    Run(pex, native, "compute", length_us, times, dtaorg=dtaorg, way=way).assert_computing()


@COMPUTING
def test_rare_computing_in_python(pex, python, length_us, times, dtaorg, way):
    program = [python, PROGRAMS / "rarely_long.py"]
    Run(pex, program, "compute", length_us, times, dtaorg=dtaorg, way=way).assert_computing()


def assert_survives(pex, built, hazard, *under):
    outcome = pex.collect(built(PROGRAMS / "hot_hazards.c"), hazard, under=under)
    long_call_us, signals = map(int, outcome.process.stdout.split())
    assert [outcome.calls(name) for name in ("rare", "sibling", "on_signal")] == [100_000, 400_000, signals]
    handlers_us = sum(row["cum_cpu_us"] for row in outcome.named("on_signal"))
    assert outcome["rare"]["cum_cpu_us"] + handlers_us >= 0.8 * long_call_us


@pytest.mark.parametrize("hazard", ["signals", *map(slow, ["fork", "vfork", "longjmp", "swapcontext", "cancel"])])
def test_hazard_amid_untimed_calls(pex, built, hazard):
    assert_survives(pex, built, hazard)


@pytest.mark.parametrize("way", ["leave", slow("enter"), slow("fork into")])
def test_time_namespace_moves_the_kernels_clock(pex, built, way):
    if pex.plainly(built(PROGRAMS / "hot_hazards.c"), "leave time namespace").returncode:
        pytest.skip("needs root, and time namespaces")
    assert_survives(pex, built, f"{way} time namespace")
