"""The interface through which the runner and the collectors use a runtime. agent.h and recorder.h have its C side."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pex.abi.requests import RequestKind, RunnerRequest
from pex.abi.store import CodeEntry, JobEntry, JobRemark
from pex.model.symbol import Symbol
from pex.runtimes.language import Language

if TYPE_CHECKING:
    from pex.process.attach.memory import Memory
    from pex.runtimes.trials import Trials


class Function(NamedTuple):
    """Code whose frames have lines as their positions."""

    symbol: Symbol
    is_system: bool


class MappedFile(NamedTuple):
    """Code whose frames have addresses as their positions, which `pex.symbols` names."""

    path: str
    copy: Path | None = None
    """Where the very build that ran can be read."""
    folder: Path | None = None
    """Where its debug information may be looked for."""


class Requester(NamedTuple):
    """The site from which a request came."""

    uid: int
    plans: Path
    session_memory: Path
    plan_cache: Path


class Runtime(ABC):
    requests: frozenset[RequestKind] = frozenset()
    """The kinds of request that `answer` takes."""

    @abstractmethod
    def describe(self, entry: CodeEntry, texts: list[str], job: JobEntry, holder: int) -> Function | MappedFile:
        """Names the code of a frame that was recorded. The process `holder` has the entry's descriptor open."""

    @abstractmethod
    def is_system_image(self, path: str) -> bool:
        """Whether a file of native code is part of this runtime, or a library that was installed for it."""

    def answer(self, site: Requester, request: RunnerRequest) -> None:
        """Does what the runtime's part of the agent has asked of the runner."""
        raise NotImplementedError


class ManagedRuntime(Runtime):
    """A runtime whose code runs in an engine, such as an interpreter."""

    language: Language
    remarks: tuple[tuple[JobRemark, str], ...]
    """What its reader of stacks may note of a job, each with the end of a warning."""

    @abstractmethod
    def is_system_function(self, symbol: Symbol) -> bool:
        """Whether a function belongs to the language's own library or to an installed package."""

    @abstractmethod
    def is_engine(self, program: str) -> bool:
        """Whether a command of this name is the engine."""

    @abstractmethod
    def script(self, arguments: Sequence[str]) -> str:
        """The file or module that the engine runs when it is given these arguments. Empty if there is none."""

    @abstractmethod
    def refusal(self, memory: "Memory") -> str:
        """The end of a sentence on why the agent cannot enter a job's engine. Empty if nothing is in its way."""

    @abstractmethod
    def trials(self) -> "Trials":
        """How `pex doctor` tries its engines."""

    def as_utf8(self, source: bytes) -> bytes:
        """A source file's text, if the language lets a file declare another encoding."""
        return source

    def is_module_body(self, symbol: Symbol) -> bool:
        return symbol.procedure in self.language.module_bodies

    @abstractmethod
    def bounds(self, text: list[str], symbol: Symbol, first: int, last: int) -> tuple[int, int]:
        """A procedure's first and last lines in its file's text, given the first and last that are known."""
