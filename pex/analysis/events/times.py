"""Parses a time within a trace, as --from and --to take it."""

import re
from decimal import Decimal

from pex.model.errors import PexError

_NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}
_NANOSECONDS |= {"m": 60 * 10**9, "min": 60 * 10**9, "h": 3600 * 10**9}


def nanoseconds(option: str, given: str | None) -> int | None:
    """Commas may group thousands, as they do in the listing."""
    if given is None:
        return None
    parts = re.fullmatch(r"((?:\d{1,3}(?:,\d{3})+|\d+)\.?\d*|\.\d+) ?([a-zµ]*)", given.strip().lower())
    if parts:
        number = Decimal(parts[1].replace(",", ""))
        if parts[2] in _NANOSECONDS or not (number or parts[2]):
            return min(int(number * _NANOSECONDS.get(parts[2], 0)), 2**62)
    raise PexError(f"{option} {given} is not a time since the start. Give one with its unit: 1.5s, 20ms or 300us.")
