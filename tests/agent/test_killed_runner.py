"""The job and its data do not depend on the runner."""

import shutil
import sys
import time

import pytest

from tests.command import PATIENCE_S, wait_until
from tests.puppet import has_ended


def test_background_runner_is_killed(pex, puppet):
    puppet.start("NIGHT", "CALLTREE")
    puppet("call_f(3)")
    runner = puppet.process.parent()
    assert "NIGHT" in runner.cmdline()
    runner.kill()
    wait_until(lambda: has_ended(runner))
    puppet("call_f(4), in_child(10)")
    assert pex.session_state("NIGHT") == "collecting (no runner)"
    pex("suspend", "NIGHT")
    puppet("call_f(100)")
    pex("resume", "NIGHT")
    puppet("call_f(20)")
    pex("stop", "NIGHT")
    assert pex.outcome("NIGHT").calls("f") == 37
    assert (puppet("in_child(1)"), puppet.output.count("\n")) == (0, 1)


def test_foreground_runner_is_killed_and_the_job_ends(pex, puppet):
    runner = puppet.run("CALLTREE", "--name", "RUN")
    helpers = [child for child in puppet.process.parent().children() if child != puppet.process]
    runner.kill()
    runner.wait(PATIENCE_S)
    puppet("call_f(3)")
    puppet.finish()
    wait_until(lambda: all(map(has_ended, helpers)))
    pex("stop", "RUN")
    outcome = pex.outcome("RUN")
    assert (outcome.calls("f"), outcome.job("obedient.py")["exit_status"], puppet.output) == (3, 0, "")
    outcome.assert_whole()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["*STATS", "*PROFILE"])
def test_job_that_is_killed_after_its_runner_is_timed_up_to_its_last_sign_of_life(pex, puppet, kind):
    launched = time.monotonic()
    runner = puppet.run(pex.define(type=kind), "--name", "RUN")
    running = time.monotonic()
    runner.kill()
    runner.wait(PATIENCE_S)
    pex("snapshot", "RUN", "--output", "early.pex")
    alive = time.monotonic()
    if kind == "*STATS":
        puppet("call_f(3)")
    else:
        pex("snapshot", "RUN", "--output", "later.pex")
    puppet.process.kill()
    wait_until(lambda: has_ended(puppet.process))
    time.sleep(longest := time.monotonic() - launched)
    pex("stop", "RUN")
    outcome = pex.outcome("RUN")
    assert alive - running <= outcome.job("obedient.py")["elapsed_us"] / 1e6 <= longest
    assert "last sign of life" in outcome.warnings


def test_runner_is_killed_as_it_clears_up(pex):
    pex.keep_areas_in_sight()
    dying = (
        "import os, runpy; from pex.session import cleanup\n"
        "cleanup.remove_memory = lambda memory: os.kill(os.getpid(), 9)\n"
        "runpy.run_module('pex')"
    )
    job = (sys.executable, "-c", "def f(): pass\nf(), f(), f()")
    assert pex.plainly(sys.executable, "-c", dying, "run", "CALLTREE", "--name", "RUN", "--", *job).returncode == -9
    assert "There is no session RUN" in pex("stop", "RUN", "--replace", status=2).stderr
    assert pex.outcome("RUN").calls("f") == 3


def test_data_areas_are_cleared_away(pex, puppet):
    areas = pex.keep_areas_in_sight()
    runner = puppet.run("CALLTREE", "--name", "RUN")
    [memory] = areas.iterdir()
    wait_until(lambda: shutil.rmtree(memory, ignore_errors=True) or not memory.exists())
    assert puppet(f"call_f(3), in_child(3), os.system('{sys.executable} -c pass')") == [None, 0, 0]
    puppet.send("sys.exit(5)")
    assert runner.wait(PATIENCE_S) == 5
    assert "has been cleared" in puppet.output
    assert len(puppet.output.splitlines()) == 1
