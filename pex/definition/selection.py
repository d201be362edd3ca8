"""The patterns with which a definition selects jobs and code."""

from collections.abc import Iterable
from dataclasses import dataclass

from pex.model.patterns import ANY, matches


@dataclass(frozen=True)
class JobPattern:
    pid: str = ANY
    """Without leading zeros."""
    user: str = ANY
    name: str = ANY

    def matches(self, pid: int, user: str, names: Iterable[str]) -> bool:
        """`names` are all that the job goes by: its process name, and the script or module that it runs."""
        return (
            matches(self.pid, str(pid))
            and matches(self.user, user)
            and (self.name == ANY or any(matches(self.name, name) for name in names))
        )


@dataclass(frozen=True)
class ProgramPattern:
    program: str = ANY
    """May begin with a directory, as in MYLIB/MYPGM."""
    module: str = ANY
    procedure: str = ANY
    pane: int | None = None
    """How many bytes of code share one counter in a program profile. None leaves it to the collector."""
