"""Pieces of the sentences in reports and messages."""

from collections.abc import Iterable, Sequence


def plural(noun: str) -> str:
    return noun + ("es" if noun.endswith("ss") else "s")


def first_few(names: Sequence[str], most: int, separator: str = ", ") -> str:
    """As in `a, b and 3 more`."""
    rest = len(names) - most
    return separator.join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def first_distinct(names: Iterable[str], most: int = 3) -> str:
    """Like `first_few`, but a name that repeats counts once."""
    return first_few(list(dict.fromkeys(names)), most)
