"""The rows of a summary: one for each job or thread, piece of code and object that --by keeps apart."""

from dataclasses import dataclass, replace

import numpy as np

from pex.analysis.events.selection import Selection
from pex.analysis.events.sorting import mixed
from pex.analysis.listing.code import NO_CODE
from pex.analysis.listing.listing import TableColumn
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import Query
from pex.analysis.stacks import figures
from pex.model.columns import NONE, Column, sum_by
from pex.model.metrics import Unit


@dataclass(frozen=True)
class Grouping:
    row: Column
    """The row of each entry that was grouped."""
    count: int
    fields: Fields
    subjects: tuple[str, ...]
    shown: list[TableColumn]
    """The column of the job or thread, if it is no subject."""

    @classmethod
    def of(cls, selection: Selection, query: Query, stack: Column, named: dict[str, Column]) -> "Grouping":
        """`named` has each entry's object and address, as far as rows are to have them."""
        collection, codes = selection.collection, selection.codes
        is_of_job = "address" in named and query.owner != "thread"  # Each job has its own addresses.
        owners = Owners.of(collection, replace(query, by=("job",)) if is_of_job else query)
        owner = owners.of_thread[selection.trace.stacks.thread[stack]]
        code = (
            codes.with_import_frames_folded[selection.requester[stack]] if query.level else np.full(len(stack), NO_CODE)
        )
        _, first, row = np.unique(mixed(owner, code, *named.values()), return_index=True, return_inverse=True)
        order = np.lexsort([column[first] for column in (*named.values(), code, owner)])
        first, row = first[order], np.argsort(order)[row]
        fields = {**codes.fields(code[first]), **owners.fields(owner[first])}
        if "address" in named:
            address = named["address"][first]
            fields = {"address": Field(address, known=address != NONE, is_address=True), **fields}
        if "object" in named:
            fields = {"object": Field(named["object"][first], lookup=[*selection.trace.objects, None]), **fields}
        subjects = (*["object"] * bool(query.target), *filter(None, [query.level]))
        is_apart = subjects and (query.owner or len(np.unique(owner)) > 1)
        shown = figures.shown_owner(owners) if is_apart else []
        return cls(row, len(first), fields, subjects or (str(query.owner),), shown)

    def sum(self, values: Column, unit: Unit = Unit.COUNT) -> Field:
        sums = sum_by(self.row, values, self.count)
        return Field(sums, unit, np.ones(self.count, bool), total=int(sums.sum()))


def title(what: str, query: Query) -> str:
    return f"{what} by {' and '.join(filter(None, (query.target, query.level, query.owner)))}"
