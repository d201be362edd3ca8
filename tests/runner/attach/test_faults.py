"""Killed runners, dying jobs and lost memory: no job is harmed, no data lost, and no session stuck."""

import json
import os
import shutil
import signal
import subprocess

import psutil
import pytest

from tests.command import PEX, wait_until
from tests.puppet import has_ended
from tests.runner.attach.job import refusal, runner_of, stop


@pytest.fixture
def leftovers(pex):
    areas = pex.keep_areas_in_sight()
    return lambda: [*pex.library.glob("sessions/*"), *areas.iterdir()]


def kill_runner(pex):
    runner = runner_of(pex)
    runner.kill()
    wait_until(lambda: has_ended(runner))


def plan_of(pex):
    return pex.library / "sessions" / "LOOK" / "plan.json"


def memory_of(pex):
    return json.loads(plan_of(pex).read_text())["memory"]


def test_killed_runner(pex, job, leftovers):
    job.attach()
    job("call_f(1)")
    kill_runner(pex)
    job("call_f(10), forked(100)")
    assert pex.session_state("LOOK") == "collecting (no runner)"
    assert stop(pex).calls("f") == 111
    assert (job("is_hooked()"), leftovers()) == (False, [])


def test_start_is_interrupted_while_it_waits(pex, job):
    os.kill(job.pid, signal.SIGSTOP)
    with subprocess.Popen([PEX, "start", "LOOK", "CALLTREE", "--pid", str(job.pid)], env=pex.env) as start:
        wait_until(lambda: plan_of(pex).exists() and b'"switches": []' not in timeline_of(pex))
        start.kill()
    os.kill(job.pid, signal.SIGCONT)
    job.await_hooks()
    assert pex.session_state("LOOK") == "collecting"


def timeline_of(pex):
    with open(f"{memory_of(pex)}/timeline", "rb") as file:
        return file.read()


def test_two_stops_at_once(pex, job, leftovers):
    job.attach()
    job("call_f(3)")
    stops = [subprocess.Popen([PEX, "stop", "LOOK"], env=pex.env, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    endings = sorted((each.communicate()[1], each.returncode) for each in stops)
    assert [(message.split(".")[0], status) for message, status in endings] == [
        ("pex: Saved", 0),
        ("pex: There is no session LOOK", 2),
    ]
    assert (pex.outcome("LOOK").calls("f"), leftovers()) == (3, [])


def test_job_dies_during_attach(pex, job, load_c, leftovers):
    """It holds the GIL, so the agent's thread waits inside it."""
    load_c(job, "blocking")
    job.block_in("c_with_gil.in_read(0)")
    command = [PEX, "start", "LOOK", "CALLTREE", "--pid", str(job.pid)]
    with subprocess.Popen(command, env=pex.env, stderr=subprocess.PIPE, text=True) as start:
        wait_until(lambda: psutil.Process(job.pid).num_threads() == 2)
        job.popen.kill()
        message = start.communicate()[1]
    if start.returncode == 0:  # It had given up waiting by then.
        message = stop(pex).warnings
    assert "joined" in message and "Traceback" not in message
    assert leftovers() == []


def test_job_is_killed_later(pex, job):
    job.attach()
    job("call_f(3)")
    job.popen.kill()
    wait_until(lambda: pex.session_state("LOOK") == "ended")
    outcome = stop(pex)
    assert (outcome.calls("f"), outcome["serve"]["unfinished"], outcome.header["complete"]) == (3, 1, False)


def test_reboot_before_the_first_checkpoint(pex, job, leftovers):
    job.attach()
    kill_runner(pex)
    (plan_of(pex).parent / "checkpoint.pex").unlink(missing_ok=True)
    shutil.rmtree(memory_of(pex))
    assert pex.session_state("LOOK") == "interrupted"
    assert "--discard" in refusal(pex, "stop", "LOOK")
    assert "pex stop LOOK" in refusal(pex, "resume", "LOOK")
    pex("stop", "LOOK", "--discard")
    assert leftovers() == []
    job.attach()
    job("call_f(3)")
    assert stop(pex).calls("f") == 3


@pytest.mark.slow
def test_reboot_after_a_checkpoint(pex, job, leftovers):
    """The checkpoint is the runner's own, which it writes after ten seconds."""
    job.attach()
    job("call_f(3)")
    wait_until((plan_of(pex).parent / "checkpoint.pex").exists)
    kill_runner(pex)
    shutil.rmtree(memory_of(pex))
    outcome = stop(pex)
    assert (outcome.calls("f"), outcome.header["complete"], leftovers()) == (3, False, [])
    assert "last checkpoint" in outcome.warnings


def test_reboot_with_the_data_areas_on_disk(pex, job, leftovers):
    job.attach()
    kill_runner(pex)
    plan_of(pex).write_text(json.dumps(json.loads(plan_of(pex).read_text()) | {"boot": "an earlier one"}))
    assert pex.session_state("LOOK") == "interrupted"
    pex("stop", "LOOK", "--discard")
    assert leftovers() == []


@pytest.mark.parametrize("what", ["memory", "files in memory", "library"])
def test_files_are_deleted_under_the_runner(pex, job, leftovers, what):
    """A login manager may clear /dev/shm at logout. The job must not be left hooked, with nobody to unhook it."""
    job.attach()
    runner, memory = runner_of(pex), memory_of(pex)
    commands = {"memory": f"rm -rf {memory}", "files in memory": f"find {memory} -type f -delete"}
    runner.suspend()
    subprocess.run(commands.get(what, f"rm -rf {pex.library}"), shell=True, check=True)
    runner.resume()
    wait_until(lambda: has_ended(runner))
    assert not job("is_hooked()")
    pex("stop", "LOOK", "--discard", status=2 if what == "library" else 0)
    assert leftovers() == []


def test_library_and_runner_are_both_gone(pex, job, leftovers):
    """The next session frees the job, and one a day later clears the memory."""
    job.attach()
    kill_runner(pex)
    shutil.rmtree(pex.library)
    job.attach("NEXT")
    job("call_f(3)")
    assert stop(pex, "NEXT").calls("f") == 3
    [memory] = leftovers()
    os.utime(memory / "abandoned", (0, 0))
    pex.collect("true")
    assert leftovers() == []
