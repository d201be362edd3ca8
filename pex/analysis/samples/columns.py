"""What the tables of samples share: their columns, the base of their percentages, and their warnings."""

from collections.abc import Sequence

import numpy as np

from pex.analysis.listing.listing import BAR, Listing, Need, Shown
from pex.analysis.listing.rows import Fields
from pex.analysis.samples.locations import in_system
from pex.analysis.samples.missing_source import missing_source
from pex.analysis.samples.quality import modules_without_samples, too_few
from pex.analysis.samples.scope import Scope
from pex.analysis.stacks.figures import shown_owner
from pex.model.columns import Column, Mask

_URGENT_ROWS, _URGENT_SHARE = 5, 0.01
_MUCH_WAIT, _MUCH_SYSTEM = 0.1, 0.25
_OWN = ("samples", "wait_samples", "charged_samples", "charged_wait_samples")
_NO_STACKS = 'a program profile keeps no stacks. Collect with prftype = "*JOB", as ALLJOBPROF does'


def sample_listing(scope: Scope, fields: Fields, title: str, noun: str, *, by_cumulative: bool = False) -> Listing:
    """`by_cumulative` is as for `Tally.columns`."""
    prefix = "cum_" if by_cumulative else ""
    summed = ("cum_samples", "cum_wait_samples") if by_cumulative else [name for name in _OWN if name in fields]
    shows_source = scope.level in ("statement", "instruction") or scope.query.source
    return Listing(
        title=title,
        noun=noun,
        fields=fields,
        default_sort=f"{prefix}samples",
        subjects=subjects(scope, fields),
        shown=_shown(scope, fields, prefix),
        has_shares=False,
        base=_base(scope),
        bar=(f"{prefix}samples", f"{prefix}wait_samples"),
        additive=(*summed, "percent", "wait_percent"),
        urgent=urgent(fields, np.ones(len(fields["samples"].values), bool)),
        unmeasured={} if scope.profile.whole_stacks else dict.fromkeys(("cum_samples", "cum_wait_samples"), _NO_STACKS),
        warnings=[
            *too_few(scope.profile),
            *scope.warnings,
            *scope.cautions(),
            *(missing_source(scope) if shows_source else []),
        ],
        notes=_notes(scope),
        if_empty="" if len(scope.stacks) else "No sample was taken.",
    )


def subjects(scope: Scope, fields: Fields) -> tuple[str, ...]:
    """The row's name, and its text if any row has one."""
    if scope.query.by_owner_alone:
        return (str(scope.query.owner),)
    if scope.level not in ("statement", "instruction"):
        return (scope.level,)
    texts = ("instruction", "source") if scope.level == "instruction" else ("source",)
    return ("statement", *[name for name in texts if has_any(fields, name)][:1])


def has_any(fields: Fields, name: str) -> bool:
    field = fields[name]
    return any(field.lookup and field.lookup[index] for index in np.unique(field.values).tolist())


def urgent(fields: Fields, candidates: Mask) -> Mask:
    """The rows that wait most and those that compute most, so that neither order hides the other kind."""
    found = np.zeros(len(candidates), bool)
    for name in ("samples", "wait_samples"):
        values: Column = fields[name].values * candidates
        top = np.argsort(-values, kind="stable")[:_URGENT_ROWS]
        found[top] |= values[top] >= max(1, _URGENT_SHARE * (fields[name].total or 0))
    return found


def owner_columns(scope: Scope) -> list[Shown]:
    query, owners = scope.query, scope.owners
    return shown_owner(owners) if not query.by_owner_alone and (query.owner or owners.several) else []


def of_ranges(scope: Scope) -> str:
    """For a title."""
    return f" in {_listed([each.program for each in scope.ranges])}" if scope.ranges else ""


def _shown(scope: Scope, fields: Fields, prefix: str) -> list[Shown]:
    cpu, wait = (fields[name].total or 0 for name in ("samples", "wait_samples"))
    by_wait = "wait" in (scope.query.sort or "").lower()
    share = [Shown("percent", "%", Need.ALWAYS), Shown(BAR, "", Need.MEDIUM), Shown("margin", "±", Need.HIGH)]
    counts = [Shown("samples", "samples", Need.ALWAYS), Shown("cum_samples", "total", Need.MEDIUM)]
    if prefix:
        counts = [Shown("cum_samples", "total", Need.ALWAYS), Shown("samples", "self", Need.HIGH)]
    elif scope.query.by_owner_alone and not scope.query.match:
        del counts[1]
    rest = [
        Shown(f"{prefix}wait_samples", "wait", Need.ALWAYS if wait >= _MUCH_WAIT * cpu else Need.HIGH, True),
        *[Shown("wait_percent", "wait %", Need.HIGH)] * by_wait,
    ]
    if scope.query.charge_back:
        rest += [
            Shown("charged_samples", "charged", Need.ALWAYS),
            Shown("charged_wait_samples", "charged wait", Need.LOW, hide_if_empty=True),
            Shown("charged_through", "through", Need.HIGH),
        ]
    if scope.query.view == "tree":
        return [*share, *counts, *rest]
    rest += owner_columns(scope)
    if scope.level in ("module", "range") and not prefix:  # In the order of SM2-PA's table.
        span = [Shown("address_from", "from", Need.ALWAYS), Shown("address_to", "to", Need.ALWAYS)]
        name, bar = Shown(scope.level, scope.level, Need.ALWAYS), Shown(BAR, "", Need.ALWAYS)
        return [name, *span, counts[0], share[0], share[2], bar, *counts[1:], *rest]
    return [*share, *counts, *rest, *[Shown("address_from", "address", Need.ALWAYS)] * (scope.level == "instruction")]


def _base(scope: Scope) -> str:
    stacks = scope.stacks
    if not (total := int(stacks.samples.sum())):
        return "No sample was on a processor."
    misses = ", misses included" if scope.missed[scope.profile.stacks.location].any() else ""
    return f"% is of all {total:,} sample{'s' * (total != 1)} on a processor{misses}; ± is its 95% margin."


def _notes(scope: Scope) -> list[str]:
    query, stacks, notes = scope.query, scope.stacks, []
    if scope.level == "module" and (idle := modules_without_samples(scope.collection, scope.profile)) is not None:
        notes.append(f"Modules without samples: {idle:,}.")
    if any(":" not in text for text in query.ranges):
        notes.append("A range without PROGRAM: is in the application's hottest native program.")
    if query.charge_back:
        notes.append("charged: samples in system code, the kernel or misses, counted for the code that called them.")
    elif not query.by_owner_alone and (query.source or scope.level in ("paragraph", "statement")):
        system = in_system(scope.collection, scope.profile)[stacks.location]
        counts = stacks.samples + stacks.wait_samples
        if counts[system].sum() > _MUCH_SYSTEM * counts.sum():
            notes.append("Much of the time is in system code. --charge-back gives it to the statements that called it.")
    if stacks.wait_samples.any() and (added_up := scope.owners.added_up()):
        notes.append(f"Waits are those of {added_up}, added up.")
    return notes


def _listed(names: Sequence[str]) -> str:
    return " and ".join(dict.fromkeys(names))
