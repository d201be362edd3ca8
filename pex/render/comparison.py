"""A comparison as rows: every figure for a program, and the changes that matter for a person."""

from pex.analysis.compare.comparison import Change, Comparison
from pex.analysis.compare.runs import column_sum
from pex.analysis.listing.rows import Row
from pex.model.metrics import Unit
from pex.render import units
from pex.render.formats.json_format import describe
from pex.render.formats.plain import Table
from pex.render.page import DIM, GREEN, RED, Page
from pex.render.terminal.labels import Label, disambiguated
from pex.render.terminal.prose import prose_of
from pex.render.text import cells, printable

_NAMES = ("program", "module", "procedure", "file", "line", "kind")
_FIGURES = ("status", "base", "new", "change", "change_percent", "noise", "failed")
_SCREEN_ROWS = 20
_NARROWEST_NAME = 24


def as_data(comparison: Comparison, top: int | None) -> Table:
    new, subjects = comparison.new, _subjects(comparison)
    names = [
        *_NAMES,
        *(name for name in ("object", "svc", "statement", "request", "cause", "job", "host") if name in subjects),
        *["source"] * _is_by_statement(comparison),
    ]

    def row(change: Change) -> list[object]:
        was = change.pair.base[0] if change.pair.base else {}
        calls = [_calls(rows) for rows in (change.pair.base, change.pair.new)]
        return [
            *map(change.pair.shown.get, names),
            *_figures(change),
            *calls,
            *map(was.get, _NAMES[2:5]),
            change.expected,
        ]

    about = {
        "collection": describe(new.collection),
        "base": describe(comparison.base.collection),
        "metric": new.metric,
        "fail_over": comparison.gate.fail_over,
        "failed": comparison.failed,
        "speed": round(comparison.speed, 4),
        "total": dict(zip(_FIGURES[1:], _figures(comparison.total)[1:], strict=True))
        | {"expected": comparison.total.expected},
        "defects": comparison.defects,
    }
    columns = [*names, *_FIGURES, "base_calls", "new_calls", *(f"base_{name}" for name in _NAMES[2:5]), "expected"]
    return Table(columns, map(row, comparison.changes[:top]), comparison.warnings, about)


def for_people(comparison: Comparison, top: int | None, page: Page) -> Table:
    base, new, total = comparison.base, comparison.new, comparison.total
    unit, subjects, noun = new.field.unit or Unit.COUNT, _subjects(comparison), new.report.listing.noun
    changed = [change for change in comparison.changes if change.status != "same" or change.failed]
    shown = changed[: top or _SCREEN_ROWS]
    columns = {
        "change": [_signed(change.amount, unit) for change in shown],
        "%": [_percent(change) for change in shown],
        "base": [_amount(change.base, unit) if change.pair.base else "-" for change in shown],
        "new": [_amount(change.new, unit) if change.pair.new else "-" for change in shown],
        "calls": [_calls_change(change) if not new.metric.endswith("calls") else "" for change in shown],
        "": ["FAILS" if change.failed else "~" if change.is_noise else "" for change in shown],
    }
    columns = {title: texts for title, texts in columns.items() if any(texts)}
    figures = list(columns)
    room = page.width - sum(max(map(cells, [title, *texts])) + 2 for title, texts in columns.items())
    for subject in subjects * bool(shown):
        width = max(room // len(subjects) - 2, _NARROWEST_NAME)
        labels = disambiguated([_label(comparison, change, subject) for change in shown])
        columns[subject] = [each.fitted(width, Page()) for each in labels]
    if shown and _is_by_statement(comparison):
        room -= sum(max(map(cells, [subject, *columns[subject]])) + 2 for subject in subjects)
        texts = (Label(printable(change.pair.shown["source"] or "")) for change in shown)
        columns["source"] = [each.fitted(max(room, _NARROWEST_NAME), Page()) for each in texts]

    heading = [
        f"{base.collection.name} → {new.collection.name}: {new.metric} by {' and '.join(subjects)}",
        *(
            f"{side} {prose_of(run.collection).headline(run.collection)}"
            for side, run in (("Base", base), ("New", new))
        ),
        f"{'Highest' if new.is_of_one_call else 'Total'} {_amount(total.base, unit)} → {_amount(total.new, unit)}"
        + (f" ({_percent(total)}{', within noise' * total.is_noise})" if total.amount and total.base else ""),
    ]
    notes = [f"No {noun} changed."] * (not changed)
    if rest := len(changed) - len(shown):
        notes.append(f"{units.counted(rest, 'more change')}: see --top {len(changed)}.")
    if "~" in columns.get("", ()):
        notes.append("~ is within noise.")
    if _is_notable(speed := comparison.speed):
        notes.append(
            f"The machine took {abs(speed - 1):.0%} {'more' if speed > 1 else 'less'} time over fixed work in the new "
            f"run, so the base counts as {_amount(total.expected, unit)}. --exact makes no such allowance."
        )
    if comparison.gate.fail_over is not None and comparison.defects:
        notes.append(verdict(comparison))
    styles = [DIM if change.is_noise else RED if change.new > change.expected else GREEN for change in shown]
    rows = zip(*columns.values(), strict=True)
    return Table(list(columns), rows, comparison.warnings, {}, heading, notes, figures, styles)


def verdict(comparison: Comparison) -> str:
    limit, metric = f"{comparison.gate.fail_over:g}%", comparison.new.metric
    if not comparison.failed:
        but = ", apart from noise and tiny rows" * (comparison.total.noise is not None)
        return f"Passed: {metric} rose nowhere by more than {limit}{but}."
    if not comparison.regressed:
        return f"Failed: these runs cannot show that {metric} did not rise. {' '.join(comparison.defects)}"
    subject = _subjects(comparison)[0]
    failed = [change for change in comparison.changes if change.failed]
    names = [f"{_label(comparison, change, subject).name} ({_rise(change)})" for change in failed[:3]]
    names += [f"{len(failed) - 3:,} more"] * (len(failed) > 3)
    names += [f"the total ({_rise(comparison.total)})"] * comparison.total.failed
    basis = ", at the same speed of the machine" * _is_notable(comparison.speed)
    return " ".join([f"Failed: {metric} rose by more than {limit} in {', '.join(names)}{basis}.", *comparison.defects])


def _is_notable(speed: float) -> bool:
    return abs(speed - 1) >= 0.03


def _rise(change: Change) -> str:
    """The percentage that the gate judged, which allows for the machine's speed."""
    return _percent(change) if change.expected == change.base else f"{change.judged_percent or 0:+,.1f}%"


def _subjects(comparison: Comparison) -> tuple[str, ...]:
    subjects = (*comparison.new.report.listing.subjects, *["cause"] * (comparison.new.type == "waits"))
    return tuple(name for name in subjects if name != "source")


def _is_by_statement(comparison: Comparison) -> bool:
    return comparison.new.type == "heap" and comparison.new.report.listing.noun == "statement"


def _label(comparison: Comparison, change: Change, subject: str) -> Label:
    row, run = change.pair.shown, comparison.new if change.pair.new else comparison.base
    if subject in ("job", "host", "svc", "cause"):
        return Label(printable(row[subject] or "(merged jobs)"))
    return prose_of(run.collection).label({**row, "unfinished": 0, "address": None}, subject)


def _figures(change: Change) -> list[object]:
    return [change.status, change.base, change.new, change.amount, change.percent, change.noise, change.failed]


def _calls(rows: list[Row]) -> int | None:
    return int(column_sum(rows, "calls")) if rows and rows[0].get("calls") is not None else None


def _calls_change(change: Change) -> str:
    difference = (_calls(change.pair.new) or 0) - (_calls(change.pair.base) or 0)
    return f"{difference:+,}" if difference else ""


def _amount(value: float, unit: Unit) -> str:
    return units.amount(round(value) if unit is Unit.COUNT else value, unit)


def _signed(value: float, unit: Unit) -> str:
    return ("-" if value < 0 else "+") + _amount(abs(value), unit)


def _percent(change: Change) -> str:
    if change.status in ("new", "vanished"):
        return change.status
    if change.percent is None:
        return "from 0"
    return f"{change.percent:+,.1f}%" if abs(change.percent) >= 0.05 else f"{'-' if change.amount < 0 else '+'}<0.1%"
