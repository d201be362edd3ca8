"""A session on this very process, for one block of its code. It has no runner."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from pex.abi.attach import AttachOutcome
from pex.abi.session import SessionState
from pex.collectors.table import collectors_of
from pex.definition.model import Definition
from pex.library import Library
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.process.agent import agent_library
from pex.process.procfs import read_stat
from pex.runner import lifecycle
from pex.session.monitor import ProcessMonitor
from pex.session.session import Request


class Block:
    """If the process dies inside the block, the session stays in the library, and `pex stop` makes its collection."""

    def __init__(self, library: Library, name: str | None, definition: Definition, request: Request) -> None:
        if definition.jobs:
            raise PexError(f"{definition.name} selects jobs, but pex.collect takes this process. Leave out `job`.")
        self.pid = os.getpid()
        stat = read_stat(self.pid)
        if stat is None:
            raise PexError("/proc is not mounted, and pex needs it.")
        self._is_kept = bool(name or request.output)
        request = replace(request, processes=[(self.pid, stat.born)])
        self._session = lifecycle.create(library, name or library.fresh_name(definition.name), definition, request)
        self._monitor, collectors = ProcessMonitor(self._session), collectors_of(self._session)
        with self._session.locked(), lifecycle.removed_on_failure(self._session), ExitStack() as threads:
            self._monitor.ignore_all_but(self.pid)
            for collector in collectors:
                collector.start()
                threads.callback(collector.stop)
            lifecycle.change_state(self._session, self._monitor, SessionState.COLLECTING)
            self._threads = threads.pop_all()
        for collector in collectors:
            if collector.notice:
                print(f"pex: {collector.notice}", file=sys.stderr)
        # Straight into C: a Python function of ours would be counted.
        self.begin: Callable[[], int] = partial(
            agent_library().pex_begin_block, os.fsencode(self._session.own_site.path)
        )
        self.end: Callable[[], None] = agent_library().pex_end_block
        this_job = [replace(each, awaits_agent=False) for each in self._monitor.running]  # `begin` brings the agent in.
        for collector in collectors:  # What they see of pex itself is left out afterwards.
            collector.follow(this_job)
        if not definition.enters_jobs:
            self.begin, self.end = lambda: AttachOutcome.ATTACH_DONE, lambda: None

    def refusal(self, outcome: int) -> PexError:
        with self._threads:
            lifecycle.discard(self._session)
        if outcome == AttachOutcome.ATTACH_BUSY:
            return PexError("This process is already in a session, and can be in one at a time.")
        return PexError(f"The agent cannot open {self._session.own_site.path}.")

    def finish(self) -> tuple[Collection, str | None]:
        """The collection, and where it was saved."""
        session = self._session
        output = session.destination if self._is_kept else None
        with session.locked(), self._threads:
            collection = lifecycle.finish(session, self._monitor.load(), output, replace=session.plan.request.replace)
            session.remove()
        return collection, str(output) if output else None
