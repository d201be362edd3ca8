"""What a *TRACE collection adds: events in order of time, each with its call stack."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pex.model.columns import NONE
from pex.model.errors import PexError
from pex.model.events.batch import Events
from pex.model.events.kinds import EventKind
from pex.model.events.packs import Pack, unpacked
from pex.model.progress import tracked
from pex.model.stacks import StackTable

_PACKS_IN_BATCH = 48


@dataclass(frozen=True)
class ObjectDetail:
    """What else is known of a lock or a socket."""

    name: str = ""
    """A lock's symbol, or where it was made."""
    is_idle: bool = False
    """Whether the wait is one for work or news, as on a condition, and not for a turn."""
    local_port: int = 0


@dataclass
class Trace:
    """`Collection.lost` is the sum of the LOST events. The collection's call statistics and samples are of the whole
    session, whatever events it had room for."""

    kinds: list[EventKind]
    """The kinds of event that were asked for."""
    wraps: bool
    stacks: StackTable = field(default_factory=StackTable)
    """With `EVENT_LABELS` and no metrics. Every event names its own stack, so none depends on an earlier one.

    The location is NONE for a stack that is empty or not known, and the thread for lost events of no known thread."""
    objects: list[str] = field(default_factory=list)
    """Paths, peers and the like."""
    packs: list[Pack] = field(default_factory=list)
    details: dict[int, ObjectDetail] = field(default_factory=dict)
    """By the index in `objects`, where the same text comes once for each detail."""
    current_lines: dict[int, int] = field(default_factory=dict)
    """By stack: the line at which its top frame was, for the frames of an operation that never ended."""

    @property
    def event_count(self) -> int:
        return sum(map(len, self.packs))

    def batches(self, *kinds: EventKind) -> Iterator[Events]:
        """All events or those of some kinds, in order, a few MB at a time."""
        for start in tracked(range(0, len(self.packs), _PACKS_IN_BATCH), "Reading events"):
            if len(events := self._unpacked(self.packs[start : start + _PACKS_IN_BATCH], kinds)):
                yield events

    def batches_from_end(self, *kinds: EventKind) -> Iterator[Events]:
        """The same, with the last batch first."""
        for stop in tracked(range(len(self.packs), 0, -_PACKS_IN_BATCH), "Reading events"):
            if len(events := self._unpacked(self.packs[max(0, stop - _PACKS_IN_BATCH) : stop], kinds)):
                yield events

    def between(self, since_ns: int, until_ns: int) -> "Trace":
        """With only the packs that may have events of that time."""
        start = max(0, bisect_left(self.packs, since_ns, key=lambda pack: pack.time_ns) - 1)
        stop = bisect_right(self.packs, until_ns, key=lambda pack: pack.time_ns)
        return replace(self, packs=self.packs[start:stop])

    def counts(self) -> dict[EventKind, int]:
        """How many events it holds of each kind that it has."""
        totals = np.array([pack.counts for pack in self.packs]).reshape(-1, 256).sum(axis=0)
        return {kind: int(totals[kind]) for kind in EventKind if totals[kind]}

    def _unpacked(self, packs: Sequence[Pack], kinds: Sequence[EventKind]) -> Events:
        """Events are checked here, and not as the file is read, so that a report can begin at once."""
        is_wanted = np.zeros(256, np.bool_)
        is_wanted[list(kinds or EventKind)] = True
        present = np.array([pack.counts for pack in packs]).reshape(-1, 256) > 0
        try:
            events = unpacked([packs[each] for each in np.flatnonzero((present & is_wanted).any(axis=1)).tolist()])
        except ValueError:
            raise _not_valid() from None
        if (present & ~is_wanted).any():
            events = events.take(np.flatnonzero(is_wanted[events.kind]))
        if len(events) and (
            not 0 <= events.stack.min() <= events.stack.max() < len(self.stacks)
            or not NONE <= events.object.min() <= events.object.max() < len(self.objects)
        ):
            raise _not_valid()
        return events


def _not_valid() -> PexError:
    return PexError("The collection's events are not valid. If a newer pex wrote it, upgrade; otherwise collect again.")
