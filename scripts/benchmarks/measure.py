"""Interleaved rounds, for whole commands, which cannot run in lockstep."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from benchmarks.bench import progress

Result = TypeVar("Result")


def interleave(what: str, contenders: Mapping[str, Callable[[], Result]], rounds: int) -> dict[str, list[Result]]:
    """Runs each contender once a round. The order rotates, so that a drift in the machine's speed favours none."""
    names = list(contenders)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for number in range(rounds):
        progress(f"{what}: round {number + 1} of {rounds}")
        first = number % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(contenders[name]())
    return results
