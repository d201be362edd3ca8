"""The agent's library, as the runner sees it."""

import ctypes
import os
from collections.abc import Sequence
from functools import cache

from pex.abi.libraries import PACKAGE, load
from pex.abi.session import Preload

AGENT = PACKAGE / "agent" / "libpexagent.so"


@cache
def agent_library() -> ctypes.PyDLL:
    """Loading the agent does nothing to this process. Its functions are called with the GIL held."""
    library = load(ctypes.PyDLL, AGENT, "The agent")
    library.pex_cycles.restype = ctypes.c_uint64
    return library


def preload_of(program: str, command: Sequence[str]) -> Preload:
    arguments = (ctypes.c_char_p * (len(command) + 1))(*map(os.fsencode, command))
    return Preload(agent_library().pex_preload_of(os.fsencode(program), arguments))
