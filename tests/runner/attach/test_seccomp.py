"""A job with a seccomp filter is attached to if it would survive that, and is otherwise refused and unharmed."""

from contextlib import contextmanager
from subprocess import PIPE, Popen

import pytest

from pex.arch.current import syscalls
from pex.process.attach.seccomp import may_kill, needed_calls, sandboxed_threads
from pex.process.attach.target import CannotEnter
from tests.runner.attach.job import PROGRAMS, refusal, stop
from tests.sanitized import unless_sanitized

LOAD, IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, FAIL, TRAP, KILL = 0x7FFF0000, 0x50001, 0x30000, 0x80000000


@pytest.fixture
def sandboxed(built, start_job):
    @contextmanager
    def start(allowed):
        numbers = " ".join(map(str, allowed | syscalls.numbers("exit_group")))
        with Popen([built(PROGRAMS / "sandbox.c"), numbers], stdin=PIPE, stdout=PIPE, bufsize=0) as job:
            assert echoes(job)
            try:
                sandboxed_threads(job.pid)
            except CannotEnter:
                pytest.skip("needs the privilege to read a filter")
            yield job
            assert echoes(job)
        assert job.returncode == 0

    return start


def echoes(job):
    job.stdin.write(b"x")
    return job.stdout.read(1) == b"x"


@unless_sanitized("the runtime makes system calls of its own")
@pytest.mark.parametrize("definition", ["CALLTREE", "CALLTRACE"])
def test_job_that_allows_no_more_than_pex_needs(pex, sandboxed, definition):
    with sandboxed(needed_calls()) as job:
        pex("start", "LOOK", definition, "--pid", job.pid)
        assert echoes(job) and echoes(job)
        outcome = stop(pex)
        assert outcome.header["complete"]
        assert definition == "CALLTRACE" or outcome.calls("echo") == 2


@pytest.mark.parametrize("call", ["clone3", "getrusage"])
def test_job_that_would_be_killed(pex, sandboxed, call):
    with sandboxed(needed_calls() - syscalls.numbers(call)) as job:
        assert f"could kill it for calling {call}," in refusal(pex, "start", "LOOK", "CALLTREE", "--pid", job.pid)


def test_filter_that_pex_may_not_read(pex, sandboxed):
    with sandboxed(syscalls.numbers("read write")) as job:
        under = ["setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin"]
        assert "CAP_SYS_ADMIN" in refusal(pex, "start", "LOOK", "CALLTREE", "--pid", job.pid, under=under)


@pytest.mark.parametrize(("otherwise", "kills"), [(FAIL, False), (TRAP, True), (KILL, True)])
def test_filter_that_looks_at_an_argument(otherwise, kills):
    program = [(LOAD, 0, 0, 0), (IF_EQUAL, 0, 2, 7), (LOAD, 0, 0, 16), (IF_EQUAL, 0, 1, 1)]
    program += [(RETURN, 0, 0, ALLOW), (RETURN, 0, 0, otherwise)]
    assert (may_kill(program, 7), may_kill(program, 8)) == (kills, False)
