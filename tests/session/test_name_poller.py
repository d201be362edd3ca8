"""Noticing a wanted job between the runner's rounds."""

import subprocess

from pex.process.procfs import arguments_of
from pex.session.name_poller import NamePoller
from tests.command import wait_until


def test_young_process_is_noticed_when_it_execs_a_wanted_program(monkeypatch):
    monkeypatch.setattr("pex.session.name_poller._MOST_NEW_PIDS", 2**15)  # Other tests start processes meanwhile.
    examined = []

    def is_wanted(pid):
        examined.append(pid)
        return pid == job.pid and arguments_of(pid) == ["cat"]

    name_poller = NamePoller(is_wanted)
    with subprocess.Popen(["sh", "-c", "read line; exec cat"], stdin=subprocess.PIPE, bufsize=0) as job:
        assert not name_poller.poll()
        assert job.pid in examined
        job.stdin.write(b"\n")
        wait_until(name_poller.poll)
