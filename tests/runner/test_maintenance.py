"""Checkpoints: how often they come, and what they leave in the runner."""

import os
from types import SimpleNamespace

from pex.library import Library
from pex.runner import lifecycle, maintenance
from pex.session.monitor import ProcessMonitor
from pex.session.session import Session
from tests.command import wait_until


def test_checkpoints_keep_their_times_however_long_they_take_and_are_made_elsewhere(pex, puppet, monkeypatch):
    puppet.start("NIGHT", "MYSTATS")
    puppet.process.parent().kill()  # This process takes the runner's place.
    session, clock = Session(Library(pex.library), "NIGHT"), SimpleNamespace(now=0)
    build, makers = lifecycle.collection_so_far, pex.cwd / "makers"

    def slow_build(*arguments):
        clock.now += 5
        with makers.open("a") as file:
            print(os.getpid(), file=file)
        return build(*arguments)

    monkeypatch.setattr(maintenance, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(lifecycle, "collection_so_far", slow_build)
    work, written = maintenance.Maintenance(session, ProcessMonitor(session)), {}
    for now in (9, 10, 69, 70, 129, 130):
        clock.now = now
        puppet("call_f(1)")
        work.start_what_is_due()
        wait_until(lambda: not work.is_busy())
        if session.checkpoint.exists():
            written[now] = pex.outcome(session.checkpoint).calls("f")
            session.checkpoint.unlink()
    assert written == {10: 2, 70: 4, 130: 6}
    assert work._since[ProcessMonitor].load().processes  # What a child has settled outlives it.
    assert str(os.getpid()) not in makers.read_text().split()
