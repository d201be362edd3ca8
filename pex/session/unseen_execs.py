"""Noticing that a running job has gone on to another program behind its agent's back, as by a `syscall` instruction."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pex.abi.broker import AGENT_COPY_PREFIX
from pex.process.agent import AGENT
from pex.process.observation import Observation

_AGENT_NAMES = (os.fsencode(AGENT.name), os.fsencode(AGENT_COPY_PREFIX))


class ExecWatch:
    """The agent announces each exec that it sees beforehand. So a job has had another kind if the agent is gone from
    its memory, and the journal, read after that, has no news of it.

    A program that ends between two looks is learned of from its end. It goes unnoticed only if it is killed, or if a
    `syscall` instruction also made its process and no job waits for it."""

    def __init__(self) -> None:
        self._checked: dict[tuple[int, int], tuple[int | None, bytes]] = {}
        """By pid and start time, the jobs that should have the agent: the CPU time and auxiliary vector with which
        each was last found to have it."""

    def update(self, has_agent: Mapping[tuple[int, int], bool], present: set[int]) -> None:
        """Takes in the journal's news."""
        checked = self._checked | dict.fromkeys(has_agent, (None, b""))
        self._checked = {key: each for key, each in checked.items() if key[0] in present and has_agent.get(key, True)}

    def without_agent(self, jobs: Iterable[Observation]) -> list[Observation]:
        """Reading a job's mappings holds it up, so that is done only when its vector has changed, as at an exec."""
        found = []
        for job in jobs:
            cpu_ns = job.meter.totals.get("cpu")
            if (last := self._checked.get(job.key)) is None or last[0] == cpu_ns:
                continue
            with suppress(OSError):
                vector = Path(f"/proc/{job.pid}/auxv").read_bytes()
                maps = Path(f"/proc/{job.pid}/maps").read_bytes() if vector != last[1] else b""
                self._checked[job.key] = cpu_ns, vector
                # The stack comes last, so it shows that the job did not end in mid-reading.
                if b"[stack]" in maps and not any(name in maps for name in _AGENT_NAMES):
                    found.append(job)
        return found
