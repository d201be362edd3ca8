"""The actions that CL commands are translated into, which `cli/library/cl_actions.py` carries out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Member:
    """A collection, definition or filter, or several if the name is generic."""

    name: str
    directory: Path | None = None
    """The directory that holds the collection. None for the library."""


@dataclass(frozen=True)
class AddDefinition:
    name: str
    settings: dict[str, object]


@dataclass(frozen=True)
class ChangeDefinition:
    name: str
    settings: dict[str, object]


@dataclass(frozen=True)
class Remove:
    kind: Literal["definition", "filter", "collection"]
    member: Member


@dataclass(frozen=True)
class AddFilter:
    name: str
    settings: dict[str, object]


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
class Control:
    session: str
    change: str
    """What to do to the session: suspend, resume or discard."""


@dataclass(frozen=True)
class Print:
    member: Member
    options: tuple[str, ...] = ()
    """Options of `pex report`."""
    output: Path | None = None
    replace: bool = False


@dataclass(frozen=True)
class Delay:
    seconds: float


@dataclass(frozen=True)
class Jump:
    label: str | None
    """The label to go to. None for the end of the program."""


Operation = AddDefinition | ChangeDefinition | AddFilter | Remove | Start | Stop | Control | Print | Delay
Action = Operation | Jump
