"""The gate of --forbid: whether any matching procedure ran, and how far the answer can be trusted."""

from collections.abc import Iterator, Sequence

import numpy as np

from pex.analysis.listing.listing import Report
from pex.analysis.platform import platform_of
from pex.analysis.query.patterns import select
from pex.analysis.query.query import Query
from pex.analysis.query.selections import narrowing_keys
from pex.analysis.skipped import skipped_symbols
from pex.analysis.stacks.requests import calls_for_report
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.symbol import SymbolKind
from pex.model.words import first_distinct
from pex.runtimes.languages import LANGUAGES, language_of

_MOST_NAMED = 5


def check_gate(collection: Collection, query: Query) -> None:
    narrowing = {
        "--match": query.match,
        "--top": query.top is not None,
        "--min-percent": query.min_percent is not None,
        "--depth": query.depth is not None,
    }
    for option, given in narrowing.items():
        if given:
            raise PexError(f"--forbid lists every matching call, so {option} does not apply. Leave it out.")
    if not collection.has_calls:
        raise PexError(
            f"No procedure was counted in {collection.name}, so --forbid has nothing to check. "
            "`pex report --type task` shows how each job was measured."
        )


def apply_gate(report: Report, query: Query) -> None:
    collection, listing = report.collection, report.listing
    forbidden = select(collection.symbols, query.forbid, "procedure")
    calls = calls_for_report(collection, query)
    report.gate_failed = any(forbidden[part.location].any() for part in (calls.tree, calls.procedures))
    listing.title, listing.notes = "Forbidden calls", []
    listing.warnings += _gaps(collection, query.forbid)
    if report.gate_failed:
        if not collection.hierarchical:
            listing.warnings.append('A flat collection does not know callers. Collect with dtaorg = "*HIER" for them.')
        elif query.view == "tree" and forbidden[collection.procedures.location].any():
            listing.warnings.append("Some matching calls are in (folded paths). Leave out --tree to list them.")
        return
    listing.if_empty = f"No counted procedure matches {' or '.join(query.forbid)}."
    for language in LANGUAGES:
        listing.warnings += language.unchecked(collection.symbols, skipped_symbols(collection))


def _gaps(collection: Collection, patterns: Sequence[str]) -> Iterator[str]:
    """Warnings about what this collection left out. They apply also when forbidden calls were found."""
    symbols = skipped_symbols(collection)
    if matching := [symbols[index] for index in np.flatnonzero(select(symbols, patterns, "procedure"))]:
        places = (f"{language_of(each.kind).short_name(each.procedure)} in {each.program}" for each in matching)
        names = first_distinct(places, _MOST_NAMED)
        yield f"Matching functions could not be patched, so their calls were not checked: {names}. See --type skipped."
    yield from platform_of(collection).unchecked_calls(collection)
    unnamed = np.array([symbol.kind is SymbolKind.OTHER for symbol in collection.symbols], bool)
    if any(unnamed[part.location].any() for part in (collection.tree, collection.procedures)):
        yield "Some procedures went unnamed for lack of room, and were not checked. Raise maxstg."
    if collection.lost and not collection.trace:
        yield f"Calls that were lost, and so not checked: {collection.lost:,}."
    if keys := narrowing_keys(collection.definition_text):
        yield f"The definition sets {' and '.join(keys)}. What that leaves out was not checked."
