"""A profile's annotated listings, as `pex report --source` works them out, in a page's columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from pex.analysis.listing.owners import Owners
from pex.analysis.query.query import Query
from pex.analysis.samples.source import source_report
from pex.model.collection import Collection
from pex.model.columns import empty_column
from pex.model.metrics import SAMPLE_METRICS
from pex.render.terminal.sample_labels import listed_line
from pex.render.text import printable
from pex.render.viewer.figures import column_of
from pex.render.viewer.names import Names

MOST_LISTINGS = 1000
_FIGURES = {start + m.name: start + m.column for m in SAMPLE_METRICS for start in ("", "cum_", "system_")}
"""The report's column for each figure of the page."""


def listings(collection: Collection, query: Query, names: Names, notices: list[str]) -> dict[str, Any] | None:
    """`collection` has samples and no calls."""
    assert collection.profile
    merged = replace(collection, merge_jobs=True)
    query = replace(query, source=True, top=MOST_LISTINGS, match=("*",) * collection.profile.whole_stacks)
    tables = {"merged": _table(merged, query, names, notices)}
    if Owners.of(merged, Query(by=("thread",))).several:
        tables["apart"] = _table(merged, replace(query, by=("thread",)), names, [])
    whole = int(collection.profile.stacks["samples"].sum())
    return {**tables, "whole": whole} if tables["merged"]["text"] else None


def _table(collection: Collection, query: Query, names: Names, notices: list[str]) -> dict[str, Any]:
    """A row for each line of each listing, in order."""
    report = source_report(collection, query)
    fields, parts = report.rows.fields, report.parts
    if report.omitted:
        notices.append(f"The page has listings of the {MOST_LISTINGS:,} procedures with most samples.")
    lines = [(row, part.heading) for part in parts for row in part.rows]
    codes = [np.full(len(part.rows), names.of_row(part.heading)) for part in parts]
    return {
        "code": np.concatenate([empty_column(), *codes]),
        "thread": fields["pid"].values,
        "line": ["" if row["line"] is None else listed_line(row, heading) for row, heading in lines],
        "text": [printable((row["source"] or "").rstrip().expandtabs(4)) for row, _ in lines],
        "figures": {
            key: column_of(fields[name]) for key, name in _FIGURES.items() if name in fields and fields[name].total
        },
        "warnings": [printable(warning) for warning in report.listing.warnings],
    }
