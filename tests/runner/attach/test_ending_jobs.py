"""Jobs that end after `pex start` has checked them, and before it has joined them."""

import os
import subprocess
from types import SimpleNamespace

import pytest

from pex.model.errors import PexError
from pex.runner.attach import joining


def test_a_start_fails_only_if_no_named_job_is_left(monkeypatch):
    with subprocess.Popen(["true"]) as gone:
        pass
    pid = os.getpid()
    alive = SimpleNamespace(pid=pid, key=(pid, 1), parent=0, is_chosen=True, note="", awaits_agent=False)
    scope = SimpleNamespace(named=[(gone.pid, 1), alive.key], goes_by_name=False)
    monitor = SimpleNamespace(running=[alive], scope=scope)
    monkeypatch.setattr(joining, "_join_families", lambda *_: None)
    ended = f"Process {gone.pid} ended before it could be joined."
    assert joining.join_at_start(None, monitor, None) == f"Joined pid {pid}. {ended}"
    scope.named.pop()
    with pytest.raises(PexError, match=ended):
        joining.join_at_start(None, monitor, None)
