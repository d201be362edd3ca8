"""Chooses among the reports on samples, and what a table of them offers next."""

from dataclasses import replace

from pex.analysis.arrange import arrange
from pex.analysis.listing import Listing, Report
from pex.analysis.profile.call_tree import call_tree_listing
from pex.analysis.profile.containment import containment_listing
from pex.analysis.profile.flat import flat_listing
from pex.analysis.profile.layout import has_any
from pex.analysis.profile.scope import Scope
from pex.analysis.query import Query
from pex.model.collection import Collection
from pex.model.profile import Profile

_HOT_ROWS = 5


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
    for level, title in (("statement", "Hottest statements"), ("procedure", "Most samples of their own")):
        listing = flat_listing(Scope.of(report.collection, replace(query, by=(level,))))
        hottest = arrange(report.collection, replace(listing, title=title), replace(query, unfolded=True))
        shown = {name: field.take(hottest.rows.order) for name, field in hottest.rows.fields.items()}
        if has_any(shown, "source") or (level == "procedure" and report.listing.parent is not None and report.omitted):
            return hottest
    return None


def further_options(profile: Profile, query: Query) -> list[str]:
    if query.type == "svc":
        return [] if query.level else ["--type svc --by procedure"]
    if query.type != "profile":
        return []
    options = ["--source"] * (not query.source) + ["--by statement"] * (query.level != "statement")
    if not query.charge_back and any(place.is_system for place in profile.places):
        options.append("--charge-back")
    options += ["--type svc"] * bool(profile.system_calls.method)
    return [*options, "--flat" if query.view == "tree" else "--tree"]
