"""A trace's events as plain objects, read straight from its collection."""

from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

from pex.model.columns import NONE
from pex.model.events.kinds import EventKind
from pex.records.reader import read_collection

PROGRAMS = Path(__file__).with_name("programs")


class Traced:
    def __init__(self, path, process=None):
        self.path, self.process = Path(path), process
        self.collection = read_collection(self.path)
        self.trace = self.collection.trace

    def stack(self, row):
        stacks = self.trace.stacks
        return [self.collection.symbols[stacks.location[each]].procedure for each in stacks.path(row)]

    @cached_property
    def events(self):
        stacks, threads = self.trace.stacks, self.collection.threads
        named, events = {}, []
        for batch in self.trace.batches():
            columns = vars(batch)
            for cells in zip(*(column.tolist() for column in columns.values()), strict=True):
                event = SimpleNamespace(**{n: None if c == NONE else c for n, c in zip(columns, cells, strict=True)})
                row = event.stack
                thread = None if stacks.thread[row] == NONE else threads[stacks.thread[row]]
                event.event = EventKind(event.kind).name.lower()
                event.stack = named[row] if row in named else named.setdefault(row, self.stack(row))
                event.procedure, event.height = event.stack[-1] if event.stack else None, stacks["height"][row]
                event.pid, event.tid = (self.collection.jobs[thread.job].pid, thread.tid) if thread else (None, None)
                event.object = None if event.object is None else self.trace.objects[event.object]
                events.append(event)
        return events

    def of(self, *kinds, **fields):
        """The events of these kinds, or of any, that have these fields."""
        return [
            event
            for event in self.events
            if (not kinds or event.event in kinds) and all(getattr(event, n) == v for n, v in fields.items())
        ]

    @property
    def last_stacks(self):
        return [self.stack(row) for row in self.trace.stacks["is_last"].nonzero()[0]]
