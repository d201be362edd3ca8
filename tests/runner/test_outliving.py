"""Descendants that outlive the command of `pex run`."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.command import PATIENCE_S, PEX, PROGRAMS, wait_until

DAEMON = [sys.executable, "-S", PROGRAMS / "leaves_daemon.py"]


@pytest.fixture
def release(pex):
    """Lets the daemon end."""
    yield (pex.cwd / "enough").touch
    (pex.cwd / "enough").touch()


@contextmanager
def waiting_for_all(pex, *command, under=()):
    """Gives `pex run` once it has said that it waits."""
    words = [*under, PEX, "run", "CALLTREE", "--name", "ALL", "--wait-all", "--", *command]
    with subprocess.Popen(
        words,
        cwd=pex.cwd,
        env=pex.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        try:
            assert "The command has ended. Waiting for" in run.stderr.readline()
            yield run
        finally:
            run.kill()


def test_daemon_is_named_and_makes_the_collection_incomplete(pex, release):
    outcome = pex.collect(*DAEMON, status=3)
    [daemon] = [job for job in outcome.jobs if not job["ended"]]
    assert outcome.header["complete"] is False
    assert f"leaves_daemon.py (pid {daemon['pid']}) outlived the command" in outcome.warnings
    assert "--wait-all" in outcome.warnings


def test_daemon_without_the_agent_is_named_too(pex, release, compile_c):
    outcome = pex.collect(compile_c("static", "-static", PROGRAMS / "leaves_daemon.c"), status=3)
    [daemon] = [job for job in outcome.jobs if not job["ended"]]
    assert outcome.header["complete"] is False
    assert f"static (pid {daemon['pid']}) outlived the command" in outcome.warnings


@pytest.fixture
def foreign_daemon(pex, compile_c):
    """A program with another loader is given neither the agent nor its variables, as a setuid one is."""
    loader = pex.cwd / "loader"
    original = Path("/lib64/ld-linux-x86-64.so.2").read_bytes()
    loader.write_bytes(original[:15] + b"\1" + original[16:])  # The last byte of the ELF identification is padding.
    loader.chmod(0o755)
    return compile_c("foreign", f"-Wl,--dynamic-linker={loader}", PROGRAMS / "leaves_daemon.c")


def test_daemon_that_cannot_be_counted_leaves_lost_unknown_though_it_ends(pex, release, foreign_daemon):
    release()
    outcome = pex.collect("sh", "-c", '"$0"; true', foreign_daemon)
    assert "another architecture or C library" in outcome.warnings and "outlived" not in outcome.warnings
    assert (outcome.header["lost"], outcome.header["complete"]) == (None, False)


@pytest.mark.parametrize("starter", [[], ["env"]], ids=["command", "child"])
def test_daemon_that_gets_no_variable_is_named_too(pex, release, foreign_daemon, starter):
    outcome = pex.collect(*starter, foreign_daemon, status=3)
    [daemon] = [job for job in outcome.jobs if not job["ended"]]
    assert "another architecture or C library" in outcome.warnings
    assert f"foreign (pid {daemon['pid']}) outlived the command" in outcome.warnings


def test_orphan_of_somebody_else_is_not_taken(pex, puppet, release, compile_c):
    run = puppet.run("CALLTREE", "--name", "OWN")
    pex.plainly(compile_c("stranger", PROGRAMS / "leaves_daemon.c"))
    puppet.finish()
    assert run.wait(PATIENCE_S) == 0
    assert [job["job"] for job in pex.outcome("OWN").jobs] == ["obedient.py"]
    pex.outcome("OWN").assert_whole()


def test_helper_that_ends_with_the_command_is_no_loss(pex):
    program = "from multiprocessing import resource_tracker as tracker; tracker.ensure_running()"
    outcome = pex.collect(sys.executable, "-c", program)
    assert [job["exit_status"] for job in outcome.jobs] == [0, 0]
    outcome.assert_whole()


def test_wait_all_follows_the_daemon_and_does_not_adopt_it(pex, release):
    with waiting_for_all(pex, *DAEMON, under=["nohup"]) as run:
        run.send_signal(signal.SIGHUP)
        run.send_signal(signal.SIGWINCH)
        wait_until((pex.cwd / "adopter").exists)
        release()
        assert run.wait(PATIENCE_S) == 3
    assert int((pex.cwd / "adopter").read_text()) != run.pid
    assert pex.outcome("ALL").calls("tick") == 1000
    pex.outcome("ALL").assert_whole()


def test_ctrl_c_ends_the_wait_and_keeps_the_data(pex, release):
    with waiting_for_all(pex, *DAEMON) as run:
        run.send_signal(signal.SIGINT)
        assert run.wait(PATIENCE_S) == 3
    assert "outlived the command" in pex.outcome("ALL").warnings


def test_command_that_is_interrupted_is_not_followed_by_a_wait(pex, puppet, release):
    run = puppet.run("CALLTREE", "--name", "ALL", "--wait-all")
    puppet(f"os.system({' '.join(map(str, DAEMON))!r})")
    run.terminate()
    assert run.wait(PATIENCE_S / 2) == 128 + signal.SIGTERM
    assert "outlived the command" in pex.outcome("ALL").warnings
