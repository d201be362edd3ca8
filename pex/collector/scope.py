"""Which processes a session takes, apart from the descendants of those it has."""

from contextlib import suppress
from enum import Enum, auto

import psutil

from pex.collector.accounting import Stat
from pex.collector.naming import job_names, user_name
from pex.collector.session import Session
from pex.model.patterns import ANY


class Pick(Enum):
    PASS = auto()
    OBSERVE = auto()
    ENTER = auto()


class Scope:
    def __init__(self, session: Session) -> None:
        request = session.plan.request
        self.has_command = bool(request.command)
        self.named = {(pid, born) for pid, born in request.processes}
        self._patterns = () if self.has_command else session.definition.jobs
        self._takes_all = not (self.has_command or self.named or self._patterns)

    @property
    def goes_by_name(self) -> bool:
        """Then a process that was passed over may yet exec a program that is wanted."""
        return bool(self._patterns)

    @property
    def waits_for_more(self) -> bool:
        """Whether the session goes on when all its jobs have ended."""
        return self._takes_all or self.goes_by_name

    def pick(self, pid: int, stat: Stat) -> Pick:
        """The agent enters only what was asked for by pid or by name."""
        if (pid, stat.born) in self.named:
            return Pick.ENTER
        if stat.is_kernel_thread or stat.is_zombie:
            return Pick.PASS
        if self._takes_all:
            return Pick.OBSERVE
        with suppress(psutil.Error):
            if self._patterns:
                process = psutil.Process(pid)
                user, names = user_name(process.uids().real), job_names(stat.name, process.cmdline())
                if fitting := [pattern for pattern in self._patterns if pattern.matches(pid, user, names)]:
                    is_named = any(pattern.name != ANY or pattern.pid != ANY for pattern in fitting)
                    return Pick.ENTER if is_named else Pick.OBSERVE
        return Pick.PASS
