"""The summaries of operations that take time: file I/O, network traffic, locks and commits."""

from dataclasses import dataclass, replace

import numpy as np

from pex.analysis.events.event_fields import FILE_KINDS, LOCK_KINDS, NETWORK_KINDS
from pex.analysis.events.grouping import Grouping, title
from pex.analysis.events.selection import Selection, asked_kinds, untraced
from pex.analysis.events.tally import Tally, tally
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.errors import PexError
from pex.model.events.kinds import EventKind
from pex.model.metrics import Unit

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

    def listing(self, collection: Collection, query: Query) -> Listing:
        query = query if query.by else replace(query, by=(self.target,))
        selection, asked = Selection.of(collection, query), asked_kinds(query)
        if foreign := [kind.name.lower() for kind in asked if kind not in self.kinds]:
            own = ", ".join(kind.name.lower() for kind in self.kinds)
            raise PexError(f"--event {foreign[0]} is no part of the {query.type} report. Choose from {own}.")
        sums = tally(selection, asked or self.kinds, by_address=query.target == "lock")
        listing = self._grouped(selection, query, sums)
        if query.brief:
            listing.companion = self._grouped(selection, replace(query, by=("procedure",)), sums)
        return listing

    def _grouped(self, selection: Selection, query: Query, sums: Tally) -> Listing:
        named = ("object", "address") if query.target == "lock" else ("object",) if query.target else ()
        rows = Grouping.of(selection, query, sums["stack"], {name: sums[name] for name in named})
        longest = np.full(rows.count, NONE)
        np.maximum.at(longest, rows.row, sums["longest"])
        fields: Fields = {
            "duration_us": replace(rows.sum(sums["duration"], Unit.NANOSECONDS), known=longest != NONE),
            "longest_us": Field(np.maximum(longest, 0), Unit.NANOSECONDS, longest != NONE),
        }
        shown = [
            TableColumn("duration_us", self.time, Priority.ALWAYS),
            TableColumn("longest_us", "longest", Priority.MEDIUM),
        ]
        meanings, unmeasured = {"duration_us": "waited" if self.time == "waited" else "in these operations"}, {}
        for kind in self.kinds:
            name, is_own = f"{kind.name.lower()}s", sums["kind"] == kind
            columns = [(name, name, "count", Unit.COUNT)]
            columns += [(*_BYTES[kind], "bytes", Unit.BYTES)] if kind in _BYTES else []
            for column, heading, figure, unit in columns:
                fields[column], meanings[column] = rows.sum(sums[figure] * is_own, unit), heading
                shown.append(TableColumn(column, heading, Priority.HIGH, hide_if_empty=True))
                if kind not in selection.trace.kinds or kind not in (asked_kinds(query) or self.kinds):
                    fields[column] = Field.absent(rows.count, unit)
                    unmeasured[column] = f"{name} were not traced, or --event leaves them out"
        fields |= {"errors": rows.sum(sums["errors"]), "unfinished": rows.sum(sums["unfinished"])}
        shown += [TableColumn("errors", "errors", Priority.HIGH, hide_if_empty=True), *rows.shown]
        is_stuck = fields["unfinished"].values > 0
        lost = ["These figures are of the events that were kept, so they may be too low."]
        return Listing(
            title=title(self.title, query),
            noun="row" if len(rows.subjects) > 1 else query.target or rows.subjects[0],
            fields={**rows.fields, **fields},
            default_sort="duration_us",
            subjects=rows.subjects,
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
        )


IO = Operations("File I/O", "file", FILE_KINDS)
TRAFFIC = Operations("Traffic", "peer", NETWORK_KINDS)
LOCKS = Operations("Time waited", "lock", LOCK_KINDS, "waited")
COMMITS = Operations("Commits", "database", (EventKind.COMMIT,))
