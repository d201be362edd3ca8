"""How long work, in any layer, tells how far it has come. Nothing is shown unless the command line is watching."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic
from typing import Protocol, TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class Work:
    what: str
    total: int | None
    done: int = 0
    began: float = field(default_factory=monotonic)


class Watcher(Protocol):
    def advanced(self, work: Work) -> None: ...

    def ended(self, work: Work) -> None: ...


WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def progress(what: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """`with progress("Reading the dump", size) as advance:`, then `advance(len(block))` for each step."""
    work, watcher = Work(what, total), WATCHER.get()

    def advance(amount: int) -> None:
        if watcher:
            work.done += amount
            watcher.advanced(work)

    try:
        yield advance
    finally:
        if watcher:
            watcher.ended(work)


def tracked(items: Sequence[T], what: str) -> Iterator[T]:
    """`for path in tracked(paths, "Merging"):`. Each item is one step."""
    with progress(what, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
