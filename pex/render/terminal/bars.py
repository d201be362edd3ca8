"""The bars beside percentages, with CPU and wait in different shades."""

from pex.analysis.listing.listing import Report
from pex.analysis.listing.rows import Row
from pex.render.page import CYAN, DIM, YELLOW, Page

BAR_WIDTH = 10
_VISIBLE = 0.01


def share_bars(report: Report, rows: list[Row], page: Page) -> tuple[str, list[str]]:
    """A title, and a bar for each percentage. One of elapsed time is split into its CPU and its wait."""
    ranked_by = report.ranked_by
    wait = ranked_by.replace("elapsed", "wait")
    is_split = wait != ranked_by and wait not in report.listing.unmeasured
    texts = []
    for row in rows:
        share = min(row["percent"] or 0, 100) / 100
        length = round(share * BAR_WIDTH)
        waiting = min(length, round(length * (row[wait] or 0) / row[ranked_by])) if is_split and length else 0
        texts.append(_bar(length - waiting, waiting, share, page))
    return "█CPU ░wait" if is_split else "", texts


def sample_bars(report: Report, rows: list[Row], page: Page) -> list[str]:
    """CPU fills the bar at 100%. Wait follows on the same scale, or on its own if there is more of it in all: many idle
    threads must not shrink the bars of the busy one."""
    cpu, wait = report.listing.bar or ("", "")
    cpu_total = report.rows.fields[cpu].total or 1
    wait_total = max(cpu_total, report.rows.fields[wait].total or 0)
    texts = []
    for row in rows:
        busy, idle = (row[cpu] or 0) / cpu_total, (row[wait] or 0) / wait_total
        scale = BAR_WIDTH / max(1, busy + idle)
        length = round(busy * scale)
        texts.append(_bar(length, min(round(idle * scale), BAR_WIDTH - length), busy + idle, page))
    return texts


def _bar(busy: int, waiting: int, share: float, page: Page) -> str:
    bar = page.paint("█" * busy, CYAN) + page.paint("░" * waiting, YELLOW)
    return bar or (page.paint("▏", DIM) if share >= _VISIBLE else "")
