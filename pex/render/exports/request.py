"""What a format's module is asked to write."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from pex.files import atomic_write
from pex.model.collection import Collection


@dataclass(frozen=True)
class Request:
    collection: Collection
    output: Path
    replace: bool = False
    metric: str | None = None
    by: tuple[str, ...] = ()
    table: str | None = None
    requests: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    """The format adds whole sentences on what the file holds or lacks."""

    def open(self) -> AbstractContextManager[BinaryIO]:
        """For its owner alone, like the collection whose source text and commands it may hold."""
        return atomic_write(self.output, replace=self.replace, mode=0o600)
