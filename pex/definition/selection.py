"""The patterns with which a definition selects jobs and code."""

import os.path
from collections.abc import Iterable
from dataclasses import dataclass

from pex.model.patterns import ANY, matches
from pex.model.symbol import Symbol


@dataclass(frozen=True)
class JobPattern:
    pid: str = ANY
    """The process id, without leading zeros."""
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
    """The program's name, which may begin with a directory, as in MYLIB/MYPGM."""
    module: str = ANY
    procedure: str = ANY
    pane: int | None = None
    """How many bytes of code share one counter in a program profile. None leaves it to the collector."""

    @property
    def file_and_name(self) -> tuple[str, str]:
        """Patterns for a file's path and a program's name. In DIRECTORY/PROGRAM, the directory is any on that path."""
        directory, _, name = self.program.rpartition("/")
        return ANY if directory in ("", ANY) else f"{directory}/*" if directory[0] == "/" else f"*/{directory}/*", name

    def matches(self, symbol: Symbol, image_path: str | None) -> bool:
        """The same rule as in `agent/core/selection.c`. `image_path` is native code's executable or library."""
        file, name = self.file_and_name
        return (
            matches(file, image_path or symbol.file or "")
            and _matches_file_name(name, symbol.program)
            and (
                matches(self.module, symbol.module)
                or _matches_file_name(self.module, os.path.basename(symbol.file or ""))
            )
            and any(matches(self.procedure, each) for each in (symbol.procedure, symbol.procedure.partition("(")[0]))
        )


def _matches_file_name(pattern: str, name: str) -> bool:
    """`payroll` also stands for payroll.py, and `libpay` for libpay.so.1."""
    return any(matches(pattern, name[:end]) for end in range(1, len(name) + 1) if name[end : end + 1] in ".")
