"""A stretch of a trace's events, in columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pex.model.columns import NONE, Column, Mask
from pex.model.events.kinds import EventKind


@dataclass
class EventColumns:
    """What events have both in a collection and on their way there. A subclass adds their times."""

    kind: Column
    stack: Column
    """The row in `Trace.stacks`, which gives the thread and the procedure."""
    bytes: Column
    """From here on, a column has NONE where an event has no such figure."""
    address: Column
    object: Column
    """The index in `Trace.objects`."""
    value: Column

    def __len__(self) -> int:
        return len(self.kind)

    @classmethod
    def of(cls, count: int, **columns: Any) -> Self:
        """A column may be given as one value for all. Those that are not given are NONE, or false."""
        blanks: dict[str, Any] = {each.name: np.False_ if each.type is Mask else np.int64(NONE) for each in fields(cls)}
        return cls(*(np.full(count, columns.get(name, blank), blank.dtype) for name, blank in blanks.items()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) <= 1:
            return parts[0] if parts else cls.of(0)
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def are(self, *kinds: EventKind) -> Mask:
        is_wanted = np.zeros(256, np.bool_)
        is_wanted[list(kinds)] = True
        return is_wanted[self.kind]


@dataclass
class Events(EventColumns):
    """In order of time."""

    time_ns: Column
    """From the start of the collection. An operation is placed at its start, and an exit from a call at its end."""
    duration_ns: Column
    """An operation with NONE had not ended when the job died or collection stopped."""
