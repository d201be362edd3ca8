"""The summary of locks: each with its name, who waited for it, and who held it meanwhile."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pex.analysis.events.holders import open_waits
from pex.analysis.events.operations import LOCKS
from pex.analysis.events.selection import Selection
from pex.analysis.events.tally import tally
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.events.kinds import EventKind
from pex.model.events.trace import ObjectDetail
from pex.model.forest import nearest
from pex.model.metrics import Unit
from pex.model.numbering import Numbering
from pex.model.stacks import StackTable
from pex.runtimes.languages import ENGINE_LOCKS, language_of

_FUTEX, _CONDITION = "futex", "condition"


class _Lock(NamedTuple):
    """What a row is about. Places where threads idle go by their names alone, as a program may make them by the
    thousand."""

    job: int
    sort: str
    address: int
    name: str
    is_idle: bool


@dataclass
class _Facts:
    addresses: set[int] = field(default_factory=set)
    waited: Counter[int] = field(default_factory=Counter)
    """By the waiter's symbol."""
    held: Counter[int] = field(default_factory=Counter)
    """By the holder's."""


class _Entry(NamedTuple):
    job: int
    stack: int
    object: int
    address: int
    duration_ns: int


def locks_listing(collection: Collection, query: Query) -> Listing:
    query = query if query.by else replace(query, by=("lock",))
    selection = Selection.of(collection, query)
    selection = replace(selection, requester=selection.locker)
    locks = _Locks(selection)
    listing, sums = LOCKS.grouped(selection, query, locks.table)
    is_stuck = (sums["contended"] > 0) & (sums["unfinished"] > 0)
    fields: Fields = {"contended_us": Field(sums["contended"], Unit.NANOSECONDS, total=int(sums["contended"].sum()))}
    if query.target:
        fields |= locks.fields(listing.fields["object"].values, with_waiter=not query.level)
        listing.subjects = ("object", "procedure") if not query.level else listing.subjects
        figures, owners = listing.shown[:2], [each for each in listing.shown if each.name not in listing.additive][1:]
        listing.shown = [
            figures[0],
            *[TableColumn("contended_us", "contended", Priority.HIGH)] * bool(is_stuck.any()),
            replace(figures[1], priority=Priority.LOW),
            TableColumn("count", "times", Priority.MEDIUM),
            *(replace(each, priority=Priority.LOW) for each in listing.shown if each.name == "errors"),
            *owners,
            *(TableColumn(name, name) for name in listing.subjects),
            TableColumn("holder", "holder", Priority.HIGH, hide_if_empty=True),
            TableColumn("held_us", "held", Priority.MEDIUM, hide_if_empty=True),
        ]
        listing.notes += locks.notes(fields)
    else:
        listing.shown.insert(1, TableColumn("contended_us", "contended", Priority.HIGH))
    fields["count"] = Field(sums["count"], Unit.COUNT, total=int(sums["count"].sum()))
    return replace(
        listing,
        fields=listing.fields | fields,
        additive=(*listing.additive, "contended_us", "count"),
        default_order=np.lexsort((-sums["duration"], -sums["contended"])),
        urgent=is_stuck,
        summary=[(int(sums["contended"].sum()), Unit.NANOSECONDS, "of contention")],
        companion=locks_listing(collection, replace(query, by=("procedure",), brief=False)) if query.brief else None,
    )


class _Locks:
    def __init__(self, selection: Selection) -> None:
        self._selection, trace = selection, selection.trace
        symbols, stacks = selection.collection.symbols, trace.stacks
        self._job = np.array([*(each.job for each in selection.collection.threads), NONE])[stacks.thread]
        uses = [*(language_of(each.kind).futex_use(each) for each in symbols), None]
        telling = nearest(stacks.parent, np.array([use is not None for use in uses])[stacks.location])
        self._use = [uses[symbol] for symbol in np.where(telling == NONE, NONE, stacks.location[telling]).tolist()]
        kinds = np.unique([str(use) for use in self._use], return_inverse=True)[1]
        table = tally(selection, LOCKS.asked(selection.query), by_address=True, apart=kinds)
        every = np.ones(len(stacks), bool)
        anyone = replace(selection.codes, selected=np.ones_like(selection.codes.selected))
        holds = tally(
            replace(selection, codes=anyone, is_owned=every, is_under=every), [EventKind.HOLD], by_address=True
        )
        waits, held = list(self._entries(table)), list(self._entries(holds))
        self._names = {
            (each.job, each.address, trace.objects[each.object]): detail.name
            for each in waits
            if (detail := trace.details.get(each.object)) and detail.name
        }
        wakers = {(stacks.thread[each.stack], each.address) for each in held}
        self._taken_in_turn = {
            (each.job, each.address) for each in waits if (stacks.thread[each.stack], each.address) in wakers
        }
        self.all: list[_Lock] = []
        self._numbers, self._facts = Numbering(self.all), defaultdict[int, _Facts](_Facts)
        self._at = defaultdict[tuple[int, int], set[int]](set)
        number = np.array([self._add_wait(each) for each in waits], np.int64)
        for each in held:
            self._add_hold(each)
        so_far = self._add_open_waits(waits, table)
        is_idle = np.array([each.is_idle for each in self.all], bool)[number]
        metrics = {**table.metrics, "contended": (table["duration"] + so_far) * ~is_idle}
        labels = {
            **table.labels,
            "object": number,
            "address": np.array([each.address for each in self.all], np.int64)[number],
        }
        self.table = replace(table, metrics=metrics, labels=labels)

    def _entries(self, table: StackTable) -> Iterator[_Entry]:
        columns = (self._job[table["stack"]], *(table[name] for name in ("stack", "object", "address", "duration")))
        return map(_Entry, *(column.tolist() for column in columns))

    def _sort(self, entry: _Entry) -> str:
        return "" if entry.object == NONE else self._selection.trace.objects[entry.object]

    def _lock(self, entry: _Entry) -> _Lock:
        """A futex that no frame explains is taken for a lock if some thread both waits on it and wakes others."""
        sort, use = self._sort(entry), self._use[entry.stack]
        detail = self._selection.trace.details.get(entry.object, ObjectDetail())
        if sort in ENGINE_LOCKS:
            return _Lock(entry.job, sort, NONE, sort, False)
        name = detail.name or self._names.get((entry.job, entry.address, sort), "")
        is_idle = detail.is_idle or sort == _CONDITION
        if sort == _FUTEX:
            is_idle = use == "idle" or (use is None and (entry.job, entry.address) not in self._taken_in_turn)
        if is_idle or (sort == _FUTEX and use == "parked"):
            return _Lock(entry.job, sort, NONE, name or self._used_in(self._selection.requester[entry.stack]), is_idle)
        return _Lock(entry.job, sort, entry.address, name, False)

    def _used_in(self, symbol: int) -> str:
        return "" if symbol == NONE else f"used in {self._short_name(symbol)}"

    def _short_name(self, number: int) -> str:
        symbol = self._selection.collection.symbols[number]
        return language_of(symbol.kind).short_name(symbol.procedure)

    def _add_wait(self, entry: _Entry) -> int:
        lock = self._lock(entry)
        number = self._numbers(lock)
        self._facts[number].addresses.add(entry.address)
        self._facts[number].waited[self._selection.requester.item(entry.stack)] += entry.duration_ns
        if not lock.is_idle or (lock.sort == _FUTEX and self._use[entry.stack] is None):
            self._at[entry.job, NONE if lock.sort in ENGINE_LOCKS else entry.address].add(number)
        return number

    def _add_hold(self, entry: _Entry) -> None:
        """Several rows have one address if it is a parked thread's. They share the hold as they did the waiting."""
        numbers = self._at[entry.job, NONE if self._sort(entry) in ENGINE_LOCKS else entry.address]
        if detail := self._selection.trace.details.get(entry.object):
            numbers = {each for each in numbers if not detail.name or self.all[each].name == detail.name}
        if entry.duration_ns and not (self._sort(entry) == _FUTEX and self._use[entry.stack] == "idle"):
            waited = {number: self._facts[number].waited.total() + 1 for number in numbers}
            for number, share in waited.items():
                held = entry.duration_ns * share // sum(waited.values())
                self._facts[number].held[self._selection.requester.item(entry.stack)] += held

    def _add_open_waits(self, waits: list[_Entry], table: StackTable) -> Column:
        """Returns for each row of the table how long its unfinished waits had lasted."""
        selection, so_far = self._selection, np.zeros(len(table), np.int64)
        thread = selection.trace.stacks.thread
        rows = {
            (thread[waits[row].stack], waits[row].object, waits[row].address): row
            for row in np.flatnonzero(table["unfinished"]).tolist()
        }
        holds = {}
        for wait in open_waits(selection.collection, selection.trace) if rows else ():
            if (row := rows.get((thread[wait.stack], wait.object, wait.address))) is not None:
                so_far[row] += wait.so_far_ns
                number = self._numbers(self._lock(waits[row]))
                self._facts[number].waited[selection.requester.item(wait.stack)] += wait.so_far_ns
                if wait.holder != NONE:
                    holds[number, wait.address] = wait
        for (number, _), wait in holds.items():
            self._facts[number].held[selection.requester.item(wait.holder)] += wait.held_ns
        return so_far

    def fields(self, number: Column, *, with_waiter: bool) -> Fields:
        """The columns of the rows of these locks."""
        codes, facts = self._selection.codes, [self._facts[each] for each in range(len(self.all))]
        waiter = np.array([each.waited.most_common(1)[0][0] for each in facts], np.int64)
        holder, held = (
            np.array([(each.held.most_common(1) or [(NONE, 0)])[0] for each in facts], np.int64).reshape(-1, 2).T
        )
        names = [lock.name or self._used_in(symbol) or None for lock, symbol in zip(self.all, waiter, strict=True)]
        address = np.array([min(each.addresses) if len(each.addresses) == 1 else NONE for each in facts], np.int64)
        of_holder = [None if each == NONE else self._selection.collection.symbols[each] for each in holder.tolist()]
        is_held = np.array([bool(each.held) for each in facts], bool)
        return {
            "object": Field(number, lookup=[each.sort or None for each in self.all]),
            "address": Field(address[number], known=address[number] != NONE, is_address=True),
            "lock": Field(number, lookup=names),
            "idle": Field(number, lookup=[each.is_idle for each in self.all]),
            "holder": Field(number, lookup=[each and each.procedure for each in of_holder]),
            "holder_file": Field(number, lookup=[each and each.file for each in of_holder]),
            "holder_line": Field(number, lookup=[each and each.line for each in of_holder]),
            "held_us": Field(held[number], Unit.NANOSECONDS, is_held[number], total=int(held.sum())),
            **(codes.fields(codes.of_symbol[waiter[number]]) if with_waiter else {}),
        }

    def notes(self, fields: Fields) -> list[str]:
        notes = ["The procedure is the one that waited longest."] * (not self._selection.query.level)
        notes += ["The holder held the lock longest while others waited."] * bool(np.any(fields["held_us"].known))
        notes += ["(idle): a wait for work or news, and not for a turn."] * any(each.is_idle for each in self.all)
        return [" ".join(notes)] if notes and self.all else []
