"""A wait with a time limit ends when it would have, however often its thread is stopped."""

import os
import subprocess
import time
from contextlib import ExitStack

from pex.abi.attach import AttachOutcome
from pex.process.agent import AGENT
from pex.process.attach.freeze import stop_all
from pex.process.attach.inject import inject, last_request, let_go
from pex.process.attach.interrupted_calls import blocked_in
from pex.process.attach.memory import Memory
from pex.process.attach.target import examine
from pex.process.attach.tracer_task import in_child
from tests.command import wait_until
from tests.runner.attach.job import PROGRAMS

SIGTIMEDWAIT = 128
LIMIT_MS = 1500
NOISE_MS = 100
"""A limit that started again at any of the stops would be three times this late, or more."""


def load_agent(memory):
    inject(memory, examine(memory), os.fsencode(AGENT), b"/no/such/site", time.monotonic() + 30)


def stop_briefly(memory):
    let_go(stop_all(memory, examine(memory)), memory.pid)


def stop_for_patching(memory):
    let_go(stop_all(memory, examine(memory), needs_stillness=True), memory.pid)


def outcomes(job):
    lines = map(str.split, job.communicate()[0].splitlines())
    return {name: (int(result), float(took), unchanged == "1") for name, result, took, unchanged in lines}


def test_waits_end_as_in_a_job_that_is_left_alone(compile_c):
    program = compile_c("time_limits", "-O2", "-pthread", PROGRAMS / "time_limits.c")
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        job, twin = (stack.enter_context(subprocess.Popen([program], **pipes)) for _ in range(2))
        for each in (job, twin):
            assert each.stdout.readline() == "ready\n"
            print(file=each.stdin, flush=True)
        for stopping in (load_agent, stop_for_patching, stop_briefly):
            time.sleep(0.3)
            with Memory(job.pid) as memory:
                in_child(lambda stopping=stopping, memory=memory: stopping(memory))
        found, expected = outcomes(job), outcomes(twin)
    print(*(f"{name} {found[name]} {expected[name]}" for name in expected), sep="\n")
    assert len(expected) == 19
    for name, (result, took, _) in expected.items():
        assert found[name][::2] == (result, True), name
        assert (LIMIT_MS if took >= LIMIT_MS else 0) <= found[name][1] < took + NOISE_MS, name


def test_thread_can_be_cancelled_in_the_rest_of_its_wait(compile_c):
    program = compile_c("cancelled_wait", "-fexceptions", "-pthread", PROGRAMS / "cancelled_wait.c")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job, Memory(job.pid) as memory:
        tid = int(job.stdout.readline())
        wait_until(lambda: blocked_in(job.pid, tid) == SIGTIMEDWAIT)
        memory.refresh()
        in_child(lambda: load_agent(memory))
        wait_until(lambda: memory.refresh() or (last_request(memory).outcome != AttachOutcome.ATTACH_WAITING))
        in_child(lambda: stop_briefly(memory))
        assert job.communicate(b"x")[0] == b"cleaned up\n"
