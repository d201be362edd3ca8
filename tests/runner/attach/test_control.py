"""Sessions on attached jobs: listing, suspending, time limits, and several at once."""

import json
import subprocess

from tests.command import PEX, wait_until
from tests.runner.attach.job import refusal, stop


def test_suspended_start_resume_snapshot_and_suspend(pex, start_job, python):
    job = start_job(python)
    job.attach("LOOK", "CALLTREE", "--suspended")
    assert job("call_f(1), is_hooked()") == [None, False]
    pex("resume", "LOOK")
    job.await_hooks()
    job("wanted(10)")
    pex("snapshot", "LOOK", "--output", "so-far.pex")
    job("wanted(100)")
    pex("suspend", "LOOK")
    assert job("wanted(1000), is_hooked()") == [None, False]
    outcome = stop(pex)
    assert (pex.outcome("so-far.pex").calls("wanted"), outcome.calls("wanted"), outcome["serve"]["calls"]) == (1, 2, 0)
    assert outcome.calls("call_f") == 2
    wait_until(lambda: job("foreign_threads()") == 0)
    assert not job("is_hooked()")
    job.finish()


def test_duration_ends_the_session_and_frees_the_job(pex, job):
    areas = pex.keep_areas_in_sight()
    pex("start", "LOOK", "CALLTREE", "--pid", job.pid, "--duration", "300ms")
    wait_until(lambda: pex.session_state("LOOK") == "ended")
    assert pex.outcome("LOOK").header["elapsed_us"] >= 300_000
    wait_until(lambda: job("not is_hooked() and not foreign_threads()"))
    job.attach("NEXT")
    pex("stop", "NEXT", "--discard")
    pex("stop", "LOOK", "--discard")
    assert (job("is_hooked()"), [*pex.library_files(), *areas.iterdir()]) == (False, [])


def test_session_ends_with_its_last_job(pex, start_job):
    first, second = start_job(), start_job()
    pex("start", "LOOK", "CALLTREE", "--pid", first.pid, "--pid", second.pid)
    for job in first, second:
        job.await_hooks()
        job("wanted(1)")
    first.finish()
    assert pex.session_state("LOOK") == "collecting"
    second.finish()
    wait_until(lambda: pex.session_state("LOOK") == "ended")
    outcome = pex.outcome("LOOK")
    assert (outcome.calls("wanted"), [row["exit_status"] for row in outcome.jobs]) == (2, [0, 0])
    outcome.assert_whole()


def test_two_sessions_at_once_and_their_listing(pex, start_job):
    one, two = start_job(), start_job()
    one.attach("ONE")
    two.attach("TWO", "MYSTATS")
    assert "already in another session" in refusal(pex, "start", "THREE", "CALLTREE", "--pid", one.pid)
    one("call_f(1), forked(0)")
    two("call_f(10)")
    pex("suspend", "TWO")
    one("call_f(100)")

    sessions = json.loads(pex("list", "sessions", "--format", "json").stdout)["sessions"]
    assert [(row["name"], row["state"], row["definition"], row["jobs"]) for row in sessions] == [
        ("ONE", "collecting", "CALLTREE", 2),
        ("TWO", "suspended", "MYSTATS", 1),
    ]
    assert sessions[0]["age_s"] > sessions[1]["age_s"] > 0
    assert all(60_000 < row["size_bytes"] < 5_000_000 for row in sessions)
    assert (stop(pex, "ONE").calls("f"), stop(pex, "TWO").calls("f")) == (101, 10)


def test_two_sessions_race_for_one_job(pex, job):
    starts = {
        name: subprocess.Popen(
            [PEX, "start", name, "CALLTREE", "--pid", str(job.pid)], env=pex.env, stderr=subprocess.PIPE, text=True
        )
        for name in ("ONE", "TWO")
    }
    messages = {name: start.communicate()[1] for name, start in starts.items()}
    job.await_hooks()
    job("wanted(1)")
    counts = []
    for name, start in starts.items():
        assert start.returncode == 0 or "already in another session" in messages[name]
        counts += [] if start.returncode else [stop(pex, name).calls("wanted")]
    assert sum(counts) == 1
    job.finish()


def test_launched_job_is_refused_until_its_session_stops(pex, puppet, start_job):
    puppet.start("FIRST", "MYSTATS")
    assert "already in another session" in refusal(pex, "start", "LOOK", "CALLTREE", "--pid", puppet.process.pid)
    pex("stop", "FIRST")
    pex("start", "LOOK", "CALLTREE", "--pid", puppet.process.pid)
    wait_until(lambda: puppet.process.num_threads() == 1)
    puppet("call_f(3), in_child(10)")
    assert stop(pex).calls("f") == 13
