"""How tables and the viewer speak of a collection from z/OS."""

from collections.abc import Mapping

import numpy as np

from pex.analysis.jobs.unattributed import INCOMPLETE
from pex.analysis.listing.listing import Report
from pex.analysis.listing.rows import Row
from pex.analysis.stacks.totals import grand_totals
from pex.model.collection import Collection
from pex.model.symbol import SymbolKind
from pex.render.terminal.labels import Label, row_marks
from pex.render.terminal.prose import Prose, omitted_rows
from pex.render.text import printable
from pex.render.units import counted, duration, total_amount
from pex.zos.terms import JOB_TREE, METRICS, MQ_TREE, trees_of

_SYSTEMS_NAMED = 6
_COUNTED = {
    JOB_TREE: (SymbolKind.JOB, "job", SymbolKind.PROGRAM, "step"),
    MQ_TREE: (SymbolKind.CONNECTION, "MQ connection", SymbolKind.CALL, "MQ call"),
}


class ZosProse(Prose):
    viewer_terms: Mapping[str, object] = {
        "elapsed": "time covered",
        "row": "row",
        "nameColumn": "NAME",
        "ranked": "programs and calls",
        "root": "(the top)",
        "whyNoView": "SMF records hold totals. They have no source statements, and no events in order of time.",
        "kinds": {kind: (kind, "of") for kind in ("system", "job", "step", "queue")}
        | {"connection": ("connection", "over"), "program": ("program", ""), "call": ("", "")},
    }

    def label(self, row: Row, subject: str, *, hot: bool = False, bare: bool = False) -> Label:
        if row.get("fold") or not (row.get("kind") or row["job"]):
            return super().label(row, subject, hot=hot, bare=bare)
        if subject == "caller":
            return _label(row["caller"] or "-", row["caller_kind"], row["caller_module"])
        if row.get("kind"):
            return _label(row["procedure"], row["kind"], row["module"], row_marks(row), in_tree="depth" in row)
        return Label(printable(row["job"] + (f" [{row['job_id']}]" if row["job_id"] else "")), marks=row_marks(row))

    def headline(self, collection: Collection) -> str:
        systems = sorted({job.system for job in collection.jobs})
        named = ", ".join(systems) if len(systems) <= _SYSTEMS_NAMED else counted(len(systems), "system")
        return f"{collection.name}: SMF records from z/OS, of {named}"

    def facts(self, report: Report) -> list[str]:
        totals = grand_totals(report.collection)
        figures = [f"{total_amount(totals[m.name], m.unit)} {m.title}" for m in METRICS if totals.get(m.name)]
        return [line for line in (contents(report.collection), " · ".join(figures)) if line]

    def cautions(self, report: Report) -> list[str]:
        return report.warnings or [INCOMPLETE] * (not report.collection.complete)

    def notes(self, report: Report) -> list[str]:
        legend = omitted_rows(report)
        legend += ["0 runs: the step was flushed."] * (0 in report.rows.column("cum_calls"))
        legend += ["(unfinished): the dump lacks its end."] * any(report.rows.column("unfinished"))
        return [" ".join(legend), *report.listing.notes]


def contents(collection: Collection) -> str:
    """The period that the records cover, and how many jobs, steps, connections and MQ calls they hold."""
    tree, parts = collection.tree, [f"From {collection.started:%Y-%m-%d %H:%M}"]
    if collection.elapsed_ns:
        parts[0] += f", for {duration(collection.elapsed_ns / 1000)}"
    kinds = np.array([symbol.kind for symbol in collection.symbols])[tree.location]
    for owner, owner_noun, leaf, leaf_noun in map(_COUNTED.__getitem__, trees_of(collection)):
        parts.append(counted(int((kinds == owner).sum()), owner_noun))
        parts.append(counted(int(tree["calls"][kinds == leaf].sum()), leaf_noun))
    return " · ".join(parts)


def _label(name: str, kind: str | None, module: str | None, marks: str = "", *, in_tree: bool = False) -> Label:
    """A job, its step and its program often share a name, so each says what it is. Many jobs have a STEP1."""
    if kind == "step" and not in_tree:
        return Label(printable(name), marks=printable(f" of {module}") + marks)
    locations = [] if kind in (None, "call") else [str(kind)]
    if module and kind == "connection":
        marks = printable(f" [{module}]") + marks
    elif module and kind == "queue":
        locations.insert(0, printable(f"queue of {module}"))
    return Label(printable(name), tuple(locations), marks=marks)
