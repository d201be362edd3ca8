"""The heap's call tree, as `pex report --type heap --tree` works it out, in a page's columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from pex.analysis.heap.report import heap_listing
from pex.analysis.listing.owners import Owners
from pex.analysis.paths.measures import measures
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.forest import parents_within
from pex.render.viewer.figures import MOST_ROWS
from pex.render.viewer.names import Names


def heap_tree(collection: Collection, query: Query, names: Names, notices: list[str]) -> dict[str, Any] | None:
    if not (heap := collection.heap) or not len(heap.stacks):
        return None
    merged = replace(collection, merge_jobs=True)
    metrics = [measure.metric for measure in measures(collection) if measure.source == "heap"]

    def table(*by: str) -> dict[str, Any]:
        listing = heap_listing(merged, replace(query, type="heap", view="tree", by=by))
        fields, rows = listing.fields, np.arange(len(listing))
        assert listing.parent is not None
        if len(rows) > MOST_ROWS:  # A parent comes before its children and has no less, so a tree is left.
            rows = np.sort(np.argsort(-fields["cum_bytes"].values, kind="stable")[:MOST_ROWS])
            notice = f"The page holds the {MOST_ROWS:,} paths of the heap that allocated most. `pex report` has all."
            notices.extend({notice} - {*notices})
        return {
            "code": names.numbers(fields, fields["kind"].values[rows]),
            "thread": fields["pid"].values[rows],
            "parent": parents_within(listing.parent, rows),
            "own": {metric.name: fields[metric.column].values[rows] for metric in metrics},
            "total": {metric.name: fields[f"cum_{metric.column}"].values[rows] for metric in metrics},
        }

    tree = {"merged": table("procedure")}
    if Owners.of(merged, Query(by=("thread",))).several:
        tree["apart"] = table("thread", "procedure")
    wholes = [(metric, int(heap.stacks[metric.name].sum())) for metric in metrics]
    declared = [{"id": each.name, "title": each.title, "unit": each.unit.value, "whole": n} for each, n in wholes]
    return {"metrics": declared, "tree": tree, "isSampled": bool(heap.sample_bytes)}
