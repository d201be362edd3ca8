"""Which processes a session takes, apart from the descendants of those it has."""

from enum import Enum, auto
from typing import TYPE_CHECKING

from pex.model.patterns import ANY
from pex.process.launcher import is_launcher
from pex.process.names import user_name
from pex.process.procfs import Stat, uids_of
from pex.session.job_names import is_pex_command, job_names
from pex.session.session import Session

if TYPE_CHECKING:
    from pex.definition.selection import JobPattern  # Listing sessions need not wait for pydantic.


class Pick(Enum):
    PASS = auto()
    OBSERVE = auto()
    ENTER = auto()
    LEAVE_OUT = auto()
    """The process is one of pex's own, and is not taken as a descendant either."""


class Scope:
    def __init__(self, session: Session) -> None:
        request = session.plan.request
        self.has_command = bool(request.command)
        self.named = {(pid, born) for pid, born in request.processes}
        self._patterns = () if self.has_command else session.definition.jobs
        self._takes_all = not (self.has_command or self.named or self._patterns)

    @property
    def goes_by_name(self) -> bool:
        """Whether there are `job` patterns, so that an ignored process may yet exec a program that is wanted."""
        return bool(self._patterns)

    @property
    def chooses_by_name(self) -> bool:
        """Whether a pattern names a job, so that one that is to be entered can start at any time."""
        return any(map(_names_a_job, self._patterns))

    @property
    def waits_for_more(self) -> bool:
        """Whether the session goes on when all its jobs have ended."""
        return self._takes_all or self.goes_by_name

    def leaves_out(self, pid: int, born: int, arguments: list[str], process_name: str = "") -> bool:
        """pex's own commands are taken only under a session's command, or by pid."""
        return not self.has_command and (pid, born) not in self.named and is_pex_command(process_name, arguments)

    def pick(self, pid: int, stat: Stat, arguments: list[str]) -> Pick:
        """The agent enters only what was asked for by pid or by name."""
        if (pid, stat.born) in self.named:
            return Pick.ENTER
        is_starting_pex = not self.has_command and is_launcher(pid, stat.name)
        if is_starting_pex or self.leaves_out(pid, stat.born, arguments, stat.name):
            return Pick.LEAVE_OUT
        if stat.is_kernel_thread or stat.is_zombie:
            return Pick.PASS
        if self._takes_all:
            return Pick.OBSERVE
        if self._patterns and (uids := uids_of(pid)):
            user, names = user_name(uids[0]), job_names(stat.name, arguments)
            if fitting := [pattern for pattern in self._patterns if pattern.matches(pid, user, names)]:
                return Pick.ENTER if any(map(_names_a_job, fitting)) else Pick.OBSERVE
        return Pick.PASS


def _names_a_job(pattern: "JobPattern") -> bool:
    return pattern.name != ANY or pattern.pid != ANY
