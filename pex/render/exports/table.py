"""The table of export formats, and the checks that come before any is written."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module

from pex.analysis.paths.measures import call_times, measures
from pex.analysis.query.query import OWNERS, Query
from pex.analysis.stacks.requests import chosen_symbols, only_requests, request_warnings
from pex.analysis.timeline.samples import on_one_thread
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.render.exports.request import Request


@dataclass(frozen=True)
class Export:
    """The module of the format's name, in this package, has `write(request)`. It is imported only when it is used."""

    opening: str
    """How to look at the file: a phrase that can follow "Saved.", with {} for its name."""
    lacks: Callable[[Collection], str | None] = lambda _collection: None
    """What the format needs and the collection does not have, as a phrase."""
    has_metric: bool = False
    """Whether it holds call paths with figures, which --metric and --request choose among."""
    by: tuple[str, ...] = ()
    """What --by accepts."""
    has_table: bool = False


def _paths(collection: Collection) -> str | None:
    return None if measures(collection) else "procedures with calls, samples or allocations"


def _call_times(collection: Collection) -> str | None:
    return None if call_times(collection) else "counted calls with their times"


def _timeline(collection: Collection) -> str | None:
    if collection.trace or (collection.profile and on_one_thread(collection, collection.profile).any()):
        return None
    return "a trace's events or a job profile's samples, in order of time"


_GROUPINGS = (*OWNERS, "procedure", "statement")

EXPORTS = {
    "pstats": Export("Open it with: snakeviz {0}, or python -m pstats {0}", _call_times, has_metric=True),
    "folded": Export("Draw it with: flamegraph.pl {}", _paths, has_metric=True, by=_GROUPINGS),
    "speedscope": Export("Open {} at https://www.speedscope.app", _paths, has_metric=True, by=_GROUPINGS),
    "pprof": Export("Open it with: go tool pprof -top {}", _paths, has_metric=True),
    "perfetto": Export("Open {} at https://ui.perfetto.dev", _timeline),
    "callgrind": Export("Open it with: kcachegrind {0}, or callgrind_annotate {0}", _paths, has_metric=True),
    "sqlite": Export("Open it with: sqlite3 {}"),
    "parquet": Export("Open it with: duckdb {}", has_table=True),
}


def export(name: str, request: Request) -> None:
    chosen, collection = EXPORTS[name], request.collection
    if lacking := chosen.lacks(collection):
        others = [other for other, entry in EXPORTS.items() if other != name and not entry.lacks(collection)]
        raise PexError(
            f"{name} needs {lacking}. {collection.name} is a {collection.type} collection that has none. "
            + (f"These formats can hold it: {', '.join(others)}." if others else "No format can hold it.")
        )
    if request.metric is not None and not chosen.has_metric:
        takers = ", ".join(other for other, entry in EXPORTS.items() if entry.has_metric)
        raise PexError(f"--metric does not apply to {name}. Leave it out, or export to one of {takers}.")
    if request.table is not None and not chosen.has_table:
        raise PexError(f"--table does not apply to {name}. Leave it out, or export to parquet.")
    for word in request.by:
        if word not in _GROUPINGS:
            raise PexError(f"--by {word} is not a grouping of any export. Choose from {', '.join(_GROUPINGS)}.")
        if word not in chosen.by:
            takers = ", ".join(other for other, entry in EXPORTS.items() if word in entry.by)
            raise PexError(f"--by {word} does not apply to {name}. Leave it out, or export to one of {takers}.")
    if request.requests:
        if not chosen.has_metric:
            takers = ", ".join(other for other, entry in EXPORTS.items() if entry.has_metric)
            raise PexError(f"--request does not apply to {name}. Leave it out, or export to one of {takers}.")
        narrowed = only_requests(collection, request.requests)
        if not chosen_symbols(collection.symbols, request.requests).any():
            raise PexError(request_warnings(collection, Query(requests=request.requests))[0])
        request = replace(request, collection=narrowed)
    import_module(f"{__package__}.{name}").write(request)
