"""Chooses among the reports on samples, and what a table of them offers next."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.arrange import arrange
from pex.analysis.listing.listing import Listing, Report
from pex.analysis.listing.rows import Field
from pex.analysis.query.query import Query
from pex.analysis.samples.columns import has_any, sample_listing
from pex.analysis.samples.containment import containment_listing
from pex.analysis.samples.selection import SampleSelection
from pex.analysis.stacks.callers import caller_rows, with_level
from pex.analysis.stacks.flat import code_keys, flat_rows, rows_by_code
from pex.analysis.stacks.selection import Grouped
from pex.analysis.stacks.totals import Totals
from pex.analysis.stacks.tree import tree_rows
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.metrics import SAMPLE_METRICS, Unit
from pex.model.samples.profile import Profile
from pex.model.stacks import any_figure

_HOT_ROWS = 5
_MUCH_IN_LIBRARIES = 0.2


def profile_listing(collection: Collection, query: Query) -> Listing:
    selection = SampleSelection.of(collection, query)
    if query.view != "tree":
        return _flat_listing(selection)
    if selection.profile.whole_stacks and selection.level != "range":
        return sample_listing(selection, tree_rows(selection))
    return containment_listing(selection if query.level else replace(selection, level="statement"))


def sampled_callers_listing(collection: Collection, query: Query) -> Listing:
    selection = SampleSelection.of(collection, with_level(query))
    if not selection.profile.whole_stacks:
        raise PexError(
            f"{collection.name} is a program profile: it keeps no stacks, so it does not know who called whom. For "
            f'callers, collect again with prftype = "*JOB", as in `pex run ALLJOBPROF -- '
            f"{collection.command or 'COMMAND'}`."
        )
    listing = sample_listing(selection, caller_rows(selection))
    fields, interval = listing.fields, float(selection.profile.interval_ns)

    def time(*counts: Field) -> Field:
        total = sum(each.total or 0 for each in counts) * interval
        return Field(np.sum([each.values for each in counts], axis=0) * interval, Unit.NANOSECONDS, total=int(total))

    fields |= {
        "calls": Field.absent(len(listing), Unit.COUNT),
        "cum_elapsed_us": time(fields["cum_samples"], fields["cum_wait_samples"]),
        "cum_cpu_us": time(fields["cum_samples"]),
    }
    return replace(listing, subjects=(selection.level, "caller"), additive=tuple(m.column for m in SAMPLE_METRICS))


def _flat_listing(selection: SampleSelection) -> Listing:
    return sample_listing(selection, _range_rows(selection) if selection.level == "range" else flat_rows(selection))


def _range_rows(selection: SampleSelection) -> Grouped:
    """Ranges may overlap, so each is added up alone. One without samples has a row too, which belongs to nobody."""
    parts, count = [], len(selection.owners.entries)
    for each in selection.ranges:
        region = selection.regions.of_range(each)
        key = code_keys(selection, selection.stacks, np.full(len(each.holds), region), each.holds & selection.selected)
        totals = selection.add_up(key, also=np.array([(region + 1) * count - 1]))
        rows = np.flatnonzero(any_figure(totals.cumulative or totals.own, len(totals.key)))
        parts.append(totals.take(rows if len(rows) else np.array([-1])))
    return rows_by_code(selection, Totals.joined(parts))


def hot_spots(report: Report, query: Query) -> Report | None:
    """Below the default table: the hottest statements if they have text, or else what a cut tree may hide."""
    query = replace(query, view="flat", top=_HOT_ROWS, min_percent=1)
    choices = [
        ("statement", "Hottest statements", query.charge_back),
        ("procedure", "Most samples of their own", query.charge_back),
    ]
    if _is_much_in_native_libraries(report.collection):
        choices.insert(0, ("statement", "Hottest statements, with the system code that they call", True))
    for level, title, charge_back in choices:
        narrowed = replace(query, by=(level,), charge_back=charge_back)
        listing = _flat_listing(SampleSelection.of(report.collection, narrowed))
        hottest = arrange(report.collection, replace(listing, title=title), replace(query, unfolded=True))
        shown = {name: field.take(hottest.rows.order) for name, field in hottest.rows.fields.items()}
        if has_any(shown, "source") or (level == "procedure" and report.listing.parent is not None and report.omitted):
            return hottest
    return None


def _is_much_in_native_libraries(collection: Collection) -> bool:
    """Native libraries' statements have no text, or none that the reader can change."""
    profile = collection.profile
    assert profile is not None
    in_library = profile.rows_where(lambda location: location.is_system and location.image is not None)
    samples = profile.stacks["samples"]
    return bool(samples[in_library].sum() > _MUCH_IN_LIBRARIES * samples.sum())


def further_options(profile: Profile, query: Query) -> list[str]:
    if query.type == "svc":
        return [] if query.level else ["--type svc --by procedure"]
    if query.type != "profile":
        return []
    options = ["--source"] * (not query.source) + ["--by statement"] * (query.level != "statement")
    if not query.charge_back and any(location.is_system for location in profile.locations):
        options.append("--charge-back")
    options += ["--type svc"] * bool(profile.system_calls.method)
    return [*options, "--flat" if query.view == "tree" else "--tree"]
