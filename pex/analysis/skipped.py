"""The skipped report: a row for each native function that could not be patched."""

from collections import Counter

import numpy as np

from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field
from pex.analysis.query.patterns import no_match, select
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.symbol import Symbol, SymbolKind


def skipped_listing(collection: Collection, query: Query) -> Listing:
    symbols = skipped_symbols(collection)
    selected = select(symbols, query.match, "procedure")
    functions = [collection.skipped[index] for index in np.flatnonzero(selected)]
    functions.sort(key=lambda function: (function.object, function.address))
    objects = [collection.objects[function.object] for function in functions]
    programs, absent = Field.of([each.program for each in objects]), Field.of([None] * len(functions))
    counts = [
        f"{each.program} {skipped:,} of {skipped + each.patchable:,}"
        for each, skipped in zip(collection.objects, skipped_counts(collection), strict=True)
    ]
    return Listing(
        title="Native functions that could not be patched, and are charged to their callers",
        noun="function",
        fields={
            "program": programs,
            "module": programs,
            "procedure": Field.of([function.procedure for function in functions]),
            "file": absent,
            "line": absent,
            "kind": Field.of(["native"] * len(functions)),
            "address": Field(np.array([function.address for function in functions], np.int64), is_address=True),
            "reason": Field.of([function.reason for function in functions]),
            "path": Field.of([each.path for each in objects]),
            "build_id": Field.of([each.build_id or None for each in objects]),
        },
        default_sort="program",
        has_shares=False,
        subjects=("procedure",),
        shown=[
            TableColumn("program", "program"),
            TableColumn("address", "address", Priority.MEDIUM),
            TableColumn("reason", "reason", Priority.HIGH, is_sentence=True),
        ],
        warnings=[no_match(symbols, query.match, "procedure")] if query.match and not selected.any() else [],
        notes=[f"Skipped: {', '.join(counts)}."] if counts else [],
        if_empty="" if symbols else "No function was skipped." if counts else "No native code was hooked.",
    )


def skipped_symbols(collection: Collection) -> list[Symbol]:
    """A symbol for each of `Collection.skipped`, for patterns to match."""
    programs = [each.program for each in collection.objects]
    return [Symbol(SymbolKind.NATIVE, programs[f.object], programs[f.object], f.procedure) for f in collection.skipped]


def skipped_counts(collection: Collection) -> list[int]:
    """The number of skipped functions in each of `Collection.objects`."""
    counts = Counter(function.object for function in collection.skipped)
    return [counts[index] for index in range(len(collection.objects))]
