"""Running a session in a process of its own, as `pex start` does."""

import os
import signal
import time
import traceback
from collections.abc import Iterable
from contextlib import suppress
from typing import NoReturn

from pex.abi.session import SessionState
from pex.model.errors import PexError
from pex.runner import lifecycle
from pex.runner.attach.joining import join_at_start
from pex.runner.command import Command
from pex.runner.launch import hold_closed_streams
from pex.runner.loop import WAKERS, Runner
from pex.session.session import Session, SessionGone

_READY, _FAILED = b"+", b"-"


def start_in_background(session: Session) -> str:
    """Returns once collection is on, with anything that the user should be told."""
    hold_closed_streams()
    answers, report = os.pipe()
    starter = os.getpid()
    if (child := os.fork()) == 0:
        os.setsid()
        if os.fork() == 0:
            _be_runner(session, report, starter)
        os._exit(0)
    os.close(report)
    os.waitpid(child, 0)
    with open(answers, "rb") as stream:
        outcome, message = stream.read(1), os.fsdecode(stream.read())
    if outcome != _READY:
        raise PexError(
            message or f"The runner died as it started. Remove the session: pex stop {session.name} --discard"
        )
    return message


def _be_runner(session: Session, report: int, starter: int) -> NoReturn:
    try:
        os.closerange(3, report)
        os.closerange(report + 1, os.sysconf("SC_OPEN_MAX"))
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        try:
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, WAKERS)
            with session.locked(), lifecycle.removed_on_failure(session):
                runner = Runner(session)
                command, message = _begin(runner, starter, blocked)
                message = f"{message} {runner.notice}".strip()
        except (PexError, OSError) as error:
            os.write(report, _FAILED + os.fsencode(str(error)))
            raise SystemExit from None
        os.chdir("/")
        os.dup2(nowhere, 1)
        os.dup2(os.open(session.directory / "runner.log", os.O_WRONLY | os.O_CREAT, 0o600), 2)
        with suppress(BrokenPipeError):  # `pex start` was interrupted.
            os.write(report, _READY + os.fsencode(message))
        os.close(report)
        try:
            with suppress(SessionGone):
                _tend_until_over(runner, command)
        finally:
            runner.leave()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _begin(runner: Runner, starter: int, blocked: Iterable[int]) -> tuple[Command | None, str]:
    session, monitor = runner.session, runner.monitor
    if session.plan.request.command:
        command = Command(runner, blocked=blocked, background=True)
        return command, f"The command has pid {command.pid}."
    monitor.ignore([starter, os.getpid()])
    if session.plan.request.suspended:
        monitor.look()
    else:
        lifecycle.change_state(session, monitor, SessionState.COLLECTING)
    runner.follow_jobs()
    message = join_at_start(session, monitor, runner.server)
    runner.follow_jobs()
    for collector in runner.collectors:
        collector.await_jobs()
    runner.hold_sites()
    monitor.save()
    return None, message


def _tend_until_over(runner: Runner, command: Command | None) -> None:
    """Runs until the session is stopped, its time is up, or all its jobs have ended and no more can come."""
    session, monitor, request = runner.session, runner.monitor, runner.session.plan.request
    deadline = time.monotonic() + (request.duration_s or float("inf"))
    while runner.tend():
        is_over = time.monotonic() >= deadline
        has_no_more = command.has_ended() if command else not monitor.scope.waits_for_more
        if is_over or (has_no_more and all(observation.ended_tick for observation in monitor.running)):
            if is_over:
                runner.maintenance.end()
            with session.locked():
                if not session.is_active:
                    return
                if is_over or monitor.load().finds_none_left():
                    runner.maintenance.end()
                    lifecycle.finish(session, monitor.load(), session.destination, replace=request.replace)
                    session.mark_ended()
                    return
        runner.wait(WAKERS, deadline)
