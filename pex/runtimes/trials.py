"""The interface through which `pex doctor` tries a managed runtime."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import NamedTuple

CALLS = 1000


class Program(Enum):
    CALLING = auto()
    """Calls a function named `probed` CALLS times."""
    CALLING_ON_REQUEST = auto()
    """Goes on as an orphan, and prints its pid. For each byte of input it makes those calls, and prints a line."""
    SLEEPING = auto()
    """Calls a function, and sleeps briefly."""
    ASKING_KERNEL = auto()
    """Makes the system call getppid CALLS times."""


class Engine(NamedTuple):
    executable: str
    title: str
    is_supported: bool


class Trials(ABC):
    @abstractmethod
    def identify(self, command: str) -> Engine | None:
        """Asks a command what it is. None if it does not answer."""

    @abstractmethod
    def command(self, program: Program, executable: str) -> list[str]:
        """Runs the program in that engine."""
