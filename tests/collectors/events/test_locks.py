"""Locks, and the time waited for them."""

import subprocess
from errno import ECANCELED, EINVAL, ETIMEDOUT

import pytest

from tests.collectors.events.traced import PROGRAMS, Traced

LOCKS = {"syncevt": ["*LOCK", "*UNLOCK", "*WAIT"]}


def test_pthread_locks(traced, built):
    trace = traced(built(PROGRAMS / "locks.c", "gcc -O0 -w -no-pie"), status=137, **LOCKS)
    printed = [int(address, 16) for address in trace.process.stdout.splitlines()[1].split()]
    addresses = dict(zip(("mutex", "rwlock", "condition", "semaphore"), printed, strict=True))

    uncontended = trace.of(procedure="uncontended")
    assert [(event.event, event.object, event.duration_ns) for event in uncontended] == [
        *[("lock", "mutex", 0), ("unlock", "mutex", None)] * 3,
        *[("lock", "rwlock", 0), ("unlock", "rwlock", None), ("wait", "semaphore", 0)],
    ]
    assert all(event.address == addresses[event.object] for event in uncontended)
    assert [(event.object, event.value) for event in trace.of("wait", procedure="gives_up")] == [
        *[("mutex", ETIMEDOUT), ("condition", ETIMEDOUT), ("semaphore", ETIMEDOUT), ("rwlock", EINVAL)]
    ]
    for sort, kind, error in (
        ("mutex", "lock", None),
        ("rwlock", "lock", None),
        ("condition", "wait", None),
        ("semaphore", "wait", ECANCELED),
    ):
        waited = trace.of(kind, procedure=f"wants_{sort}", object=sort)[0]
        assert (waited.address, waited.value) == (addresses[sort], error)
        assert waited.duration_ns > 15e6
    assert len(trace.of(procedure="wants_semaphore")) == 1
    never_ended = trace.of(procedure="wants_mutex")[-1]
    assert (never_ended.event, never_ended.address, never_ended.duration_ns) == ("lock", addresses["mutex"], None)


@pytest.mark.every_python
def test_python_locks(traced, python):
    trace = traced(python, PROGRAMS / "waits.py", status=137, **LOCKS)
    assert not [event for event in trace.events if "uncontended" in event.stack]
    waits = trace.of("wait", object="python lock")
    for procedure in ("on_lock", "on_reentrant", "on_condition", "on_event", "on_queue"):
        assert {event.value for event in waits if procedure in event.stack} == {ETIMEDOUT}
    (timed_out,) = [event for event in waits if event.procedure == "on_lock"]
    assert timed_out.duration_ns > 0
    never_ended = [event for event in waits if event.procedure == "for_ever"][-1]
    assert (never_ended.address, never_ended.duration_ns) == (timed_out.address, None)
    assert timed_out.address not in {event.address for event in waits if event.procedure == "on_reentrant"}
    assert not trace.of("lock", "unlock")


def test_a_running_native_job(pex, built):
    program = built(PROGRAMS / "serves.c", "gcc -O0")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as job:

        def ask():
            job.stdin.write(b"\n")
            assert job.stdout.readline() == b"ready\n"

        job.stdout.readline()
        pex("start", "LOOK", pex.define(type="*TRACE", trctype=["*HEAP"], **LOCKS), "--pid", job.pid)
        ask()
        pex("stop", "LOOK", "--output", "look.pex")
        ask()
    assert job.returncode == 0
    events = Traced(pex.cwd / "look.pex").of(procedure="serve")
    assert [(event.event, event.bytes) for event in events] == [
        *[("lock", None), ("alloc", 4321), ("free", None), ("unlock", None)]
    ]
