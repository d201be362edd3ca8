"""The gate of --forbid: whether any matching procedure ran, and how far the answer can be trusted."""

from collections.abc import Iterator, Sequence

import numpy as np

from pex.analysis.listing.listing import Report
from pex.analysis.naming.native_names import short_name, stripped_programs
from pex.analysis.platform import platform_of
from pex.analysis.query.patterns import select
from pex.analysis.query.query import Query
from pex.analysis.query.selections import narrowing_keys
from pex.analysis.skipped import skipped_symbols
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.symbol import SymbolKind
from pex.model.words import first_distinct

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
    report.gate_failed = any(forbidden[part.location].any() for part in (collection.tree, collection.procedures))
    listing.title, listing.notes = "Forbidden calls", []
    listing.warnings += _gaps(collection, query.forbid)
    if report.gate_failed:
        if not collection.hierarchical:
            listing.warnings.append('A flat collection does not know callers. Collect with dtaorg = "*HIER" for them.')
        elif query.view == "tree" and forbidden[collection.procedures.location].any():
            listing.warnings.append("Some matching calls are in (folded paths). Leave out --tree to list them.")
        return
    listing.if_empty = f"No counted procedure matches {' or '.join(query.forbid)}."
    listing.warnings += _limits(collection)


def _gaps(collection: Collection, patterns: Sequence[str]) -> Iterator[str]:
    """Warnings about what this collection left out. They apply also when forbidden calls were found."""
    symbols = skipped_symbols(collection)
    if matching := [symbols[index] for index in np.flatnonzero(select(symbols, patterns, "procedure"))]:
        names = first_distinct((f"{short_name(each.procedure)} in {each.program}" for each in matching), _MOST_NAMED)
        yield f"Matching functions could not be patched, so their calls were not checked: {names}. See --type skipped."
    yield from platform_of(collection).unchecked_calls(collection)
    unnamed = np.array([symbol.kind is SymbolKind.OTHER for symbol in collection.symbols], bool)
    if any(unnamed[part.location].any() for part in (collection.tree, collection.procedures)):
        yield "Some procedures went unnamed for lack of room, and were not checked. Raise maxstg."
    if collection.lost and not collection.trace:
        yield f"Calls that were lost, and so not checked: {collection.lost:,}."
    if keys := narrowing_keys(collection.definition_text):
        yield f"The definition sets {' and '.join(keys)}. What that leaves out was not checked."


def _limits(collection: Collection) -> Iterator[str]:
    """What hooks of this kind never see, for a reader who is told that nothing matched."""
    kinds = {symbol.kind for symbol in collection.symbols}
    if SymbolKind.PYTHON in kinds and SymbolKind.BUILTIN not in kinds:
        yield (
            "Python's C functions, such as eval and os.system, were not counted, so they were not checked. "
            "Collect with builtins = true."
        )
    if stripped := stripped_programs(collection.symbols + skipped_symbols(collection)):
        programs = first_distinct(stripped, _MOST_NAMED)
        yield f"Functions with no symbol could not be checked by name, in {programs}. Their imports were."
    if SymbolKind.NATIVE in kinds:
        yield (
            "Native hooks do not see inlined functions, imports called through pointers, direct system calls, or "
            "the calls made by code with no hooks: a system library, or a system program that a job execs."
        )
