"""A session on this very process, for one block of its code. It has no runner."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from pex.abi.session import AttachOutcome, SessionState
from pex.collectors.events.kernel_reader import KernelEventReader
from pex.collectors.samples.sampler import Sampler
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
        if definition.system_calls:
            raise PexError(
                f"{definition.name} counts system calls, which pex.collect cannot tell from its own. Leave out `svc`, "
                "or use `pex run`."
            )
        self.pid = os.getpid()
        stat = read_stat(self.pid)
        if stat is None:
            raise PexError("/proc is not mounted, and pex needs it.")
        self._is_kept = bool(name or request.output)
        request = replace(request, processes=[(self.pid, stat.born)])
        self._session = lifecycle.create(library, name or library.fresh_name(definition.name), definition, request)
        self._monitor = ProcessMonitor(self._session)
        with self._session.locked(), lifecycle.removed_on_failure(self._session), ExitStack() as threads:
            self._monitor.pass_over_all_but(self.pid)
            if sampler := Sampler(self._session) if self._session.is_sampled else None:
                threads.callback(sampler.end)
            if kernel_reader := KernelEventReader(self._session) if definition.type == "*TRACE" else None:
                threads.callback(kernel_reader.end)
            lifecycle.change_state(self._session, self._monitor, SessionState.COLLECTING)
            self._threads = threads.pop_all()
        if kernel_reader:
            if kernel_reader.notice:
                print(f"pex: {kernel_reader.notice}", file=sys.stderr)
            kernel_reader.follow(self.pid)
        # Straight into C: a Python function of ours would be counted.
        self.begin: Callable[[], int] = partial(
            agent_library().pex_begin_block, os.fsencode(self._session.own_site.path)
        )
        self.end: Callable[[], None] = agent_library().pex_end_block
        if sampler:  # What it sees of pex itself is left out afterwards.
            sampler.follow(self.pid, stat.born, is_new=False)
        if not definition.uses_hooks:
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
