"""Reshapes the listings of calls and of jobs for a collection from z/OS."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pex.analysis.jobs.task import task_listing, task_sums_listing
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import ORIGINS, Query
from pex.model.collection import Collection
from pex.model.columns import NONE, Mask
from pex.model.forest import nearest, of_parent, parents_within
from pex.model.metrics import CPU, ELAPSED, JOB_METRICS, OPTIONAL_METRICS, Unit
from pex.zos.terms import BLOCKS, JOB_TREE, METRICS, MQ_TREE, ONLY_IN_STEPS, trees_of

_LEAVES = (JOB_TREE[-1], MQ_TREE[-1])
_NOUNS = {"call": "MQ call"}
_JOB_COLUMNS = [TableColumn("job", "job"), TableColumn("job_id", "id", Priority.HIGH)]


def calls_listing(usual: Callable[[Collection, Query], Listing], collection: Collection, query: Query) -> Listing:
    level = None if query.level == "procedure" else query.level
    by = tuple("procedure" if word == level else word for word in query.by)
    listing, trees = usual(collection, replace(query, by=by, brief=False)), trees_of(collection)
    is_tree, is_flat = listing.parent is not None, listing.parent is None and "caller" not in listing.fields
    fields = listing.fields = _with_calls_below(_with_jobs(listing.fields, collection))

    levels = [level] if level else [] if query.match or query.forbid else [tree[-1] for tree in trees]
    if listing.parent is not None:
        listing.landmarks = np.ones(len(listing.parent), bool)
        if level:
            _keep(listing, ~of_parent(listing.parent, nearest(listing.parent, _of_kind(fields, level)) != NONE))
    elif level or (is_flat and levels and query.folds and not query.by_owner_alone):
        if level:
            fields |= _cumulative_as_inline(fields)
        _keep(listing, _of_kind(fields, *levels))

    subject = str(query.owner) if is_flat and query.by_owner_alone else "name"
    if subject == "name":
        listing.fields["name"] = listing.fields["procedure"]
        listing.subjects = (subject, *listing.subjects[1:])
    if is_tree:
        listing.title = " and ".join(" › ".join(_NOUNS.get(word, word) for word in tree) for tree in trees)
        listing.noun = "row"
    elif is_flat and subject == "name":
        nouns = [_NOUNS.get(word, word) for word in levels if level or query.folds]
        listing.noun = nouns[0] if len(nouns) == 1 else "row"
        listing.title = " and ".join(f"{noun}s" for noun in nouns) or ("matching rows" if query.match else "all rows")
    elif not is_flat:
        listing.title = "where each was used"
    listing.title = listing.title[0].upper() + listing.title[1:]
    listing.warnings = [warning.replace("No procedure", "No name") for warning in listing.warnings]

    # Rows of several levels overlap, so only their own figures add up.
    overlap = not (is_tree or level or (is_flat and levels and query.folds))
    prefix = "inline_" if is_flat and not (level or query.match or query.forbid) else "cum_"
    added = [f"{'inline_' if overlap else start}{metric.column}" for metric in METRICS for start in ("cum_", prefix)]
    listing.additive = tuple(name for name in (*added, "calls" if overlap else "cum_calls") if name in fields)
    calls = TableColumn("cum_calls", "runs" if trees == [JOB_TREE] else "calls", Priority.HIGH)
    owner = [] if is_tree or query.by_owner_alone or query.owner != "job" else _JOB_COLUMNS
    origin = [shown for shown in listing.shown if shown.name in ("host", "collection")]
    return _with_zos_columns(listing, prefix, [calls, *owner, *origin])


def jobs_listing(collection: Collection, query: Query) -> Listing:
    if query.owner in ORIGINS:
        listing = task_sums_listing(collection, query, JOB_METRICS + OPTIONAL_METRICS)
        return _with_zos_columns(replace(listing, notes=[]), "", [TableColumn("jobs", "jobs")])
    listing, trees = task_listing(collection, query), trees_of(collection)
    fields = listing.fields = _with_jobs(listing.fields, collection)
    index = fields["job"].values
    for metric in OPTIONAL_METRICS:
        field = Field.of_numbers([job.usage.get(metric.name) for job in collection.jobs], metric.unit)
        if np.any(field.known):
            fields[metric.column] = field.with_total().take(index)
            listing.additive += (metric.column,)
    endings = [job.abend or (None if job.exit_status is None else f"CC {job.exit_status}") for job in collection.jobs]
    fields |= {
        "system": Field(index, lookup=[job.system for job in collection.jobs]),
        "user": Field(index, lookup=[job.user or None for job in collection.jobs]),
        "command": Field(index, lookup=[None] * len(collection.jobs)),
        "abend": Field(index, lookup=[job.abend or None for job in collection.jobs]),
        "completion": Field(index, lookup=endings),
    }
    listing.urgent = np.array([bool(job.abend) for job in collection.jobs], bool)[index]
    if trees == [MQ_TREE]:
        listing.title, listing.noun = "Connections, with their time in MQ calls", "connection"
    several_systems = len({job.system for job in collection.jobs}) > 1
    return _with_zos_columns(
        listing,
        "",
        [
            TableColumn("joined_us", "began", Priority.MEDIUM, hide_if_empty=True),
            *[TableColumn("system", "system", Priority.HIGH)] * several_systems,
            TableColumn("user", "user", Priority.MEDIUM),
            TableColumn("completion", "ended", Priority.HIGH),
        ],
    )


def _with_zos_columns(listing: Listing, prefix: str, others: list[TableColumn]) -> Listing:
    """Sets a table's columns, and ranks by CPU: elapsed time would put the always-running tasks on top."""
    priorities = {CPU: Priority.ALWAYS, ELAPSED: Priority.ALWAYS, BLOCKS: Priority.HIGH}
    figures = [
        TableColumn(
            prefix + metric.column,
            metric.title,
            priorities.get(metric, Priority.MEDIUM),
            hide_if_empty=metric not in priorities,
        )
        for metric in METRICS
        if prefix + metric.column in listing.fields
    ]
    meanings = {start + m.column: m.title for m in METRICS for start in ("", "inline_", "cum_")}
    meanings |= {shown.name: shown.title for shown in others if shown.name == "cum_calls"}
    unmeasured = {
        name: "SMF does not measure it, or these records lack it"
        for name, field in listing.fields.items()
        if field.unit and field.total is None and field.known is not None and len(field.known) and not field.known.any()
    }
    return replace(
        listing,
        default_sort=prefix + CPU.column,
        shown=figures + others,
        meanings=meanings,
        unmeasured=unmeasured,
        added_up="",
        thread_time=False,
    )


def _of_kind(fields: Fields, *kinds: str | None) -> Mask:
    kind = fields["kind"]
    return np.isin(kind.values, [index for index, each in enumerate(kind.lookup or ()) if each in kinds])


def _with_jobs(fields: Fields, collection: Collection) -> Fields:
    """A job has an id, and no process or thread."""
    names = fields["job"]
    ids = [job.job_id or None for job in collection.jobs]
    lookup = [ids[index] if name and index < len(ids) else None for index, name in enumerate(names.lookup or ())]
    nothing = replace(names, lookup=[None] * len(lookup))
    return {**fields, "pid": nothing, "tid": nothing, "thread": nothing, "job_id": replace(names, lookup=lookup)}


def _with_calls_below(fields: Fields) -> Fields:
    """Only programs and MQ calls are called. The rows above them get `cum_calls`, and an MQ row has no I/O figures."""
    calls, is_leaf, is_owner = fields["calls"], _of_kind(fields, *_LEAVES), _of_kind(fields, None)
    own = np.ones(len(is_leaf), bool) if calls.known is None else calls.known
    below = np.where(is_leaf | is_owner, calls.values, fields["calls_made"].values)
    changed = {
        "calls": replace(calls, known=own & (is_leaf | is_owner)),
        "calls_made": Field.absent(len(is_leaf), Unit.COUNT),
        "cum_calls": replace(calls, values=below, known=own),
    }
    in_steps = ~_of_kind(fields, *MQ_TREE)
    for name in (prefix + metric.column for metric in ONLY_IN_STEPS for prefix in ("inline_", "cum_")):
        if field := fields.get(name):
            changed[name] = replace(field, known=in_steps if field.known is None else field.known & in_steps)
    return fields | changed


def _cumulative_as_inline(fields: Fields) -> Fields:
    """In a list of one level, as in one of modules, all that lies within a row is its own."""
    below = {name.replace("cum_", "inline_"): field for name, field in fields.items() if name.startswith("cum_")}
    below["calls"] = below.pop("inline_calls")
    return below


def _keep(listing: Listing, wanted: Mask) -> None:
    rows = np.flatnonzero(wanted)
    listing.fields = {name: field.take(rows) for name, field in listing.fields.items()}
    if listing.parent is not None:
        listing.parent = parents_within(listing.parent, rows)
    for name in ("section", "matched", "landmarks", "urgent"):
        if (column := getattr(listing, name)) is not None:
            setattr(listing, name, column[rows])
