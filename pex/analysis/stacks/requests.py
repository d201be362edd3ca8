"""The rows of requests in a stack table: narrowing a report to some of them, and leaving them out of it."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pex.analysis.query.query import Query
from pex.analysis.query.selections import has_setting
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask
from pex.model.dissolving import dissolved
from pex.model.errors import PexError
from pex.model.forest import nearest, nearest_above
from pex.model.patterns import matches
from pex.model.samples.located import LocatedStacks
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol, SymbolKind


def request_symbols(symbols: Sequence[Symbol]) -> Mask:
    return np.array([symbol.kind is SymbolKind.REQUEST for symbol in symbols], bool)


def has_requests(collection: Collection) -> bool:
    """Whether it looked for any, though it may have found none."""
    return bool(request_symbols(collection.symbols).any()) or has_setting(collection.definition_text, "requests")


def check_requests(collection: Collection, query: Query) -> None:
    asking = "--type requests" if query.type == "requests" else "--request" if query.requests else None
    if asking and not has_requests(collection):
        raise PexError(
            f"{asking} needs requests, and {collection.name} did not look for any. "
            "Collect with requests = true in the definition, as SERVICE has."
        )


def is_chosen(name: str | None, patterns: Sequence[str]) -> bool:
    """Whether --request selects a request of this name. A pattern may leave the method out."""
    forms = () if name is None else (name, *[name.partition(" ")[2]] * (" /" in name))
    return any(matches(pattern, form) for pattern in patterns for form in forms)


def chosen_symbols(symbols: Sequence[Symbol], patterns: Sequence[str]) -> Mask:
    return np.array([s.kind is SymbolKind.REQUEST and is_chosen(s.procedure, patterns) for s in symbols], bool)


def request_warnings(collection: Collection, query: Query) -> list[str]:
    if not query.requests:
        return []
    if not (chosen := chosen_symbols(collection.symbols, query.requests)).any():
        return [f"No request matches {' or '.join(map(shlex.quote, query.requests))}. `--type requests` lists them."]
    is_folded = np.array([symbol.kind is SymbolKind.FOLDED for symbol in collection.symbols], bool)
    tree = collection.tree
    lacks_paths = is_folded[tree.location[within(tree, chosen)]].any() or chosen[collection.procedures.location].any()
    return ["The call tree was full, so some calls of these requests are missing. Raise maxstg."] * bool(lacks_paths)


def within(table: StackTable, chosen: Mask) -> Mask:
    """The rows that are one of the `chosen` locations, or lie below one."""
    return np.asarray(nearest(table.parent, np.append(chosen, False)[table.location]) != NONE)


def for_report(table: StackTable, symbols: Sequence[Symbol], symbol_at: Column, query: Query) -> StackTable:
    """The rows that --request leaves. Only a tree of procedures and the report on requests show their frames.

    System calls name their stacks by row, so their report keeps every row too.
    """
    is_request = request_symbols(symbols)[symbol_at]
    if is_request.any():
        is_web = is_request & np.array([not symbol.program for symbol in symbols], bool)[symbol_at]
        table = _side_by_side(table, is_web[table.location])
    if query.requests:
        table = table.take(np.flatnonzero(within(table, chosen_symbols(symbols, query.requests)[symbol_at])))
    if query.type in ("requests", "svc") or (query.view == "tree" and query.level in (None, "procedure")):
        return table
    return dissolved(table, is_request[table.location])


def calls_for_report(collection: Collection, query: Query) -> Collection:
    symbols, table = collection.symbols, collection.procedures
    if not (query.requests or request_symbols(symbols).any()):
        return collection
    tree, table = (for_report(each, symbols, np.arange(len(symbols)), query) for each in (collection.tree, table))
    return replace(collection, tree=tree, procedures=table)


def only_requests(collection: Collection, patterns: tuple[str, ...]) -> Collection:
    """For an export. A profile and a heap keep their other stacks, with no figures."""
    query = Query(view="tree", requests=patterns)
    check_requests(collection, query)
    if collection.trace:
        raise PexError("--request does not narrow the export of a trace. Use `pex report --request --format json`.")

    def narrowed(code: LocatedStacks) -> tuple[StackTable, Mask]:
        symbol_at = np.array([location.symbol for location in code.locations], np.int64)
        is_inside = within(code.stacks, chosen_symbols(collection.symbols, patterns)[symbol_at])
        metrics = {name: each * is_inside for name, each in code.stacks.metrics.items()}
        return replace(code.stacks, metrics=metrics), is_inside

    if collection.heap:
        collection = replace(collection, heap=replace(collection.heap, stacks=narrowed(collection.heap)[0]))
    if (profile := collection.profile) is None:
        return calls_for_report(collection, query)
    (stacks, is_inside), calls = narrowed(profile), profile.system_calls
    calls = replace(calls, count=calls.count * np.append(is_inside, False)[calls.stack])
    return replace(collection, profile=replace(profile, stacks=stacks, system_calls=calls))


def _side_by_side(table: StackTable, is_web: Mask) -> StackTable:
    """A web request is never a part of another, though the server may have started it from there."""
    is_nested = is_web & (nearest_above(table.parent, is_web) != NONE)
    return replace(table, parent=np.where(is_nested, NONE, table.parent)) if is_nested.any() else table
