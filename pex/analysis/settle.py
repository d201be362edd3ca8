"""Fills in what a query leaves open, and refuses what its collection or its type of report cannot serve."""

from dataclasses import replace

from pex.analysis.forbid import check_gate
from pex.analysis.query import Query
from pex.analysis.report_types import BY_PART, INDEXING, report_types
from pex.model.collection import Collection
from pex.model.errors import PexError

_SAMPLES = 'samples, from a definition with type = "*PROFILE"'
_EVENTS = 'events, from a definition with type = "*TRACE"'
_NOT_IN_CALLS = {
    "--type trace": _EVENTS,
    "--type svc": 'counts of system calls, from a definition with type = "*PROFILE" and svc = true',
    **dict.fromkeys(("--type profile", *BY_PART, "--range", "--source", "--charge-back", *INDEXING), _SAMPLES),
}
"""What each of these options needs, and call statistics do not have."""
_NOT_IN_SAMPLES = {
    "--type trace": _EVENTS,
    **dict.fromkeys(("--type stats", "--type skipped"), 'counted calls, from a definition with type = "*STATS"'),
}


def settled(collection: Collection, asked: Query) -> Query:
    query = (_with_sample_defaults if collection.profile else _with_call_defaults)(collection, asked)
    _check(collection, query)
    (_check_on_samples if collection.profile else _check_on_calls)(collection, query)
    return query


def _with_call_defaults(collection: Collection, query: Query) -> Query:
    if query.forbid and query.view != "tree" and query.type in (None, "stats"):
        query = replace(query, type="callers")
    if query.type is None:
        about_code = len(collection.tree) or len(collection.procedures) or query.level or query.forbid
        query = replace(query, type="stats" if about_code or not collection.jobs else "task")
    if query.view is None and query.screen is not None and query.type in ("stats", "task"):
        wants_ranking = query.by or query.sort or query.top is not None
        if query.depth is not None or (query.type == "stats" and collection.hierarchical and not wants_ranking):
            query = replace(query, view="tree")
    return query


def _with_sample_defaults(collection: Collection, query: Query) -> Query:
    query = replace(query, type=query.type or "profile")
    if query.ranges and not query.by and not query.source and query.type in ("profile", "svc"):
        query = replace(query, by=("range",))
    if query.view is None and query.screen is not None and query.type in ("profile", "task"):
        has_paths = query.type == "profile" and collection.profile and collection.profile.whole_stacks
        wants_ranking = query.by or query.sort or query.top is not None or query.source
        if query.depth is not None or (has_paths and not wants_ranking):
            query = replace(query, view="tree")
    return query


def _check(collection: Collection, query: Query) -> None:
    name, types = collection.name, report_types(collection)
    if collection.type == "*TRACE" and not collection.profile:
        raise PexError(f"{name} is a *TRACE collection, and this version of pex reports only on *STATS and *PROFILE.")
    if query.forbid and collection.profile:
        raise PexError(
            f"--forbid needs counted calls, and {name} has samples, which cannot prove that something was not called. "
            f"Collect with `pex run CALLTREE -- {collection.command or 'COMMAND'}`, or look for samples with --match."
        )
    lacking = _NOT_IN_SAMPLES if collection.profile else _NOT_IN_CALLS
    for choice in (f"--type {query.type}", *query.choices()):
        if choice in lacking:
            raise PexError(
                f"{choice} needs {lacking[choice]}. {name} is a {collection.type} collection, which has none."
            )
    if query.type not in types:
        raise PexError(f"--type {query.type} is unknown. Choose from {', '.join(types)}.")
    if query.forbid:
        check_gate(collection, query)
    for choice in query.choices():
        if choice not in types[query.type].accepts:
            others = " or ".join(other for other, entry in types.items() if choice in entry.accepts)
            raise PexError(f"{choice} does not apply to the {query.type} report. Leave it out, or use --type {others}.")
    if query.depth is not None and query.view != "tree":
        raise PexError("--depth applies only to a tree. Use it with --tree, or leave it out.")


def _check_on_calls(collection: Collection, query: Query) -> None:
    needs_paths = query.view == "tree" if query.type == "stats" else query.type == "callers" and not query.forbid
    if needs_paths and not collection.hierarchical:
        raise PexError(
            f"{collection.name} is a flat collection: it does not know who called whom. For a tree or callers, "
            f'collect again with dtaorg = "*HIER", as in `pex run CALLTREE -- {collection.command or "COMMAND"}`. '
            "--flat shows what this one has."
        )


def _check_on_samples(collection: Collection, query: Query) -> None:
    if query.level == "range" and not query.ranges:
        raise PexError(
            "--by range needs ranges. Give each as --range FROM-TO; `--by module` shows where the code lies."
        )
    if query.source and query.view == "tree":
        raise PexError(
            "--source prints listings, which are no tree. Leave out --tree and --depth, or use --by statement."
        )
    if query.source and query.level not in (None, "procedure", "statement"):
        raise PexError(
            f"--source lists the statements of procedures, so --by {query.level} does not apply. Give one of them."
        )
