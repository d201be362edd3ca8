"""The report on system calls: a row for each name, or for each name and the job, thread or code that made it."""

import numpy as np

from pex.analysis.listing.code import NO_CODE
from pex.analysis.listing.listing import Listing, TableColumn
from pex.analysis.listing.rows import Field
from pex.analysis.query.query import Query
from pex.analysis.samples.columns import of_ranges, subjects
from pex.analysis.samples.missing_source import reasons
from pex.analysis.samples.selection import SampleSelection
from pex.analysis.stacks.figures import shown_owner
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, group_ids, sum_by
from pex.model.errors import PexError
from pex.model.forest import nearest
from pex.model.metrics import Unit
from pex.model.patterns import matches
from pex.model.samples.profile import BY_HOOKS, LOWER_BOUNDS
from pex.runtimes.languages import MANAGED_LANGUAGES

_WORTH_TEXT = 0.05
"""The share of the calls above which missing source text earns a warning. A program's start makes many calls."""


def inexact(collection: Collection) -> list[str]:
    """Nothing if the collection's own warnings say so, with the cause."""
    calls = collection.profile and collection.profile.system_calls
    is_said = any(warning.startswith(LOWER_BOUNDS) for warning in collection.warnings)
    return [LOWER_BOUNDS] if calls and calls.method and not calls.exact and not is_said else []


def svc_listing(collection: Collection, query: Query) -> Listing:
    selection = SampleSelection.of(collection, query)
    calls = selection.profile.system_calls
    if not calls.method:
        raise PexError(
            f"{collection.name} has no counts of system calls. Collect again with svc = true in the definition, "
            "as after `pex define SVCPROF --type profile --svc true`."
        )
    location = _calling_locations(selection)
    named = np.array([any(matches(pattern, name) for pattern in query.match) for name in calls.names], bool)
    wanted = (selection.matched[location] | named[calls.name]) & selection.in_ranges[location] & (calls.count > 0)
    if selection.level == "range":
        parts = [np.flatnonzero(wanted & each.holds[location]) for each in selection.ranges]
        rows = np.concatenate(parts)
        region = np.repeat(
            [selection.regions.of_range(each) for each in selection.ranges], [len(part) for part in parts]
        )
    else:
        rows = np.flatnonzero(wanted)
        region = selection.code[location[rows]] if query.level else np.full(len(rows), NO_CODE)
    owner, name = selection.owner[calls.stack[rows]], calls.name[rows]
    group, first = group_ids(group_ids(region, owner)[0], name)

    total = int(calls.count.sum())
    fields = {
        "svc": Field(name[first], lookup=calls.names),
        "count": Field(sum_by(group, calls.count[rows], len(first)), Unit.COUNT, total=total),
        "exact": Field(np.zeros(len(first), np.int64), lookup=[calls.exact]),
        **selection.regions.fields(region[first]),
        **selection.owners.fields(owner[first]),
    }
    no_match = [f"No system call or {selection.level} matches {' or '.join(query.match)}."] if query.match else []
    return Listing(
        title=f"System calls{of_ranges(selection)}, counted by {calls.method}",
        noun="row" if query.by else "name",
        fields=fields,
        default_sort="count",
        subjects=("svc", *(subjects(selection, fields) if query.level else ())),
        shown=[
            TableColumn("count", "count" if calls.exact else "at least"),
            *(shown_owner(selection.owners) if query.owner or selection.owners.several else []),
            *[TableColumn("address_from", "address")] * (selection.level == "instruction"),
        ],
        base=f"% is of all {total:,} that were counted." if total else "",
        additive=("count",),
        warnings=[
            *inexact(collection),
            *_unseen_callers(selection),
            *([] if len(rows) else no_match),
            *selection.cautions(),
            *(
                reasons(selection, location[rows], calls.count[rows], share=_WORTH_TEXT)
                if selection.level == "statement"
                else []
            ),
        ],
        notes=[_whose(selection)] if query.level else [],
        if_empty="No system call to show.",
    )


def _calling_locations(selection: SampleSelection) -> Column:
    """For each entry of the counts, the location that is held to have made the call."""
    stacks, leaf = selection.profile.stacks, selection.profile.system_calls.stack
    if not selection.ranges:
        return (stacks.location if selection.level == "instruction" else selection.payer)[leaf]
    caller = nearest(stacks.parent, selection.in_ranges[stacks.location])[leaf]
    return stacks.location[np.where(caller == NONE, leaf, caller)]


def _unseen_callers(selection: SampleSelection) -> list[str]:
    """The kernel sees only native frames."""
    if not selection.query.level or selection.level == "instruction" or selection.ranges:
        return []
    kinds = {symbol.kind for symbol in selection.collection.symbols}
    return [
        f"{language.title} procedures are seen as callers only by {BY_HOOKS}. "
        "For them, have pex launch the job with PEXPLORE_SVC=agent in the environment."
        for language in MANAGED_LANGUAGES
        if language.kinds[0] in kinds and selection.profile.system_calls.method != BY_HOOKS
    ]


def _whose(selection: SampleSelection) -> str:
    if selection.ranges:
        return "A call counts for the innermost frame of its stack that lies in a range."
    if selection.level == "instruction":
        return "A call counts for the instruction that entered the kernel."
    return "A call counts for the nearest application code on its stack, or if there is none for the code that made it."
