"""What the summaries of events share: the flat report of a table whose locations are the procedures that requested."""

from dataclasses import replace

import numpy as np

from pex.analysis.events.selection import Selection
from pex.analysis.listing.listing import Listing
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import Query
from pex.analysis.stacks.figures import shown_owner
from pex.analysis.stacks.flat import flat_rows
from pex.analysis.stacks.selection import StackSelection
from pex.model.columns import NONE, Column, Figures
from pex.model.metrics import Unit
from pex.model.stacks import StackTable


def summary(what: str, events: Selection, query: Query, table: StackTable) -> tuple[Listing, Figures]:
    """A listing that so far only names its rows, and their sums. The labels `address` and `object` keep rows apart."""
    collection, codes, every = events.collection, events.codes, np.ones(len(events.codes.of_symbol), bool)
    is_of_job = "address" in table.labels and query.owner != "thread"  # Each job has its own addresses.
    owners, symbol = Owners.of(collection, replace(query, by=("job",)) if is_of_job else query), np.arange(len(every))
    stacks = StackSelection(
        collection, query, codes.level, codes, owners, table, StackTable(), [], symbol, every, every
    )
    rows, fields = flat_rows(stacks, by_labels=True), Fields()
    if (objects := rows.totals.labels.get("object")) is not None:
        fields["object"] = Field(objects, lookup=[*events.trace.objects, None])
    if (address := rows.totals.labels.get("address")) is not None:
        fields["address"] = Field(address, known=address != NONE, is_address=True)
    subjects = (*["object"] * bool(query.target), *filter(None, [query.level]))
    is_apart = subjects and (query.owner or len(np.unique(rows.owner)) > 1)
    return Listing(
        title=f"{what} by {' and '.join(filter(None, (query.target, query.level, query.owner)))}",
        noun="row" if len(subjects) > 1 else str(query.target or query.level or query.owner),
        fields=fields | stacks.names(rows),
        default_sort="procedure",
        subjects=subjects or (str(query.owner),),
        shown=shown_owner(owners) if is_apart else [],
    ), rows.totals.own


def summed(values: Column, unit: Unit = Unit.COUNT) -> Field:
    return Field(values, unit, np.ones(len(values), bool), total=int(values.sum()))
