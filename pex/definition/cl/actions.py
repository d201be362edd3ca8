"""What the commands ask for, in pex's own terms."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Member:
    """A collection, or with a generic name several."""

    name: str
    directory: Path | None = None
    """None for the library."""


@dataclass(frozen=True)
class AddDefinition:
    name: str
    settings: dict[str, object]


@dataclass(frozen=True)
class ChangeDefinition:
    name: str
    settings: dict[str, object]


@dataclass(frozen=True)
class RemoveDefinitions:
    pattern: str


@dataclass(frozen=True)
class AddFilter:
    name: str
    settings: dict[str, object]


@dataclass(frozen=True)
class RemoveFilters:
    pattern: str


@dataclass(frozen=True)
class Start:
    session: str
    definition: str
    filter: str | None = None
    suspended: bool = False


@dataclass(frozen=True)
class Stop:
    session: str
    member: Member
    replace: bool = False


@dataclass(frozen=True)
class Steer:
    session: str
    change: str
    """suspend, resume or discard."""


@dataclass(frozen=True)
class Print:
    member: Member
    options: tuple[str, ...] = ()
    """Of `pex report`."""
    output: Path | None = None
    replace: bool = False


@dataclass(frozen=True)
class DeleteCollections:
    member: Member


@dataclass(frozen=True)
class Delay:
    seconds: float


@dataclass(frozen=True)
class Jump:
    label: str | None
    """None for the end of the program."""


Work = (
    AddDefinition
    | ChangeDefinition
    | RemoveDefinitions
    | AddFilter
    | RemoveFilters
    | Start
    | Stop
    | Steer
    | Print
    | DeleteCollections
    | Delay
)
Action = Work | Jump
