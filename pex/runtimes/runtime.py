"""The interface through which the runner and the collectors use a runtime. agent.h and recorder.h have its C side."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pex.abi.requests import RequestKind, RunnerRequest
from pex.model.symbol import Symbol
from pex.session.session import Session
from pex.session.site import Site

if TYPE_CHECKING:
    from pex.recorder.store import Store, StoredCode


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


class Runtime(ABC):
    requests: frozenset[RequestKind] = frozenset()
    """The kinds of request that `answer` takes."""

    @abstractmethod
    def describe(self, code: "StoredCode", store: "Store") -> Function | MappedFile:
        """Names the code of a frame that was recorded."""

    @abstractmethod
    def is_system_image(self, path: str) -> bool:
        """Whether a file of native code is part of this runtime, or a library that was installed for it."""

    def answer(self, session: Session, site: Site, request: RunnerRequest) -> None:
        """Does what the runtime's part of the agent has asked of the runner."""
        raise NotImplementedError
