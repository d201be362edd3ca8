"""The stretch of a collection's time that --from and --to select."""

from dataclasses import dataclass

from pex.analysis.query.query import Query
from pex.model.collection import Collection

NEVER = 2**63 - 1


@dataclass(frozen=True)
class Window:
    """Both ends are included."""

    since_ns: int = 0
    until_ns: int = NEVER

    @classmethod
    def of(cls, query: Query) -> "Window | None":
        """None if the query asks about the whole collection."""
        if query.since_ns is None and query.until_ns is None:
            return None
        return cls(query.since_ns or 0, NEVER if query.until_ns is None else query.until_ns)

    def warnings(self, collection: Collection) -> list[str]:
        if self.since_ns <= (end_ns := collection.end_ns):
            return []
        return [f"--from {_seconds(self.since_ns)} is past the end of the collection, at {_seconds(end_ns)}."]


def of_window(query: Query) -> str:
    """The end of a title."""
    ends = (("from", query.since_ns), ("to", query.until_ns))
    return "".join(f" {word} {_seconds(time)}" for word, time in ends if time is not None)


def _seconds(time_ns: int) -> str:
    return f"{time_ns / 1e9:.6f}".rstrip("0").rstrip(".") + " s"
