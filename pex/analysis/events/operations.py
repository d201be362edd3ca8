"""The summaries of operations that take time: file I/O, network traffic, locks and commits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from pex.analysis.events.event_fields import FILE_KINDS, LOCK_KINDS, NETWORK_KINDS
from pex.analysis.events.selection import Selection, asked_kinds, untraced
from pex.analysis.events.summary import summary, summed
from pex.analysis.events.tally import tally
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.columns import NONE, Figures
from pex.model.errors import PexError
from pex.model.events.kinds import EventKind
from pex.model.metrics import LONGEST, Unit
from pex.model.stacks import StackTable

_BYTES = {
    EventKind.READ: ("read_bytes", "read"),
    EventKind.WRITE: ("write_bytes", "written"),
    EventKind.SEND: ("sent_bytes", "sent"),
    EventKind.RECEIVE: ("received_bytes", "received"),
}


@dataclass(frozen=True)
class Operations:
    title: str
    target: str
    """The word of --by for the objects of these operations."""
    kinds: tuple[EventKind, ...]
    time: str = "time"

    def asked(self, query: Query) -> Sequence[EventKind]:
        asked = asked_kinds(query)
        if foreign := [kind.name.lower() for kind in asked if kind not in self.kinds]:
            own = ", ".join(kind.name.lower() for kind in self.kinds)
            raise PexError(f"--event {foreign[0]} is no part of the {query.type} report. Choose from {own}.")
        return asked or self.kinds

    def listing(self, collection: Collection, query: Query) -> Listing:
        query = query if query.by else replace(query, by=(self.target,))
        selection = Selection.of(collection, query)
        table, first = tally(selection, self.asked(query), by_address=False), dict[str, int]()
        alike = [first.setdefault(text, number) for number, text in enumerate(selection.trace.objects)]
        table.labels["object"] = np.array([*alike, NONE])[table["object"]]
        listing, _ = self.grouped(selection, query, table)
        if query.brief:
            listing.companion, _ = self.grouped(selection, replace(query, by=("procedure",)), table)
        return listing

    def grouped(self, selection: Selection, query: Query, table: StackTable) -> tuple[Listing, Figures]:
        """The listing of a tally, and its rows' sums."""
        named = ("address", "object") if query.target == "lock" else ("object",) if query.target else ()
        metrics = dict(table.metrics)
        for kind, figure in product(self.kinds, ("count", "bytes")):
            metrics[f"{kind.name} {figure}"] = table[figure] * (table["kind"] == kind)
        labels = {name: table[name] for name in named}
        rows, sums = summary(self.title, selection, query, replace(table, metrics=metrics, labels=labels))
        has_ended = sums["count"] > sums["unfinished"]
        fields: Fields = {
            "duration_us": replace(summed(sums["duration"], Unit.NANOSECONDS), known=has_ended),
            LONGEST.column: Field(sums[LONGEST.name], LONGEST.unit, has_ended),
        }
        shown = [
            TableColumn("duration_us", self.time),
            TableColumn("longest_us", "longest", Priority.MEDIUM),
        ]
        meanings, unmeasured = {"duration_us": "waited" if self.time == "waited" else "in these operations"}, {}
        for kind in self.kinds:
            name = f"{kind.name.lower()}s"
            columns = [(name, name, "count", Unit.COUNT)]
            columns += [(*_BYTES[kind], "bytes", Unit.BYTES)] if kind in _BYTES else []
            for column, heading, figure, unit in columns:
                fields[column], meanings[column] = summed(sums[f"{kind.name} {figure}"], unit), heading
                shown.append(TableColumn(column, heading, Priority.HIGH, hide_if_empty=True))
                if kind not in selection.trace.kinds or kind not in (asked_kinds(query) or self.kinds):
                    fields[column] = Field.absent(len(rows), unit)
                    unmeasured[column] = f"{name} were not traced, or --event leaves them out"
        fields |= {"errors": summed(sums["errors"]), "unfinished": summed(sums["unfinished"])}
        shown += [TableColumn("errors", "errors", Priority.HIGH, hide_if_empty=True), *rows.shown]
        is_stuck = fields["unfinished"].values > 0
        lost = ["These figures are of the events that were kept, so they may be too low."]
        return replace(
            rows,
            fields={**rows.fields, **fields},
            default_sort="duration_us",
            shown=shown,
            additive=tuple(name for name in fields if name != "longest_us"),
            urgent=is_stuck,
            warnings=selection.warnings + untraced(selection.trace, query) + lost * bool(selection.collection.lost),
            notes=["(unfinished): an operation never ended. It is counted, and its time is not."]
            * bool(is_stuck.any()),
            if_empty="No such event was found.",
            unmeasured=unmeasured,
            meanings=meanings,
            object_title=self.target,
        ), sums


IO = Operations("File I/O", "file", FILE_KINDS)
TRAFFIC = Operations("Traffic", "peer", NETWORK_KINDS)
LOCKS = Operations("Time waited", "lock", LOCK_KINDS, "waited")
COMMITS = Operations("Commits", "database", (EventKind.COMMIT,))
