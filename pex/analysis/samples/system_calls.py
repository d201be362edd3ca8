"""The report on system calls: a row for each name, or for each name and the job, thread or code that made it."""

import numpy as np

from pex.analysis.listing.listing import Listing, Need, Shown
from pex.analysis.listing.rows import Field
from pex.analysis.naming.code import NO_CODE
from pex.analysis.query.query import Query
from pex.analysis.samples.columns import of_ranges, subjects
from pex.analysis.samples.locations import paying_locations
from pex.analysis.samples.missing_source import reasons
from pex.analysis.samples.scope import Scope
from pex.analysis.stacks.figures import shown_owner
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, group_ids, sum_by
from pex.model.errors import PexError
from pex.model.forest import nearest
from pex.model.metrics import Unit
from pex.model.patterns import matches
from pex.model.profile import BY_HOOKS, LOWER_BOUNDS
from pex.model.symbol import SymbolKind

_WORTH_TEXT = 0.05
"""Of the calls. A program's start alone makes a good part of them."""
_NO_PYTHON = (
    f"Python procedures are seen as callers only by {BY_HOOKS}. "
    "For them, have pex launch the job with PEXPLORE_SVC=agent in the environment."
)


def inexact(collection: Collection) -> list[str]:
    """Nothing if the collection's own warnings say so, with the cause."""
    calls = collection.profile and collection.profile.system_calls
    is_said = any(warning.startswith(LOWER_BOUNDS) for warning in collection.warnings)
    return [LOWER_BOUNDS] if calls and calls.method and not calls.exact and not is_said else []


def svc_listing(collection: Collection, query: Query) -> Listing:
    scope = Scope.of(collection, query)
    calls = scope.profile.system_calls
    if not calls.method:
        raise PexError(
            f"{collection.name} has no counts of system calls. Collect again with svc = true in the definition, "
            "as after `pex define SVCPROF --type profile --svc true`."
        )
    location = _calling_locations(scope)
    named = np.array([any(matches(pattern, name) for pattern in query.match) for name in calls.names], bool)
    wanted = (scope.matched[location] | named[calls.name]) & scope.in_ranges[location] & (calls.count > 0)
    if scope.level == "range":
        parts = [np.flatnonzero(wanted & each.holds[location]) for each in scope.ranges]
        rows = np.concatenate(parts)
        site = np.repeat([scope.sites.of_range(each) for each in scope.ranges], [len(part) for part in parts])
    else:
        rows = np.flatnonzero(wanted)
        site = scope.site_of_location()[location[rows]] if query.level else np.full(len(rows), NO_CODE)
    owner, name = scope.owner[calls.stack[rows]], calls.name[rows]
    group, first = group_ids(group_ids(site, owner)[0], name)

    total = int(calls.count.sum())
    fields = {
        "svc": Field(name[first], lookup=calls.names),
        "count": Field(sum_by(group, calls.count[rows], len(first)), Unit.COUNT, total=total),
        "exact": Field(np.zeros(len(first), np.int64), lookup=[calls.exact]),
        **scope.sites.fields(site[first]),
        **scope.owners.fields(owner[first]),
    }
    no_match = [f"No system call or {scope.level} matches {' or '.join(query.match)}."] if query.match else []
    return Listing(
        title=f"System calls{of_ranges(scope)}, counted by {calls.method}",
        noun="row" if query.by else "name",
        fields=fields,
        default_sort="count",
        subjects=("svc", *(subjects(scope, fields) if query.level else ())),
        shown=[
            Shown("count", "count" if calls.exact else "at least", Need.ALWAYS),
            *(shown_owner(scope.owners) if query.owner or scope.owners.several else []),
            *[Shown("address_from", "address", Need.ALWAYS)] * (scope.level == "instruction"),
        ],
        base=f"% is of all {total:,} that were counted." if total else "",
        additive=("count",),
        warnings=[
            *inexact(collection),
            *([_NO_PYTHON] if _lacks_python(scope) else []),
            *([] if len(rows) else no_match),
            *scope.cautions(),
            *(
                reasons(scope, location[rows], calls.count[rows], share=_WORTH_TEXT)
                if scope.level == "statement"
                else []
            ),
        ],
        notes=[_whose(scope)] if query.level else [],
        if_empty="No system call to show.",
    )


def _calling_locations(scope: Scope) -> Column:
    """For each entry of the counts, the location that is held to have made the call."""
    stacks, leaf = scope.profile.stacks, scope.profile.system_calls.stack
    if not scope.ranges:
        return (stacks.location if scope.level == "instruction" else paying_locations(scope.collection, scope.profile))[
            leaf
        ]
    caller = nearest(stacks.parent, scope.in_ranges[stacks.location])[leaf]
    return stacks.location[np.where(caller == NONE, leaf, caller)]


def _lacks_python(scope: Scope) -> bool:
    if not scope.query.level or scope.level == "instruction" or scope.ranges:
        return False
    has_python = any(symbol.kind is SymbolKind.PYTHON for symbol in scope.collection.symbols)
    return has_python and scope.profile.system_calls.method != BY_HOOKS


def _whose(scope: Scope) -> str:
    if scope.ranges:
        return "A call counts for the innermost frame of its stack that lies in a range."
    if scope.level == "instruction":
        return "A call counts for the instruction that entered the kernel."
    return "A call counts for the nearest application code on its stack, or if there is none for the code that made it."
