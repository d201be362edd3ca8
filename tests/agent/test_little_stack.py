"""The agent takes no more of a job's stacks than docs/limits.md says."""

import subprocess

import pytest

from tests.command import PATIENCE_S, PROGRAMS
from tests.runner.attach.job import stop

BUILD = "gcc -O2 -pthread -Wl,-z,now"
"""Lazy binding takes some kilobytes of stack itself."""
FOR_HOOKS = 1536
KINDS = ["thread", "signal", "coroutine"]


@pytest.mark.parametrize("kind", KINDS)
def test_hooks_fit(pex, built, kind):
    outcome = pex.unnoticed(built(PROGRAMS / "little_stack.c", BUILD), kind, str(FOR_HOOKS), input="")
    assert (outcome.calls("work"), outcome.calls("leaf")) == (1, 300_000)


@pytest.mark.parametrize(("kind", "left"), [*((kind, FOR_HOOKS) for kind in KINDS), ("thread", 8192)])
def test_attaching_stays_within_the_stack(pex, built, start_job, kind, left):
    """`start_job` checks for ptrace."""
    command = [built(PROGRAMS / "little_stack.c", BUILD), kind, str(left)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout.readline() == b"ready\n"
        pex("start", "LOOK", "CALLTREE", "--pid", job.pid)
        job.communicate(timeout=PATIENCE_S)
    outcome = stop(pex)
    assert (job.returncode, outcome.calls("leaf")) == (0, 300_000)
    assert outcome["descend"]["cum_cpu_us"] >= outcome["leaf"]["cum_cpu_us"]


def test_interposers_fit(pex, built):
    program = built(PROGRAMS / "measures_stack.c", BUILD)
    plain, profiled = (
        dict(map(str.split, process.stdout.splitlines()))
        for process in (pex.plainly(program), pex.collect(program).process)
    )
    most = {"reads": FOR_HOOKS, "locks": FOR_HOOKS, "forks": 3072, "spawns": 4096}
    extra = {name: int(profiled[name]) - int(plain[name]) for name in most}
    assert all(extra[name] <= most[name] for name in most), extra
