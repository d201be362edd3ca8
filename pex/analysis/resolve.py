"""Fills in what a query leaves open, and refuses what its collection or its type of report cannot serve."""

from dataclasses import replace

from pex.analysis.events.defaults import SUMMARIES, with_type
from pex.analysis.forbid import check_gate
from pex.analysis.heap.options import HEAP_TYPES, check_heap, implies_heap, resolve_heap
from pex.analysis.listing.listing import ReportType
from pex.analysis.platform import platform_of
from pex.analysis.query.platforms import PLATFORM_LEVELS
from pex.analysis.query.query import EVENT_FILTERS, INDEXING, TARGETS, WINDOW, Query
from pex.analysis.report_types import BY_PART, SAMPLED_REPORT_TYPES, TRACE_REPORT_TYPES, report_types
from pex.analysis.services.slowest import check_slowest
from pex.analysis.stacks.requests import check_requests
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.events.trace import Trace
from pex.model.stacks import StackTable

_CALLS = 'counted calls, from a definition with type = "*STATS"'
_SAMPLES = 'samples, from a definition with type = "*PROFILE"'
_EVENTS = 'events, from a definition with type = "*TRACE"'
_TIMES = "the times of events or samples, from a trace or a job profile"
_ONLY_IN_TRACES = {
    *(f"--type {name}" for name in TRACE_REPORT_TYPES),
    *(f"--by {word}" for word in TARGETS),
    *(*EVENT_FILTERS, "--event", "--last"),
} - set(WINDOW)
_KEYS = {"io": "dskevt", "locks": "syncevt", "traffic": "cmnevt", "commits": "jrnevt"}
_NOT_IN_CALLS = {
    "--type svc": 'counts of system calls, from a definition with type = "*PROFILE" and svc = true',
    **dict.fromkeys(("--type profile", *BY_PART, "--range", "--source", "--charge-back", *INDEXING), _SAMPLES),
}
"""What each of these options needs, and a collection of calls does not have."""
_NOT_IN_SAMPLES = dict.fromkeys(("--type stats", "--type skipped", "--type sql"), _CALLS)


def resolve_query(collection: Collection, asked: Query) -> tuple[Collection, Query]:
    """A trace may have both calls and samples. The returned collection has only those that the report is on."""
    has_samples = collection.profile is not None
    if asked.slowest:
        check_slowest(collection, asked)
    is_first_screen = asked.screen is not None and asked == Query(screen=asked.screen, requests=asked.requests)
    if implies_heap(collection, asked):
        asked = replace(asked, type="heap")
    elif asked.callers and asked.type in (None, "stats", "profile", "callers") and asked.view != "tree":
        asked = replace(asked, type="callers", callers=False)
    if collection.trace:
        asked = with_type(collection, collection.trace, asked)
        is_on_samples = asked.type in ("profile", "svc") or (asked.type == "callers" and not collection.has_calls)
        if collection.profile and is_on_samples:
            collection = replace(collection, tree=StackTable(), procedures=StackTable())
        else:
            collection = replace(collection, profile=None)
    elif is_first_screen:
        asked = replace(asked, brief=True)
    query = (_with_sample_defaults if collection.profile else _with_call_defaults)(collection, asked)
    platform = platform_of(collection)
    query = platform.resolve(collection, query)
    collection = platform.split_hosts(collection) if query.owner == "host" else collection
    check_requests(collection, query)
    if query.type in HEAP_TYPES:
        query = _with_default_view(query, "heap", has_paths=False)
        check_heap(collection, query)
        _check_choices(query, report_types(collection))
        _check_source(query)
        return resolve_heap(collection, query)
    _check(collection, query, has_samples)
    (_check_on_samples if collection.profile else _check_on_calls)(collection, query)
    if collection.trace:
        _check_on_events(collection.name, collection.trace, query)
    return collection, query


def _with_call_defaults(collection: Collection, query: Query) -> Query:
    if query.forbid and query.view != "tree" and query.type in (None, "stats"):
        query = replace(query, type="callers")
    if query.type is None:
        about_code = collection.has_calls or query.level or query.forbid or query.slowest
        query = replace(query, type="stats" if about_code or not collection.jobs else "task")
    return _with_default_view(query, "stats", has_paths=collection.hierarchical)


def _with_sample_defaults(collection: Collection, query: Query) -> Query:
    query = replace(query, type=query.type or "profile")
    if query.ranges and not query.by and not query.source and query.type in ("profile", "svc"):
        query = replace(query, by=("range",))
    has_paths = bool(collection.profile and collection.profile.whole_stacks)
    return _with_default_view(query, "profile", has_paths=has_paths and not query.source)


def _with_default_view(query: Query, main_type: str, *, has_paths: bool) -> Query:
    """A person gets a tree where there are call paths, unless an option asks for a ranking."""
    if query.view is None and query.screen is not None and query.type in (main_type, "task"):
        wants_ranking = query.by or query.sort or query.top is not None
        if query.depth is not None or (query.type == main_type and has_paths and not wants_ranking):
            return replace(query, view="tree")
    return query


def _check(collection: Collection, query: Query, has_samples: bool) -> None:
    name, types = collection.name, report_types(collection)
    if query.forbid and collection.profile:
        raise PexError(
            f"--forbid needs counted calls, and {name} has samples, which cannot prove that something was not called. "
            f"Collect with `pex run CALLTREE -- {collection.command or 'COMMAND'}`, or look for samples with --match."
        )
    lacking = _NOT_IN_SAMPLES if collection.profile else _NOT_IN_CALLS
    if not collection.trace:
        lacking = lacking | dict.fromkeys(_ONLY_IN_TRACES, _EVENTS)
        lacking |= {} if collection.profile else dict.fromkeys(WINDOW, _TIMES)
    elif has_samples and not collection.profile:
        types = {**SAMPLED_REPORT_TYPES, **types}
        lacking = {}
    offered = {choice for entry in types.values() for choice in entry.accepts}
    foreign = {f"--by {level}": entry.data for level, entry in PLATFORM_LEVELS.items()}
    lacking = lacking | {choice: data for choice, data in foreign.items() if choice not in offered}
    for choice in (f"--type {query.type}", *query.choices()):
        if choice in lacking and (query.type, choice) != ("sql", "--by statement"):
            raise PexError(
                f"{choice} needs {lacking[choice]}. {name} is a {collection.type} collection, which has none."
            )
    if query.type not in types:
        raise PexError(f"--type {query.type} is unknown. Choose from {', '.join(types)}.")
    if query.forbid:
        check_gate(collection, query)
    _check_choices(query, types)


def _check_choices(query: Query, types: dict[str, ReportType]) -> None:
    for choice in query.choices():
        if choice not in types[str(query.type)].accepts:
            others = " or ".join(other for other, entry in types.items() if choice in entry.accepts)
            instead = f", or use --type {others}" * bool(others)
            raise PexError(f"{choice} does not apply to the {query.type} report. Leave it out{instead}.")
    if query.depth is not None and query.view != "tree" and query.type != "trace":
        raise PexError("--depth applies only to a tree. Use it with --tree, or leave it out.")


def _check_on_calls(collection: Collection, query: Query) -> None:
    needs_paths = query.view == "tree" if query.type == "stats" else query.type == "callers" and not query.forbid
    if needs_paths and not collection.hierarchical:
        raise PexError(
            f"{collection.name} is a flat collection: it does not know who called whom. For a tree or callers, "
            f'collect again with dtaorg = "*HIER", as in `pex run CALLTREE -- {collection.command or "COMMAND"}`. '
            "--flat shows what this one has."
        )


def _check_on_events(name: str, trace: Trace, query: Query) -> None:
    if query.type in SUMMARIES and not set(SUMMARIES[query.type]) & set(trace.kinds):
        raise PexError(
            f"--type {query.type} needs events that {name} did not trace. "
            f'Collect with {_KEYS[query.type]} = "*ALL" in the definition.'
        )
    if query.type in ("trace", "stacks"):
        for option, given in (("--sort", query.sort and query.type == "stacks"), ("--flat", query.view)):
            if given:
                raise PexError(
                    f"{option} does not apply to the {query.type} report, which has an order of its own. "
                    "Leave it out, or use --type stats."
                )


def _check_on_samples(collection: Collection, query: Query) -> None:
    if query.level == "range" and not query.ranges:
        raise PexError(
            "--by range needs ranges. Give each as --range FROM-TO; `--by module` shows where the code lies."
        )
    _check_source(query)


def _check_source(query: Query) -> None:
    if query.source and query.view == "tree":
        raise PexError(
            "--source prints listings, which are no tree. Leave out --tree and --depth, or use --by statement."
        )
    if query.source and query.level not in (None, "procedure", "statement"):
        raise PexError(
            f"--source lists the statements of procedures, so --by {query.level} does not apply. Give one of them."
        )
