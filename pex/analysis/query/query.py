"""What the user asks of a report."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pex.analysis.query.platforms import PLATFORM_LEVELS
from pex.model.errors import PexError

ORIGINS = ("host", "collection")
OWNERS = (*ORIGINS, "job", "thread")
_CODE_LEVELS = ("program", "module", "class", "procedure", "paragraph", "statement", "instruction", "range")
LEVELS = (*_CODE_LEVELS, *PLATFORM_LEVELS)
TARGETS = ("file", "peer", "lock", "database")
EVENT_FILTERS = ("--from", "--to", "--job", "--thread", "--under")
INDEXING = ("--source-path", "--map", "--min-cpu", "--ignore-mismatch")
"""The options that look for a profile's source again."""


@dataclass(frozen=True)
class Query:
    type: str | None = None
    view: Literal["flat", "tree"] | None = None
    by: tuple[str, ...] = ()
    """The words of --by: at most one each of OWNERS, LEVELS and TARGETS."""
    sort: str | None = None
    top: int | None = None
    min_percent: float | None = None
    depth: int | None = None
    match: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    ranges: tuple[str, ...] = ()
    source: bool = False
    source_paths: tuple[str, ...] = ()
    maps: tuple[str, ...] = ()
    min_cpu: float | None = None
    ignore_mismatch: bool = False
    charge_back: bool = False
    since_ns: int | None = None
    until_ns: int | None = None
    jobs: tuple[str, ...] = ()
    threads: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    under: tuple[str, ...] = ()
    last: int | None = None

    screen: int | None = None
    """For a person: about how many rows to show unless told otherwise. None for a program, which gets them all."""
    unfolded: bool = False
    """Whether a person, too, gets every row as it was collected."""
    brief: bool = False
    """Whether this is the one screen that a trace gets when nothing is asked."""

    def __post_init__(self) -> None:
        for word in self.by:
            if word not in (*OWNERS, *LEVELS, *TARGETS):
                raise PexError(f"--by {word} is unknown. Choose from {', '.join((*OWNERS, *LEVELS, *TARGETS))}.")
        if len(set(self.by)) > (self.owner is not None) + (self.level is not None) + (self.target is not None):
            raise PexError(
                f"--by {','.join(self.by)} asks for two groupings of one kind. "
                "Give one, or one of host, collection, job and thread with one other, as in --by thread,procedure."
            )
        if self.top is not None and self.last is not None:
            raise PexError("--top and --last are two ends of the listing. Give one of them.")
        if self.until_ns is not None and (self.since_ns or 0) > self.until_ns:
            raise PexError("--from is later than --to. Both count from the start of the collection.")

    @property
    def owner(self) -> str | None:
        return next((word for word in self.by if word in OWNERS), None)

    @property
    def level(self) -> str | None:
        return next((word for word in self.by if word in LEVELS), None)

    @property
    def target(self) -> str | None:
        return next((word for word in self.by if word in TARGETS), None)

    @property
    def by_owner_alone(self) -> bool:
        return self.owner is not None and self.level is None

    @property
    def folds(self) -> bool:
        """Whether small rows, recursion and import frames may be folded away."""
        return self.screen is not None and not self.unfolded

    def choices(self) -> Iterator[str]:
        """The given options that only some reports can serve, as the user would type them."""
        yield from (f"--by {word}" for word in self.by)
        given = {
            "--tree": self.view == "tree",
            "--depth": self.depth is not None,
            "--min-percent": self.min_percent is not None,
            "--forbid": self.forbid,
            "--range": self.ranges,
            "--source": self.source,
            "--source-path": self.source_paths,
            "--map": self.maps,
            "--min-cpu": self.min_cpu is not None,
            "--ignore-mismatch": self.ignore_mismatch,
            "--charge-back": self.charge_back,
            "--from": self.since_ns is not None,
            "--to": self.until_ns is not None,
            "--job": self.jobs,
            "--thread": self.threads,
            "--event": self.events,
            "--under": self.under,
            "--last": self.last is not None,
        }
        yield from (option for option, value in given.items() if value)
