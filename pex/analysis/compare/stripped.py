"""Pairs the functions of two builds that have only addresses. A linker keeps their order, and most keep their size.

The pairing is a guess that goes by order, spacing, size and calls.
"""

from collections.abc import Callable, Hashable, Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from pex.analysis.listing.rows import Row

Functions = dict[int, list[Row]]
"""The rows of each function, by address, in ascending order."""

_FEWEST_GAPS = 2
"""One distance between two functions may be the same by chance."""
_MOST_COMPARISONS = 4_000_000


def aligned(base: Functions, new: Functions) -> dict[int, int]:
    """Each kind of evidence, the best first, pairs what lies between the pairs found so far."""

    def by_gaps(before: list[int], after: list[int], _shifts: set[int]) -> Iterator[tuple[int, int]]:
        gaps = ([b - a for a, b in pairwise(addresses)] for addresses in (before, after))
        for i, j, length in _common(*gaps):
            if length >= _FEWEST_GAPS:
                yield from zip(before[i : i + length], after[j : j + length], strict=True)

    def by_figures(before: list[int], after: list[int], _shifts: set[int]) -> Iterator[tuple[int, int]]:
        for i, j, length in _common([_figures(base, a) for a in before], [_figures(new, a) for a in after]):
            yield from zip(before[i : i + length], after[j : j + length], strict=True)

    def by_elimination(before: list[int], after: list[int], _shifts: set[int]) -> Iterator[tuple[int, int]]:
        if len(before) == len(after) and "calls" in base[before[0]][0]:  # Samples find a function only by chance.
            yield from zip(before, after, strict=True)

    def by_shift(before: list[int], after: list[int], shifts: set[int]) -> Iterator[tuple[int, int]]:
        there = set(after)
        yield from ((a, a + shift) for a in before for shift in sorted(shifts) if a + shift in there)

    found: dict[int, int] = {}
    for evidence in (by_gaps, by_figures, by_elimination, by_shift):
        found = _refined(list(base), list(new), found, evidence)
    return found


def _refined(
    base: list[int],
    new: list[int],
    found: dict[int, int],
    evidence: Callable[[list[int], list[int], set[int]], Iterator[tuple[int, int]]],
) -> dict[int, int]:
    """The evidence gets each stretch between two pairs, and how far those moved. Pairs never cross."""
    index_in_base, index_in_new = ({address: n for n, address in enumerate(side)} for side in (base, new))
    anchors = [(index_in_base[a], index_in_new[b], b - a) for a, b in sorted(found.items())]
    refined = dict(found)
    for (i, j, left), (next_i, next_j, right) in pairwise([(-1, -1, 0), *anchors, (len(base), len(new), 0)]):
        before, after, last = base[i + 1 : next_i], new[j + 1 : next_j], (-1, -1)
        for a, b in evidence(before, after, {left, right}) if before and after else ():
            if a > last[0] and b > last[1]:
                refined[a], last = b, (a, b)
    return refined


def _common(before: list[Hashable] | list[int], after: list[Hashable] | list[int]) -> list[tuple[int, int, int]]:
    is_long = len(before) * len(after) > _MOST_COMPARISONS
    return list(SequenceMatcher[Hashable](None, before, after, autojunk=is_long).get_matching_blocks())


def _figures(functions: Functions, address: int) -> Hashable:
    """A function's calls or its size. If neither is known, a value that equals nothing else."""
    rows = functions[address]
    if "calls" in rows[0]:
        return sum(row["calls"] or 0 for row in rows), sum(row["calls_made"] or 0 for row in rows)
    last: int | None = rows[0].get("address_to")
    return last - address if last else object()
