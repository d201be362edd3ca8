"""What the tables of samples share: their columns, the base of their percentages, and their warnings."""

import numpy as np

from pex.analysis.listing.causes import cause_columns, with_cause
from pex.analysis.listing.code import IMPORT_FRAMES
from pex.analysis.listing.listing import BAR, Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.window import Window, of_window
from pex.analysis.samples.missing_source import missing_source
from pex.analysis.samples.quality import margin, modules_without_samples, too_few
from pex.analysis.samples.selection import SampleSelection
from pex.analysis.stacks.charging import through_field
from pex.analysis.stacks.figures import shown_owner
from pex.analysis.stacks.selection import Grouped, StackSelection
from pex.model.columns import Column, Mask
from pex.model.metrics import SAMPLE_METRICS, WAIT_CAUSE_SAMPLES, Metric

_URGENT_ROWS, _URGENT_SHARE = 5, 0.01
_MUCH_WAIT, _MUCH_SYSTEM = 0.1, 0.25
CUMULATIVE = tuple(f"cum_{metric.column}" for metric in SAMPLE_METRICS)
_NO_STACKS = 'a program profile keeps no stacks. Collect with prftype = "*JOB", as ALLJOBPROF does'


def sample_listing(selection: SampleSelection, rows: Grouped) -> Listing:
    """Percentages are of the rows' own figures in a flat report, and of their cumulative ones in the others."""
    prefix, window = "" if rows.view == "flat" else "cum_", Window.of(selection.query)
    fields = {**selection.names(rows), **_figures(selection, rows)}
    summed = [start + m.column for start in ((prefix,) if prefix else ("", "charged_")) for m in SAMPLE_METRICS]
    causes = cause_columns(fields, prefix, WAIT_CAUSE_SAMPLES)
    shows_source = selection.level in ("statement", "instruction") or selection.query.source
    return Listing(
        title=rows.title + of_ranges(selection) + of_window(selection.query),
        noun=rows.noun,
        fields=fields,
        default_sort=f"{prefix}samples",
        subjects=subjects(selection, fields),
        shown=with_cause(_shown(selection, fields, prefix), f"{prefix}wait_samples", causes),
        causes=causes,
        has_shares=False,
        base=_base(selection),
        bar=(f"{prefix}samples", f"{prefix}wait_samples"),
        additive=(*(name for name in summed if name in fields), "percent", "wait_percent"),
        parent=rows.parent,
        section=rows.section,
        matched=rows.matched,
        landmarks=rows.landmarks,
        urgent=urgent(fields, np.ones(len(fields["samples"].values), bool)),
        unmeasured={} if selection.profile.whole_stacks else dict.fromkeys(CUMULATIVE, _NO_STACKS),
        warnings=[
            *(too_few(selection.profile) if selection.stacks.has_figures().any() or not window else []),
            *([] if selection.matched.any() else selection.codes.warnings),
            *selection.cautions(),
            *(missing_source(selection) if shows_source else []),
        ],
        is_of_window=window is not None,
        notes=_notes(selection),
        if_empty="" if len(selection.stacks) else "No sample was taken.",
    )


def _figures(selection: SampleSelection, rows: Grouped) -> Fields:
    """A column for every metric, measured or not, and the percentages."""
    totals, length, readings = rows.totals, len(rows.code), selection.profile.readings
    wholes = {m.name: int(selection.stacks[m.name].sum()) for m in selection.profile.metrics}
    cumulative = (totals.cumulative or totals.own) if selection.profile.whole_stacks else {}
    has_cumulative = rows.code != IMPORT_FRAMES if rows.view == "flat" else None

    def column(metric: Metric, values: Column | None, known: Mask | None = None) -> Field:
        if values is None:
            return Field.absent(length, metric.unit)
        return Field(values, metric.unit, known, total=wholes[metric.name])

    fields = {}
    for metric in SAMPLE_METRICS:
        fields[metric.column] = column(metric, totals.own.get(metric.name))
        fields[f"cum_{metric.column}"] = column(metric, cumulative.get(metric.name), has_cumulative)
    shares = totals.own if rows.view == "flat" else cumulative
    cpu, whole = shares["samples"], wholes["samples"]
    fields |= {
        "percent": _percent(cpu, whole),
        "margin": Field(margin(cpu / max(whole, 1), readings), known=np.full(length, whole * readings > 0)),
        "wait_percent": _percent(shares["wait_samples"], wholes["wait_samples"]),
    }
    if selection.query.charge_back:
        fields |= {f"charged_{m.column}": column(m, totals.own.get(f"charged_{m.name}")) for m in SAMPLE_METRICS}
        fields["charged_through"] = through_field(selection.collection.symbols, totals.labels["through"])
    if rows.recursive is not None:
        fields["recursive"] = Field((rows.recursive > 0) & (rows.code != IMPORT_FRAMES))
    return fields


def _percent(values: Column, total: int) -> Field:
    return Field(np.round(values * (100 / max(total, 1)), 4), known=np.full(len(values), total > 0))


def subjects(selection: StackSelection, fields: Fields) -> tuple[str, ...]:
    """The row's name, and its text if any row has one."""
    if selection.query.by_owner_alone:
        return (str(selection.query.owner),)
    if selection.level not in ("statement", "instruction"):
        return (selection.level,)
    texts = ("instruction", "source") if selection.level == "instruction" else ("source",)
    return ("statement", *[name for name in texts if has_any(fields, name)][:1])


def has_any(fields: Fields, name: str) -> bool:
    field = fields[name]
    return any(field.lookup and field.lookup[index] for index in np.unique(field.values).tolist())


def urgent(fields: Fields, candidates: Mask) -> Mask:
    """The rows that compute, wait and await most, so that no order hides the other kinds."""
    found = np.zeros(len(candidates), bool)
    for name in ("samples", "wait_samples", "await_samples"):
        values: Column = fields[name].values * candidates
        top = np.argsort(-values, kind="stable")[:_URGENT_ROWS]
        found[top] |= values[top] >= max(1, _URGENT_SHARE * (fields[name].total or 0))
    return found


def owner_columns(selection: SampleSelection) -> list[TableColumn]:
    query, owners = selection.query, selection.owners
    return shown_owner(owners) if not query.by_owner_alone and (query.owner or owners.several) else []


def of_ranges(selection: SampleSelection) -> str:
    """The end of a title, which names the programs of --range."""
    return f" in {' and '.join(dict.fromkeys(each.program for each in selection.ranges))}" if selection.ranges else ""


def _shown(selection: SampleSelection, fields: Fields, prefix: str) -> list[TableColumn]:
    cpu, wait = (fields[name].total or 0 for name in ("samples", "wait_samples"))
    by_wait = "wait" in (selection.query.sort or "").lower().replace("await", "")
    share = [
        TableColumn("percent", "%"),
        TableColumn(BAR, "", Priority.MEDIUM),
        TableColumn("margin", "±", Priority.HIGH),
    ]
    counts = [TableColumn("samples", "samples"), TableColumn("cum_samples", "total", Priority.MEDIUM)]
    if prefix:
        counts = [TableColumn("cum_samples", "total"), TableColumn("samples", "self", Priority.HIGH)]
    elif selection.query.by_owner_alone and not selection.query.match:
        del counts[1]
    rest = [
        TableColumn(
            f"{prefix}wait_samples", "wait", Priority.ALWAYS if wait >= _MUCH_WAIT * cpu else Priority.HIGH, True
        ),
        *[TableColumn("wait_percent", "wait %", Priority.HIGH)] * by_wait,
        TableColumn(f"{prefix}await_samples", "await", Priority.HIGH, hide_if_empty=True),
    ]
    if selection.query.charge_back:
        rest += [
            TableColumn("charged_samples", "charged"),
            TableColumn("charged_wait_samples", "charged wait", Priority.LOW, hide_if_empty=True),
            TableColumn("charged_through", "through", Priority.HIGH),
        ]
    if selection.query.view == "tree":
        return [*share, *counts, *rest]
    rest += owner_columns(selection)
    if selection.level in ("module", "range") and not prefix:  # In the order of SM2-PA's table.
        span = [TableColumn("address_from", "from"), TableColumn("address_to", "to")]
        name, bar = TableColumn(selection.level, selection.level), TableColumn(BAR, "")
        return [name, *span, counts[0], share[0], share[2], bar, *counts[1:], *rest]
    return [
        *share,
        *counts,
        *rest,
        *[TableColumn("address_from", "address")] * (selection.level == "instruction"),
    ]


def _base(selection: SampleSelection) -> str:
    stacks = selection.stacks
    if not (total := int(stacks["samples"].sum())):
        return "No sample was on a processor."
    misses = ", misses included" if selection.missed[selection.profile.stacks.location].any() else ""
    return f"% is of all {total:,} sample{'s' * (total != 1)} on a processor{misses}; ± is its 95% margin."


def _notes(selection: SampleSelection) -> list[str]:
    query, stacks, notes = selection.query, selection.stacks, []
    if (
        selection.level == "module"
        and (idle := modules_without_samples(selection.collection, selection.profile)) is not None
    ):
        notes.append(f"Modules without samples: {idle:,}.")
    if any(":" not in text for text in query.ranges):
        notes.append("A range without PROGRAM: is in the application's hottest native program.")
    if query.charge_back:
        notes.append("charged: samples in system code, the kernel or misses, counted for the code that called them.")
    elif not query.by_owner_alone and (query.source or selection.level in ("paragraph", "statement")):
        system = selection.in_system[stacks.location]
        counts = stacks["samples"] + stacks["wait_samples"]
        if counts[system].sum() > _MUCH_SYSTEM * counts.sum():
            notes.append("Much of the time is in system code. --charge-back gives it to the statements that called it.")
    if stacks["wait_samples"].any() and (added_up := selection.owners.added_up()):
        notes.append(f"Waits are those of {added_up}, added up.")
    return notes
