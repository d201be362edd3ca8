"""All that a page shows of a collection. `page/types.d.ts` declares the same."""

from dataclasses import replace
from typing import Any

from pex.analysis.platform import platform_of
from pex.analysis.query.query import Query
from pex.analysis.resolve import resolve_query
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.events.kinds import EventKind
from pex.model.progress import tracked
from pex.model.version import VERSION
from pex.render.terminal.prose import prose_of
from pex.render.text import printable
from pex.render.viewer.events import sampled_runs, trace_events
from pex.render.viewer.figures import LEVELS, Tables
from pex.render.viewer.heap import heap_tree
from pex.render.viewer.listings import listings
from pex.render.viewer.names import Names, thread_names
from pex.render.viewer.summary import summary

_ON_EVENTS = ("--from", "--to", "--job", "--thread", "--event")


def content_of(collection: Collection, asked: Query) -> dict[str, Any]:
    """`asked` may choose events and unfold the tree. The content's `notices` say what had to be left out."""
    _check(collection, asked)
    trace, names, notices = collection.trace, Names(), list[str]()
    is_sampled = collection.profile is not None and not (trace and EventKind.CALL in trace.kinds)
    main_type = "profile" if is_sampled else "stats"
    base = Query(screen=1, unfolded=asked.unfolded)
    counted, _ = resolve_query(collection, replace(base, type=main_type))
    tables = Tables(counted, replace(base, type=main_type), names, notices)
    sampled = collection.profile and resolve_query(collection, replace(base, type="profile"))[0]
    if narrowing := [option for option in asked.choices() if option in _ON_EVENTS]:
        notices.append(
            f"The views of time have only what {', '.join(narrowing)} chose. The others are of the whole session."
        )
    content = {
        "version": VERSION,
        "command": printable(collection.command or "COMMAND"),
        "summary": summary(collection, main_type, names),
        "threads": thread_names(collection),
        "jobsApart": not collection.merge_jobs and len(collection.jobs) > 1,
        "interval": counted.profile and counted.profile.interval_ns,
        "hasPaths": tables.has_paths,
        "metrics": tables.metrics(),
        "tree": tables.tree(),
        "heap": heap_tree(collection, base, names, notices),
        "flat": {level: tables.flat(level) for level in tracked(LEVELS, "Adding up")},
        "nodes": tables.nodes(),
        "callers": {level: tables.callers(level) for level in tracked(LEVELS, "Finding callers")},
        "source": sampled and listings(sampled, replace(base, type="profile"), names, notices),
        "hasProcesses": platform_of(collection).has_processes,
        "terms": prose_of(collection).viewer_terms,
        "isProfiled": collection.profile is not None,
        "events": trace and trace_events(collection, asked, names, notices),
        "runs": sampled_runs(collection, asked, names, notices),
    }
    return content | {"names": names.columns(), "notices": [printable(notice) for notice in notices]}


def _check(collection: Collection, asked: Query) -> None:
    has_times = collection.profile is not None and collection.profile.whole_stacks
    for option in asked.choices():
        is_window = option in ("--from", "--to")
        if not collection.trace and option in _ON_EVENTS and not (is_window and has_times):
            needed = "a trace or a job profile" if is_window else "a trace"
            raise PexError(f"{option} needs {needed}, and {collection.name} is not one. Leave it out.")
