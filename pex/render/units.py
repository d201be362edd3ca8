"""Figures in the units that people read."""

from pex.model.metrics import Unit
from pex.model.words import plural


def duration(microseconds: float) -> str:
    if microseconds == 0:
        return "0 s"
    if microseconds < 0.9995:
        return f"{microseconds * 1000:.0f} ns"
    for unit, size in (("µs", 1), ("ms", 1e3), ("s", 1e6)):
        if microseconds / size < 999.5:
            return f"{_three_digits(microseconds / size)} {unit}"
    minutes = microseconds / 60e6
    return f"{_three_digits(minutes)} min" if minutes < 120 else f"{_three_digits(minutes / 60)} h"


def size(count: float) -> str:
    if count < 0:
        return "-" + size(-count)
    if count < 1000:
        return f"{count:.0f} B"
    for unit in ("kB", "MB", "GB", "TB"):
        count /= 1000
        if count < 999.5:
            return f"{_three_digits(count)} {unit}"
    return f"{_three_digits(count / 1000)} PB"


def amount(value: float, unit: Unit) -> str:
    """Times are given in microseconds, as rows have them. Counts stay exact."""
    if unit is Unit.COUNT:
        return f"{value:,}"
    return duration(value) if unit is Unit.NANOSECONDS else size(value)


def total_amount(total: int, unit: Unit) -> str:
    """Times are given in nanoseconds, as totals have them."""
    return amount(total / 1000 if unit is Unit.NANOSECONDS else total, unit)


def percent(value: float) -> str:
    return "<0.1" if 0 < value < 0.05 else f"{value:.1f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def _three_digits(value: float) -> str:
    return f"{value:.2f}" if value < 9.995 else f"{value:.1f}" if value < 99.95 else f"{value:,.0f}"
