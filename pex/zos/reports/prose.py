"""The sentences around a table, for a collection that was imported from z/OS."""

import numpy as np

from pex.analysis.stacks.totals import grand_totals
from pex.model.collection import Collection
from pex.model.symbol import SymbolKind
from pex.render.units import counted, duration, total_amount
from pex.zos.reports.terms import JOB_TREE, MQ_TREE, TITLES, trees_of

_SYSTEMS_NAMED = 6
_COUNTED = {
    JOB_TREE: (SymbolKind.JOB, "job", SymbolKind.PROGRAM, "step"),
    MQ_TREE: (SymbolKind.CONNECTION, "MQ connection", SymbolKind.CALL, "MQ call"),
}


def zos_headline(collection: Collection) -> str:
    systems = sorted({job.system for job in collection.jobs})
    named = ", ".join(systems) if len(systems) <= _SYSTEMS_NAMED else counted(len(systems), "system")
    return f"{collection.name}: SMF records from z/OS, of {named}"


def zos_facts(collection: Collection) -> list[str]:
    tree, first = collection.tree, [f"From {collection.started:%Y-%m-%d %H:%M}"]
    if collection.elapsed_ns:
        first[0] += f", for {duration(collection.elapsed_ns / 1000)}"
    kinds = np.array([symbol.kind for symbol in collection.symbols])[tree.symbol]
    for owner, owner_noun, leaf, leaf_noun in map(_COUNTED.__getitem__, trees_of(collection)):
        first += [
            counted(int((kinds == owner).sum()), owner_noun),
            counted(int(tree.calls[kinds == leaf].sum()), leaf_noun),
        ]
    totals = grand_totals(collection)
    second = [
        f"{total_amount(total, metric.unit)} {title}"
        for metric, title in TITLES.items()
        if (total := totals.get(metric.name))
    ]
    return [" · ".join(line) for line in (first, second) if line]


def zos_legend(has_unrun: bool, has_unfinished: bool) -> list[str]:
    meanings = {"0 runs: the step was flushed.": has_unrun, "(unfinished): the dump lacks its end.": has_unfinished}
    return [meaning for meaning, applies in meanings.items() if applies]
