"""The call tree, the flat lists and the callers, as `pex report` works them out, in a page's columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.analysis.listing.listing import Listing
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.platform import platform_of
from pex.analysis.query.query import Query
from pex.analysis.report_types import report_types
from pex.analysis.stacks.totals import grand_totals
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, sum_by
from pex.model.forest import over_subtrees, parents_within
from pex.model.metrics import (
    BREAKDOWN_METRICS,
    CPU,
    ELAPSED,
    OPTIONAL_METRICS,
    PROCEDURE_METRICS,
    SAMPLE_METRICS,
    SAMPLES,
    WAIT,
    WAIT_SAMPLES,
    Unit,
)
from pex.model.words import plural
from pex.render.viewer.names import Names

MOST_ROWS = 500_000
LEVELS = ("procedure", "class", "module", "program")
Table = dict[str, Any]
_Figures = dict[str, NDArray[Any]]


@dataclass
class Tables:
    """`collection` has calls or samples but not both, as `resolve_query` leaves it."""

    collection: Collection
    query: Query
    names: Names
    notices: list[str]

    @property
    def has_paths(self) -> bool:
        profile = self.collection.profile
        return profile.whole_stacks if profile else self.collection.hierarchical

    def metrics(self) -> list[dict[str, Any]]:
        """The metrics that were measured, each with the whole of which a row's figure is a share."""
        metrics = [m for m in platform_of(self.collection).metrics if m not in BREAKDOWN_METRICS]
        declared = [(m.name, "time" if m == ELAPSED and WAIT in metrics else m.title, m.unit) for m in metrics]
        declared += [(name, name, Unit.COUNT) for name in ("calls", "samples")]
        if profile := self.collection.profile:
            declared += [(m.name, m.title, m.unit) for m in SAMPLE_METRICS if m not in (SAMPLES, WAIT_SAMPLES)]
            wholes = self._of_samples({m.name: int(profile.stacks[m.name].sum()) for m in profile.metrics})
        else:
            wholes = grand_totals(self.collection)
        return [
            {"id": name, "title": title, "unit": unit.value, "whole": wholes[name]}
            for name, title, unit in declared
            if name in wholes
        ]

    def tree(self) -> dict[str, Table] | None:
        if not self.has_paths and not self.collection.profile:
            return None
        return self._merged_and_apart(replace(self.query, view="tree"), "procedure" if self.has_paths else "statement")

    def flat(self, level: str) -> dict[str, Table]:
        return self._merged_and_apart(replace(self.query, view="flat"), level)

    def nodes(self) -> dict[str, Table] | None:
        """The call graph's, where the flat list does not have them all: it may have only the lowest level."""
        if platform_of(self.collection).has_processes:
            return None
        return self._merged_and_apart(replace(self.query, view="flat", unfolded=True), "procedure")

    def callers(self, level: str) -> dict[str, Table] | None:
        return self._merged_and_apart(replace(self.query, type="callers"), level) if self.has_paths else None

    def _merged_and_apart(self, query: Query, level: str) -> dict[str, Table]:
        merged = replace(self.collection, merge_jobs=True)
        listing = report_types(merged)[str(query.type)].listing
        if not platform_of(merged).has_processes:  # With no threads, classes or modules, every level has all the rows.
            return {"merged": self._table(listing(merged, replace(query, unfolded=True)))}
        tables = {"merged": self._table(listing(merged, replace(query, by=(level,))))}
        if Owners.of(merged, Query(by=("thread",))).several:
            tables["apart"] = self._table(listing(merged, replace(query, by=("thread", level))))
        return tables

    def _table(self, listing: Listing) -> Table:
        fields, parent = listing.fields, listing.parent
        own, total = self._figures(fields, "inline_"), self._figures(fields, "cum_")
        if parent is not None and listing.is_nested:
            below = np.flatnonzero(parent != NONE)
            total, own = own, {k: v - sum_by(parent[below], v[below], len(v)) for k, v in own.items()}
        if parent is not None and "calls" in own:
            total["calls"] = over_subtrees(parent, fields["calls"].values)
        rows = self._heaviest(listing, (own if parent is None and "caller" not in fields else total)[ELAPSED.name])
        table = {
            "code": self.names.numbers(fields, fields["kind"].values[rows]),
            "thread": fields["pid"].values[rows],
            "own": {name: column[rows] for name, column in own.items()},
            "total": {name: column[rows] for name, column in total.items()},
        }
        if parent is not None:
            table["parent"] = parents_within(parent, rows)
        if "caller" in fields:
            table["caller"] = self.names.numbers(fields, fields["caller"].values[rows])
        return table | {
            name: column_of(fields[name])[rows] for name in ("recursive", "unfinished", "margin") if name in fields
        }

    def _figures(self, fields: Fields, prefix: str) -> _Figures:
        if profile := self.collection.profile:
            sampled = {m.name: fields[prefix.replace("inline_", "") + m.column] for m in profile.metrics}
            is_measured = _is_measured(sampled[SAMPLES.name])
            return self._of_samples({name: column_of(each) for name, each in sampled.items()}) if is_measured else {}
        found = {
            m.name: fields[prefix + m.column]
            for m in PROCEDURE_METRICS + OPTIONAL_METRICS
            if prefix + m.column in fields and m not in BREAKDOWN_METRICS
        }
        found["margin"] = fields[f"{prefix}margin_us"]
        found |= {"calls": fields["calls"]} if prefix == "inline_" else {}
        if "calls" in found and "caller" in fields:
            found["calls"] = fields.get("cum_calls", fields["calls"])  # For a job or a queue, the calls below it.
        times = (ELAPSED.name, CPU.name, WAIT.name)
        return {name: column_of(field) for name, field in found.items() if field.total is not None or name in times}

    def _of_samples(self, figures: dict[str, Any]) -> dict[str, Any]:
        """A sample stands for one interval."""
        assert self.collection.profile
        each, cpu, wait = self.collection.profile.interval_ns, figures[SAMPLES.name], figures.pop(WAIT_SAMPLES.name)
        return {ELAPSED.name: (cpu + wait) * each, CPU.name: cpu * each, WAIT.name: wait * each, **figures}

    def _heaviest(self, listing: Listing, weight: NDArray[Any]) -> Column:
        """A parent comes before its children and weighs no less, so what is left of a tree is a tree."""
        if len(weight) <= MOST_ROWS:
            return np.arange(len(weight))
        notice = (
            f"The page holds the {MOST_ROWS:,} {plural(listing.noun)} with most time, and leaves the rest out. "
            "Their time still counts in the totals, and `pex report` has every row."
        )
        self.notices += [notice] * (notice not in self.notices)
        return np.sort(np.argsort(-weight, kind="stable")[:MOST_ROWS])


def column_of(field: Field) -> NDArray[Any]:
    """What was not measured is NaN."""
    return field.values if field.known is None or field.known.all() else np.where(field.known, field.values, np.nan)


def _is_measured(field: Field) -> bool:
    return field.known is None or not len(field.known) or bool(field.known.any())
