"""`pex run` hands each signal on exactly once."""

import fcntl
import os
import signal
import termios

import pytest

from tests.command import PATIENCE_S, wait_until

RELAYED = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGALRM]
FENCE = signal.SIGWINCH
"""Has the highest number, so pex deals with it last. Once the job has it, nothing else is on its way."""


@pytest.fixture
def terminal():
    """The user's end, and the options that put a process in the foreground at the other."""
    keyboard, device = os.openpty()
    yield (
        keyboard,
        {"stdin": device, "start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)},
    )
    os.close(keyboard)
    os.close(device)


def assert_delivered_once(puppet, runner, number, send):
    puppet(f"note_signals({int(number)}, {int(FENCE)}), received.clear()")
    send()
    wait_until(lambda: number in puppet("signals_received()"))
    runner.send_signal(FENCE)
    wait_until(lambda: FENCE in puppet("signals_received()"))
    assert sorted(puppet("signals_received()")) == [number, FENCE]


@pytest.mark.parametrize("job_leaves_group", [False, True])
def test_to_pex_alone_and_to_the_group(puppet, job_leaves_group):
    runner = puppet.run("MYSTATS", start_new_session=True)
    if job_leaves_group:
        puppet("os.setpgrp()")
    for number in RELAYED:
        for send in (os.kill, os.killpg, os.kill):
            assert_delivered_once(puppet, runner, number, lambda: send(runner.pid, number))  # noqa: B023
    puppet.finish()
    assert (runner.wait(PATIENCE_S), puppet.output) == (0, "")


def test_ctrl_c_that_the_program_handles(puppet, terminal):
    keyboard, options = terminal
    runner = puppet.run("MYSTATS", **options)
    for _ in range(3):
        assert_delivered_once(puppet, runner, signal.SIGINT, lambda: os.write(keyboard, b"\x03"))
    puppet.finish()
    assert runner.wait(PATIENCE_S) == 0


def test_ctrl_c_held_down_still_gives_a_collection(pex, puppet, terminal):
    keyboard, options = terminal
    runner = puppet.run("MYSTATS", "--name", "RUN", **options)
    puppet("call_f(3), int(signal.signal(signal.SIGINT, signal.SIG_DFL) is None)")
    wait_until(lambda: os.write(keyboard, b"\x03") and runner.poll() is not None)
    assert (runner.returncode, puppet.output) == (130, "")
    assert pex.outcome("RUN").calls("f") == 3


def test_stopped_and_continued(pex, puppet):
    runner = puppet.run("MYSTATS", "--name", "RUN", start_new_session=True)
    puppet("call_f(3)")
    os.killpg(runner.pid, signal.SIGSTOP)
    wait_until(lambda: puppet.process.status() == "stopped")
    os.killpg(runner.pid, signal.SIGCONT)
    puppet("call_f(3)")
    runner.terminate()
    assert (runner.wait(PATIENCE_S), puppet.output) == (143, "")
    assert pex.outcome("RUN").calls("f") == 6
