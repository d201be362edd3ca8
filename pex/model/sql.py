"""The executions of SQL statements."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pex.model.columns import NONE

OTHER_STATEMENTS = "(other statements)"
"""Stands for the statements that there was no room to name."""


@dataclass(frozen=True)
class Executions:
    """Those of one statement, by one caller, in requests of one name, on one thread."""

    statement: str
    """With `?` for each literal and parameter."""
    request: int
    """An index in `Collection.symbols`, or NONE."""
    caller: int
    """The same for the program's own procedure that ran it."""
    thread: int
    """The index in `Collection.threads`, or NONE."""
    calls: int
    unfinished: int = 0
    """The calls that had not returned when collection ended. They have no time."""
    elapsed_ns: int = 0
    longest_ns: int = 0
    most_in_request: int = 0
    """The most calls in any single request."""

    def plus(self, other: "Executions") -> "Executions":
        return replace(
            self,
            request=other.request if other.most_in_request > self.most_in_request else self.request,
            calls=self.calls + other.calls,
            unfinished=self.unfinished + other.unfinished,
            elapsed_ns=self.elapsed_ns + other.elapsed_ns,
            longest_ns=max(self.longest_ns, other.longest_ns),
            most_in_request=max(self.most_in_request, other.most_in_request),
        )


def renumbered(rows: Iterable[Executions], symbol: Sequence[int], thread: Sequence[int]) -> list[Executions]:
    """The arguments give the new number of each symbol, and of each thread with that of NONE at the end."""
    new = [*symbol, NONE]
    return [replace(row, request=new[row.request], caller=new[row.caller], thread=thread[row.thread]) for row in rows]


def added_up(rows: Iterable[Executions]) -> list[Executions]:
    """One row for each statement, request, caller and thread."""
    sums: dict[object, Executions] = {}
    for row in rows:
        key = row.statement, row.request, row.caller, row.thread
        sums[key] = sums[key].plus(row) if key in sums else row
    return list(sums.values())
