"""What a native job gets back when its session stops: its code, its memory and its single-threaded fast paths."""

import os
import resource
import shutil

import psutil
import pytest

from tests.command import PEX, PROGRAMS, wait_until
from tests.footprint import AGENT_KB, footprint
from tests.runtimes.native.server import Server

SOURCE = "large_server.c"
CODE_KB, LEFT_KB = 1024, 200
"""The program's code, and the agent's own variables."""


def copied_kb(job):
    """Of the executable's code alone. The C library's comes back only once every thread has left the agent."""
    maps = job.memory_maps(grouped=False)
    return sum(each.anonymous for each in maps if each.perms == "r-xp" and each.path == job.exe()) // 1024


def assert_given_back(pid, before):
    after = footprint(pid)
    assert (after.copied_code, after.holds_session_files) == (before.copied_code, False)
    assert after.anonymous - before.anonymous < LEFT_KB
    assert after.address_space - before.address_space < AGENT_KB


def test_idle_job_and_its_child_over_many_sessions(serve):
    server = serve(source=SOURCE)
    server(1)
    pid, before, threaded, sizes = server.popen.pid, footprint(server.popen.pid), server("threaded"), []
    for cycle in range(1, 4):
        server.attach("LOOK")
        server(cycle)
        server("fork")
        assert footprint(pid).copied_code >= CODE_KB
        assert server.figures("stop", "LOOK").calls["on_last_byte"] == cycle
        for job in (pid, *(child.pid for child in psutil.Process(pid).children())):
            assert_given_back(job, before)
        sizes.append(footprint(pid).address_space)
        assert (server("code"), server("threaded")) == ("same", threaded)
    assert sizes[1] == sizes[2]
    server("threads")
    assert server("threaded") != "no"
    assert server.finish() == 0


@pytest.mark.parametrize("keys", [{}, {"type": "*PROFILE", "svc": True}], ids=["calls", "system calls"])
def test_launched_job_that_outlives_its_session(pex, serve, forbidden, keys):
    """The command that stops it may not use ptrace, as under Yama, so it is the runner that has to."""
    plain = serve(source=SOURCE)
    definition = pex.define(**{"type": "*STATS", **keys})
    server = serve(PEX, "run", definition, "--quiet", "--name", "RUN", source=SOURCE)
    plain(1), server(1)
    [job] = [child for child in psutil.Process(server.popen.pid).children() if child.name() == "large_server"]
    pex("stop", "RUN", under=forbidden)
    wait_until(lambda: not footprint(job.pid).holds_session_files)
    assert_given_back(job.pid, footprint(plain.popen.pid))
    assert (server(1), server.finish()) == ("done", 0)


def test_job_that_nothing_may_trace_gives_back_its_code_by_itself(pex, serve, forbidden):
    server = serve(*forbidden, PEX, "run", "CALLTREE", "--quiet", "--name", "RUN", source=SOURCE)
    [job] = [child for child in psutil.Process(server.popen.pid).children() if child.name() == "large_server"]
    assert copied_kb(job) >= CODE_KB
    pex("stop", "RUN", under=forbidden)
    server(1)
    assert copied_kb(job) <= 16  # The pages of the few sites that begin on a block's last byte.
    assert server.finish() == 0


@pytest.mark.parametrize("is_replaced", [False, True], ids=["file in place", "file replaced"])
def test_the_jobs_own_changes_to_its_code_are_kept(pex, built, is_replaced):
    """A library's file is out of reach once it has been replaced. An executable's never is."""
    library = built(SOURCE, "gcc -O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-D__executable_start=__ehdr_start")
    shutil.copy(library, pex.cwd / "liblarge.so")
    (pex.cwd / "empty.c").write_text("")
    pex.plainly("gcc", "-o", "host", "empty.c", "-L.", "-llarge", f"-Wl,-rpath,{pex.cwd}", check=True)
    server = Server(pex, ["./host"])
    with server.popen:
        server("move")
        server.attach("LOOK")
        server("edit")
        if is_replaced:
            os.replace(shutil.copy(pex.cwd / "host", pex.cwd / "other"), pex.cwd / "liblarge.so")
        pex("stop", "LOOK", "--discard")
        assert footprint(server.popen.pid).copied_code == 4
        assert (server(1), server("code"), server.finish()) == ("done", "same", 0)


def test_locked_code_is_given_back_and_stays_locked(pex, serve):
    if os.geteuid() and 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] < 2**25:
        pytest.skip("needs to lock 32 MB")
    server = serve(source=SOURCE)
    server("lock")

    def resident_code():
        maps = psutil.Process(server.popen.pid).memory_maps(grouped=False)
        return sum(each.rss for each in maps if each.perms == "r-xp" and each.path.endswith("large_server"))

    before = resident_code()
    server.attach("LOOK")
    pex("stop", "LOOK", "--discard")
    assert (footprint(server.popen.pid).copied_code, resident_code()) == (0, before)
    assert (server("code"), server.finish()) == ("same", 0)


def test_thunk_that_a_signal_has_interrupted_stays(pex, serve):
    server = serve(source=SOURCE)
    server.attach("LOOK")
    server("fault")
    pex("stop", "LOOK", "--discard")
    assert (copied_kb(psutil.Process(server.popen.pid)), server("code")) == (0, "same")
    assert (server("return"), server(1), server.finish()) == ("done", "done", 0)


def test_thunk_whose_address_the_job_holds_stays(serve):
    server = serve(source=SOURCE)
    server(1)
    before = footprint(server.popen.pid)
    for order in ("hoist", "0"):
        server.attach("LOOK")
        server(order)
        server(2)
        figures = server.figures("stop", "LOOK")
        assert figures.calls["on_last_byte"] == 2
        assert figures.calls["getppid"] >= 2
        assert_given_back(server.popen.pid, before)
        server(1)
    assert (server("return"), server.finish()) == ("done", 0)


def test_launched_job_that_was_sampled_by_its_timer(pex, built):
    without_perf = built(PROGRAMS / "forbids_tracing.c", "gcc -DALSO_REFUSED=SYS_perf_event_open")
    definition = pex.define(type="*TRACE", trctype=["*CALLRTN", "*PRFDTA"])
    server = Server(pex, [without_perf, PEX, "run", definition, "--quiet", "--name", "LOOK", built(SOURCE, "gcc -O2")])
    with server.popen:
        [job] = [each for each in psutil.Process(server.popen.pid).children() if each.name() == "large_server"]
        server(3)
        assert any(".ring" in each.path for each in job.memory_maps())
        pex("stop", "LOOK")
        assert (footprint(job.pid).holds_session_files, server(1), server.finish()) == (False, "done", 0)
