"""The events that the kernel tells of: switches, faults, and the process events of jobs that have no agent."""

import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from pex.collectors.samples.collector import has_events
from tests.collectors.events.traced import PROGRAMS, Traced
from tests.command import PEX, wait_until
from tests.sanitized import unless_sanitized
from tests.users import NOBODY, pex_as_nobody

pytestmark = pytest.mark.skipif(not has_events(), reason="needs perf events")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
PAGE = 4096
LIFE = ("fork", "exec", "exit", "load")


@pytest.fixture
def static(built):
    return built(PROGRAMS / "outside.c", "gcc -O2", "-static", name="static")


def printed(process):
    return {name: int(figure) for name, figure in map(str.split, process.stderr.splitlines())}


def on_pages(trace, count):
    first = printed(trace.process)["pages"]
    return [event for event in trace.of("fault") if first <= event.address < first + count * PAGE]


def test_faults_and_switches_have_their_procedures(traced, outside):
    orders = ["fault", 500, "nap", 5, "thread", 3, "fork", 2]
    trace = traced(outside, *orders, compare=False, trctype="*TASKSWT", faultevt="*ALL")
    faults = on_pages(trace, 500)
    assert [event.address - faults[0].address for event in faults] == list(range(0, 500 * PAGE, PAGE))
    assert {(event.object, *event.stack) for event in faults} == {("minor", "main", "faults", "touches")}
    naps = trace.of("switch", object="blocked", procedure="naps")
    assert list(Counter(event.tid for event in naps).values()) == pytest.approx([5, 3, 2], abs=1)
    assert {event.event for event in trace.events} == {"fault", "switch"}
    assert trace.collection.lost == 0


def test_faults_lie_within_their_calls(traced, outside):
    trace = traced(outside, "fault", 2000, compare=False, trctype="*CALLRTN", faultevt="*ALL")
    faults = {event.time_ns for event in on_pages(trace, 2000)}
    order = [e.event for e in trace.of(procedure="touches") if e.event != "fault" or e.time_ns in faults]
    assert order == ["call", "fault", "return"] * 2000


def test_a_static_program_against_getrusage(traced, static):
    trace = traced(static, "fault", 300, "nap", 20, "thread", 1, compare=False, trctype="*BASIC", faultevt="*ALL")
    counts, pid = printed(trace.process), trace.collection.jobs[0].pid
    assert len(on_pages(trace, 300)) == 300
    assert len(trace.of("fault", tid=pid)) == pytest.approx(counts["faults"], abs=30)
    assert len(trace.of("switch", tid=pid, object="blocked")) == pytest.approx(counts["blocked"], abs=4)
    assert any("no signal events" in warning for warning in trace.collection.warnings)


@unless_sanitized("each job loads the runtime's libraries")
def test_process_events_are_told_once_with_and_without_the_agent(traced, static, outside):
    orders = ["exec", static, "thread", 0, "fork", 0, "exec", outside, "fork", 0]
    trace = traced(outside, *orders, compare=False, trctype="*PGMACT")
    first, *children = (job.pid for job in trace.collection.jobs)
    started = [("exec", "outside"), ("load", "libc.so.6"), ("load", "ld-linux-x86-64.so.2")]
    events = [(event.event, Path(event.object).name) for event in trace.of(tid=first)]
    of_agent = {"libdl.so.2", "libpthread.so.0"}  # If it was built against a glibc before 2.34, as a wheel's is.
    assert [(kind, name) for kind, name in events if name not in of_agent] == [
        *[*started, ("exec", "static"), ("fork", "thread"), ("fork", "process")],
        *[*started, ("fork", "process"), ("exit", "process")],
    ]
    assert sorted(event.value for event in trace.of("fork", object="process")) == sorted(children)
    assert sorted(event.pid for event in trace.of("exit", object="process")) == sorted([first, *children])


@pytest.mark.parametrize("keys", [{"task": "worker"}, {"trigger": "*ALL *ALL works"}], ids=["task", "trigger"])
def test_selections(traced, static, outside, keys):
    program = static if "task" in keys else outside
    trace = traced(program, "nap", 3, "thread", 5, compare=False, trctype="*TASKSWT", **keys)
    assert len(trace.of("switch", object="blocked")) >= 4
    assert trace.collection.jobs[0].pid not in {event.tid for event in trace.events}


def test_a_running_job_with_a_suspension(pex, puppet):
    puppet.start_alone()
    puppet("exec('def nap(): time.sleep(0.003)\\ndef unseen(): time.sleep(0.003)', globals())")
    pex("start", "LOOK", pex.define(type="*TRACE", trctype="*TASKSWT"), "--pid", puppet.process.pid)
    puppet("[nap() for _ in range(6)]")
    pex("suspend", "LOOK")
    puppet("[unseen() for _ in range(200)]")
    pex("resume", "LOOK")
    puppet("start_held_thread()")
    (held,) = {thread.id for thread in puppet.process.threads()} - {puppet.process.pid}
    wait_until(lambda: "futex" in Path(f"/proc/{held}/wchan").read_text())
    pex("stop", "LOOK", "--output", "look.pex")
    trace = Traced(pex.cwd / "look.pex")
    assert len(trace.of("switch", object="blocked", procedure="nap")) == pytest.approx(6, abs=1)
    assert len(trace.of("switch", object="blocked")) < 200
    last = trace.of("switch", tid=held)[-1]
    assert (last.duration_ns, "held" in last.stack) == (None, True)


@pytest.mark.slow
def test_what_overflows_the_kernels_ring_is_counted(pex, static):
    """The job stops its runner, and makes more faults than a ring holds.

    The kernel tells of the loss with the first event that has room again. A suspension returns once the ring is empty.
    """
    os.mkfifo(pex.cwd / "go")
    orders = f"signal {signal.SIGSTOP:d} refault 450000 signal {signal.SIGCONT:d} await go fault 1".split()
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0))), static, *orders]
    command = [PEX, "run", pex.define(type="*TRACE", faultevt="*ALL"), "--quiet", "--name", "FULL", "--", *pinned]
    with subprocess.Popen(command, cwd=pex.cwd, env=pex.env) as runner, (pex.cwd / "go").open("w"):
        pex.in_process("suspend", "FULL")
        pex.in_process("resume", "FULL")
    assert runner.returncode == 0
    trace = Traced(pex.library / "collections" / "FULL.pex")
    assert trace.collection.lost > 0
    assert sum(trace.trace.counts().values()) + trace.collection.lost == pytest.approx(450_000, abs=2000)


@needs_root
def test_all_jobs_from_outside(pex, outside):
    os.mkfifo(pex.cwd / "go")
    definition = pex.define(type="*TRACE", trctype=["*BASIC", "*CALLRTN", "*PRFDTA"])
    script = f"""
        {outside} await go nap 5 burn 50 exec {outside} fork 1 &
        {PEX} start ALL {definition} && echo >go && wait && {PEX} stop ALL --output all.pex
    """
    result = pex.plainly("unshare", "-pf", "--mount-proc", "sh", "-c", script)
    assert "There are no call, return, exception or signal events. They need a named job" in result.stderr
    trace = Traced(pex.cwd / "all.pex")
    assert any("need a named job" in warning for warning in trace.collection.warnings)
    assert not len(trace.collection.tree)
    (started,) = trace.of("exec", object=str(outside))
    assert [(event.event, Path(event.object).name) for event in trace.of(*LIFE, pid=started.pid)] == [
        *[("exec", "outside"), ("load", "ld-linux-x86-64.so.2"), ("load", "libc.so.6")],
        *[("fork", "process"), ("exit", "process")],
    ]
    assert trace.of("exit", pid=trace.of("fork", pid=started.pid)[0].value)
    assert len(trace.of("switch", pid=started.pid, object="blocked")) >= 5
    assert trace.of("sample", pid=started.pid)


def test_a_running_static_job(pex, static):
    os.mkfifo(pex.cwd / "go")
    with subprocess.Popen([static, "await", "go", "nap", "9"], cwd=pex.cwd, stderr=subprocess.DEVNULL) as job:
        try:
            result = pex("start", "LOOK", pex.define(type="*TRACE", trctype="*BASIC"), "--pid", job.pid)
        finally:
            (pex.cwd / "go").write_text("\n")
    pex("stop", "LOOK", "--output", "look.pex")
    trace = Traced(pex.cwd / "look.pex")
    assert "It has no signal events" in result.stderr
    assert len(trace.of("switch", object="blocked")) >= 8
    assert trace.events[-1].event == "exit"


def test_perf_events_forbidden(pex, forbidden, outside):
    definition = pex.define(type="*TRACE", trctype="*TASKSWT")
    result = pex("run", definition, "--output", "none.pex", "--", outside, "nap", 1, under=forbidden)
    collection = Traced(pex.cwd / "none.pex").collection
    for told in (result.stderr, " ".join(collection.warnings)):
        assert "There are no switch events, as perf events are forbidden" in told
        assert "the jobs are still measured" in told
    assert collection.jobs[0].usage["cpu"] > 0


@needs_root
@pytest.mark.skipif(int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2, reason="needs perf for all")
def test_an_ordinary_user(pex, static, public):
    os.chown(pex.library, NOBODY, NOBODY)
    (definition := public / "look.toml").write_text('type = "*TRACE"\ntrctype = "*TASKSWT"\nfaultevt = "*ALL"')
    command = [shutil.copy(static, public), "fault", 100, "nap", 9]
    result = pex_as_nobody(pex, "run", definition, "--quiet", "--output", public / "saved.pex", "--", *command)
    trace = Traced(public / "saved.pex", result)
    assert len(on_pages(trace, 100)) == 100
    assert len(trace.of("switch", object="blocked")) >= 8


def test_a_block(pex):
    definition = pex.define(type="*TRACE", trctype=["*TASKSWT", "*PRFDTA", "*DSKIO1"])
    script = f"import pex, time\ndef nap(): time.sleep(0.05)\nwith pex.collect({definition!r}, output='b.pex'): nap()"
    assert pex.plainly(sys.executable, "-c", script).stderr == ""
    trace = Traced(pex.cwd / "b.pex")
    assert sum(event.duration_ns for event in trace.of("switch", procedure="nap")) > 25e6
    assert not {"pex sampler", "pex events"} & {thread.name for thread in trace.collection.threads}
