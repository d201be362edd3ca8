"""A stretch of a trace's events, in columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.model.columns import NONE, Column
from pex.model.events.kinds import EventKind


@dataclass
class Events:
    """In order of time. From `duration_ns` on, a column has NONE where an event has no such figure."""

    time_ns: Column
    """From the start of the collection. An operation is placed at its start, and an exit from a call at its end."""
    kind: Column
    stack: Column
    """The row in `Trace.stacks`, which gives the thread and the procedure."""
    duration_ns: Column
    """An operation without one had not ended when the job died or collection stopped."""
    bytes: Column
    address: Column
    object: Column
    """The index in `Trace.objects`."""
    value: Column

    def __len__(self) -> int:
        return len(self.kind)

    @classmethod
    def of(cls, count: int, **columns: Any) -> "Events":
        """A column may be given as one value for all. Those that are not given are NONE."""
        return cls(*(np.full(count, columns.get(name, NONE), np.int64) for name in COLUMNS))

    @classmethod
    def joined(cls, parts: Sequence["Events"]) -> "Events":
        if len(parts) <= 1:
            return parts[0] if parts else cls.of(0)
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in COLUMNS))

    def take(self, rows: NDArray[Any] | slice) -> "Events":
        return Events(*(getattr(self, name)[rows] for name in COLUMNS))

    def are(self, *kinds: EventKind) -> NDArray[np.bool_]:
        is_wanted = np.zeros(256, np.bool_)
        is_wanted[list(kinds)] = True
        return is_wanted[self.kind]


COLUMNS = tuple(member.name for member in fields(Events))
