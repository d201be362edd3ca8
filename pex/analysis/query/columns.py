"""Finds the column that a word of --sort or --columns means."""

from collections.abc import Collection
from difflib import get_close_matches

from pex.model.errors import PexError

_TABLE_TITLES = {
    "total": ("cum_samples", "cum_elapsed_us", "cum_cpu_us"),
    "cum": ("cum_samples", "cum_elapsed_us", "cum_cpu_us"),
    "self": ("inline_elapsed_us", "samples"),
    "inline": ("inline_elapsed_us", "samples"),
    "count": ("samples",),
    "address": ("address_from",),
    "from": ("address_from",),
    "to": ("address_to",),
    "through": ("charged_through",),
    "memory": ("peak_memory_bytes",),
    "status": ("exit_status",),
    "syscalls": ("svc_calls",),
    "time": ("duration_us",),
    "waited": ("duration_us",),
    "allocated": ("bytes",),
    "never_freed": ("unfreed_bytes",),
    "%": ("percent",),
}


def find_column(option: str, word: str, names: Collection[str], default_sort: str) -> str:
    """A name may go without its unit, and without the prefix that the report's default order has: `cpu`."""
    stem = word.strip().lower().replace("-", "_").replace("written", "write")
    prefix = next((prefix for prefix in ("cum_", "inline_") if default_sort.startswith(prefix)), "")
    spellings = [start + stem + unit for start in ("", prefix) for unit in ("", "_us", "_bytes")]
    of_samples = "samples" if stem == "cpu" else f"{stem}_samples"
    for spelling in (*spellings, prefix + of_samples, of_samples, *_TABLE_TITLES.get(stem, ())):
        if spelling in names:
            return spelling
    guess = next((found for s in spellings if (found := get_close_matches(s, names, n=1, cutoff=0.8))), None)
    advice = f" Did you mean {guess[0]}?" if guess else ""
    raise PexError(f"{option} {word}: this report has no such column.{advice} It has: {', '.join(names)}.")
