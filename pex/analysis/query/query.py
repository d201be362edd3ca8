"""What the user asks of a report."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from pex.analysis.query.platforms import PLATFORM_LEVELS
from pex.model.errors import PexError

ORIGINS = ("host", "collection")
OWNERS = (*ORIGINS, "job", "thread")
_CODE_LEVELS = ("program", "module", "class", "procedure", "paragraph", "statement", "instruction", "range")
LEVELS = (*_CODE_LEVELS, *PLATFORM_LEVELS)
TARGETS = ("file", "peer", "port", "lock", "database")
WINDOW = ("--from", "--to")
EVENT_FILTERS = (*WINDOW, "--job", "--thread", "--under")
INDEXING = ("--source-path", "--map", "--min-cpu", "--ignore-mismatch")
"""The options that look for a profile's source again."""


def _choice(option: str, default: object) -> Any:
    """A member for an option that only some reports can serve."""
    return field(default=default, metadata={"option": option})


@dataclass(frozen=True)
class Query:
    type: str | None = None
    view: Literal["flat", "tree"] | None = None
    by: tuple[str, ...] = ()
    """The words of --by: at most one each of OWNERS, LEVELS and TARGETS."""
    sort: str | None = None
    top: int | None = None
    match: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    depth: int | None = _choice("--depth", None)
    min_percent: float | None = _choice("--min-percent", None)
    forbid: tuple[str, ...] = _choice("--forbid", ())
    ranges: tuple[str, ...] = _choice("--range", ())
    source: bool = _choice("--source", False)
    source_paths: tuple[str, ...] = _choice("--source-path", ())
    maps: tuple[str, ...] = _choice("--map", ())
    min_cpu: float | None = _choice("--min-cpu", None)
    ignore_mismatch: bool = _choice("--ignore-mismatch", False)
    charge_back: bool = _choice("--charge-back", False)
    callers: bool = _choice("--callers", False)
    since_ns: int | None = _choice("--from", None)
    until_ns: int | None = _choice("--to", None)
    jobs: tuple[str, ...] = _choice("--job", ())
    threads: tuple[str, ...] = _choice("--thread", ())
    events: tuple[str, ...] = _choice("--event", ())
    under: tuple[str, ...] = _choice("--under", ())
    requests: tuple[str, ...] = _choice("--request", ())
    slowest: int | None = _choice("--slowest", None)
    last: int | None = _choice("--last", None)
    screen: int | None = None
    """For a person: about how many rows to show unless told otherwise. None for a program, which gets them all."""
    unfolded: bool = False
    """Whether a person, too, gets every row as it was collected."""
    brief: bool = False
    """Whether this is the first screen: what a person gets who gives no option, or only --request."""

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
        yield from ["--tree"] * (self.view == "tree")
        for each in fields(self):
            if each.metadata and getattr(self, each.name) != each.default:
                yield each.metadata["option"]
