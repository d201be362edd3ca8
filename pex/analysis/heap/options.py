"""Which queries are about the heap, what they leave open, and what a heap cannot serve."""

import re
from dataclasses import replace

from pex.analysis.heap.source import has_heap, is_from_events, with_heap
from pex.analysis.query.columns import find_column
from pex.analysis.query.query import INDEXING, Query
from pex.analysis.query.window import Window
from pex.analysis.stacks.requests import has_requests
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.events.kinds import EventKind
from pex.model.metrics import HEAP_METRICS

HEAP_TYPES = ("heap", "growth", "memory")
_FIGURES = [metric.column for metric in HEAP_METRICS]
_ASKS_FOR_HEAP = re.compile(r"^heap *= *[^ f]", re.MULTILINE)
_NOT_OF_CALLS = {"--by statement", "--source", "--charge-back", "--job", "--thread", "--under", "--callers", *INDEXING}


def implies_heap(collection: Collection, asked: Query) -> bool:
    """Whether a query that names no type is the first screen of MEMORY, or has an option that only the heap serves."""
    if asked.type is not None or collection.heap is None:
        return False
    choices = set(asked.choices())
    if collection.profile or collection.trace:
        choices &= {"--callers"} if collection.profile else _NOT_OF_CALLS - {"--job", "--thread", "--under"}
    elif asked.screen is not None and asked == Query(screen=asked.screen):
        return not has_requests(collection)
    return bool(choices & _NOT_OF_CALLS or figure_named(asked.sort))


def resolve_heap(collection: Collection, query: Query) -> tuple[Collection, Query]:
    """A person's list names the program's own statements, unless an option asks for other code."""
    if query.type == "memory":
        return collection, query
    is_list = query.view != "tree" and not query.callers
    if query.type == "growth" or (query.folds and is_list and not query.level):
        query = replace(query, charge_back=True)
    collection = with_heap(collection, query)
    assert collection.heap is not None
    if query.type == "growth":
        return collection, replace(query, by=query.by or ("procedure" if collection.heap.is_replayed else "statement",))
    has_lines = any(each.line for each in collection.heap.locations)
    if query.folds and is_list and has_lines and not (query.by or query.source):
        query = replace(query, by=("statement",))
    if not is_list and (figure := figure_named(query.sort)):
        query = replace(query, sort=f"cum_{figure}")
    return collection, query


def figure_named(word: str | None) -> str | None:
    try:
        return find_column("--sort", word, _FIGURES, "") if word else None
    except PexError:
        return None


def check_heap(collection: Collection, query: Query) -> None:
    name, again = collection.name, f"`pex run MEMORY -- {collection.command or 'COMMAND'}`"
    if collection.heap is None and (query.type == "memory" or not has_heap(collection)):
        if not collection.intact and _ASKS_FOR_HEAP.search(collection.definition_text):
            raise PexError(f"{name} is incomplete, and has lost the heap's totals. {' '.join(collection.warnings)}")
        keys = 'stgevt = "*ALL"' if collection.trace else "heap = true"
        raise PexError(
            f"--type {query.type} needs the heap's totals, and {name} has none. Collect with {again}, or with {keys} "
            "in the definition."
        )
    if query.callers and (query.view == "tree" or query.source):
        raise PexError(f"--callers and {'--source' if query.source else '--tree'} are two different reports. Give one.")
    from_events = is_from_events(collection, query)
    if query.type == "growth" and collection.trace and from_events and EventKind.FREE not in collection.trace.kinds:
        raise PexError(f"--type growth needs frees, and {name} did not trace them. Collect with {again}.")
    if query.type == "heap" and Window.of(query) and not from_events:
        raise PexError(
            f"--from and --to need the times of allocations, and {name} has only their totals. "
            "Use them with --type growth, or collect with HEAPEVENTS."
        )
    if from_events and (query.source or query.level == "statement"):
        cure = "Leave out --from and --to" if collection.heap else f"Collect with {again}"
        raise PexError(f"{'--source' if query.source else '--by statement'} needs lines, and events have none. {cure}.")
