"""The process monitor, with a job that changes in the middle of a look."""

import os
import signal

import psutil

from pex.library import Library
from pex.session.monitor import ProcessMonitor
from pex.session.session import Session
from tests.command import wait_until
from tests.puppet import has_ended

DETACHES_ON_SIGNAL = """
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
if not (child := os.fork()):
    signal.sigwait([signal.SIGUSR1])
    if not os.fork():
        signal.sigtimedwait([signal.SIGUSR1], 60)
    os._exit(0)
"""


def test_daemon_is_found_though_its_parent_ends_while_it_is_judged(pex, puppet, monkeypatch):
    puppet.start("NIGHT", "CALLTREE")
    session = Session(Library(pex.library), "NIGHT")
    monitor = ProcessMonitor(session)
    with session.locked():
        monitor.look()
    monitor.running.clear()
    monitor.ignore_all_but()
    parent = psutil.Process(puppet(f"exec({DETACHES_ON_SIGNAL!r}, globals()) or child"))
    wait_until(lambda: parent.status() == psutil.STATUS_SLEEPING)
    pick = monitor.scope.pick

    def pick_after_detaching(pid, *others):
        if pid == parent.pid and not has_ended(parent):
            parent.send_signal(signal.SIGUSR1)
            wait_until(lambda: has_ended(parent))
        return pick(pid, *others)

    monkeypatch.setattr(monitor.scope, "pick", pick_after_detaching)
    with session.locked():
        assert not monitor.finds_none_left()
    [daemon] = monitor.running
    assert daemon.pid not in (parent.pid, puppet.process.pid)
    os.kill(daemon.pid, signal.SIGUSR1)
