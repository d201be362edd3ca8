"""A job that finishes loading the agent while the runner looks at it is not entered again."""

from pex.library import Library
from pex.process.attach.memory import Memory
from pex.process.procfs import read_stat
from pex.runner.attach import enter
from pex.session.session import Session


def test_mappings_from_before_the_join(pex, job, monkeypatch):
    pex("start", "LOOK", "CALLTREE", "--pid", job.pid)
    job.await_hooks()
    refresh, injections = Memory.refresh, []

    def refresh_too_early(memory):
        refresh(memory)
        memory.mappings = [each for each in memory.mappings if not each.path.endswith("/control")]
        monkeypatch.setattr(Memory, "refresh", refresh)

    monkeypatch.setattr(Memory, "refresh", refresh_too_early)
    monkeypatch.setattr(enter, "in_child", injections.append)
    enter.enter(Session(Library(pex.library), "LOOK"), job.pid, read_stat(job.pid).born, 1, lambda _: None)
    assert injections == []
