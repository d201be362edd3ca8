"""What a Python job gets back when its session stops, and what attaching itself leaves."""

from pex.collector.attach import layout, release
from tests.attach.job import stop
from tests.footprint import AGENT_KB, footprint
from tests.layouts import AGENT, assert_same_layout


def test_idle_job_after_a_suspension_and_another_session(pex, start_job, python):
    """A suspended session keeps a thread of its own in the job."""
    job = start_job(python)
    was_single_threaded, before = job("is_single_threaded()"), footprint(job.pid)
    for session in ("FIRST", "SECOND"):
        job.attach(session)
        job.await_hooks()
        job("call_f(5)")
        if session == "FIRST":
            pex("suspend", session)
            assert job("call_f(1), foreign_threads()") == [None, 1]
        assert stop(pex, session).calls("f") >= 5
        after = footprint(job.pid)
        assert not after.holds_session_files
        assert after.address_space - before.address_space < AGENT_KB + 2048  # Python takes arenas of 1 MB.
        assert job("is_hooked(), foreign_threads(), is_single_threaded()") == [False, 0, was_single_threaded]
    job.finish()


def test_layouts():
    assert_same_layout(layout, AGENT / "core" / "thread_start.h")
    assert_same_layout(release, AGENT / "attach" / "release.h")
