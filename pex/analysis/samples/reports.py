"""Chooses among the reports on samples, and what a table of them offers next."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.arrange import arrange
from pex.analysis.listing.listing import Listing, Report
from pex.analysis.query.query import Query
from pex.analysis.samples.call_tree import call_tree_listing
from pex.analysis.samples.columns import has_any
from pex.analysis.samples.containment import containment_listing
from pex.analysis.samples.flat import flat_listing
from pex.analysis.samples.scope import Scope
from pex.model.collection import Collection
from pex.model.profile import Profile

_HOT_ROWS = 5
_MUCH_IN_LIBRARIES = 0.2


def profile_listing(collection: Collection, query: Query) -> Listing:
    scope = Scope.of(collection, query)
    if query.view != "tree":
        return flat_listing(scope)
    if scope.profile.whole_stacks and scope.level != "range":
        return call_tree_listing(scope)
    return containment_listing(scope if query.level else replace(scope, level="statement"))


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
        listing = flat_listing(Scope.of(report.collection, replace(query, by=(level,), charge_back=charge_back)))
        hottest = arrange(report.collection, replace(listing, title=title), replace(query, unfolded=True))
        shown = {name: field.take(hottest.rows.order) for name, field in hottest.rows.fields.items()}
        if has_any(shown, "source") or (level == "procedure" and report.listing.parent is not None and report.omitted):
            return hottest
    return None


def _is_much_in_native_libraries(collection: Collection) -> bool:
    """Their statements have no text, or none that the reader can change."""
    profile = collection.profile
    assert profile is not None
    in_library = np.array([location.is_system and location.image is not None for location in profile.locations], bool)
    samples = profile.stacks.samples
    return bool(samples[in_library[profile.stacks.location]].sum() > _MUCH_IN_LIBRARIES * samples.sum())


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
