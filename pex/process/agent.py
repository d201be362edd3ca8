"""The agent's library, as the runner sees it."""

import ctypes
import os
from collections.abc import Sequence
from enum import IntEnum
from functools import cache

from pex.abi.libraries import PACKAGE, load

AGENT = PACKAGE / "agent" / "libpexagent.so"


class Welcome(IntEnum):
    """What a program makes of a preloaded agent. See `agent/interposers/process/executable.h`."""

    NOT_RUNNABLE = 0
    TAKES_AGENT = 1
    PASSES_IT_ON = 2
    REFUSES_AGENT = 3
    CHANGES_IDENTITY = 4
    OUT_OF_REACH = 5
    SHARES_AGENT = 6
    RUNS_NOTHING = 7


@cache
def agent_library() -> ctypes.PyDLL:
    """Loading it does nothing to this process. Its functions are called with the GIL held."""
    library = load(ctypes.PyDLL, AGENT, "The agent")
    library.pex_cycles.restype = ctypes.c_uint64
    return library


def welcome_of(program: str, command: Sequence[str]) -> Welcome:
    arguments = (ctypes.c_char_p * (len(command) + 1))(*map(os.fsencode, command))
    return Welcome(agent_library().pex_welcome(os.fsencode(program), arguments))
