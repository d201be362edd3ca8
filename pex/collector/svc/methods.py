"""The two ways to count system calls, and where each keeps its counts."""

import os
import time
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from pex.collector.layout import SessionState
from pex.collector.sampling.layout import StoreHeader
from pex.collector.sampling.orders import has_sampler, read_header

STORE = "system-calls"
"""The tracepoint's counts, in the session's memory. The file is laid out as the sampler's."""
PRIVILEGE = "Exact counts need root, or CAP_PERFMON and a readable tracefs: run pex with sudo."
_PATIENCE_S = 30


class Method(StrEnum):
    TRACEPOINT = "tracepoint"
    AGENT = "agent"


def order_counter(memory: Path, state: SessionState, name: str = STORE) -> None:
    """Returns once the change has taken effect. A session may have no such file."""
    with suppress(FileNotFoundError), (memory / name).open("r+b") as file:
        os.pwrite(file.fileno(), state.to_bytes(4, "little"), StoreHeader.state.offset)
        await_counter(memory, name)


def await_counter(memory: Path, name: str = STORE) -> bool:
    """Until it has taken in all calls so far. False if it has died."""
    now, deadline = time.monotonic_ns(), time.monotonic() + _PATIENCE_S
    with (memory / name).open("rb") as file:
        while True:
            is_alive = has_sampler(memory, name)
            if read_header(file.fileno()).settled_ns >= now:
                return True
            if not is_alive or time.monotonic() > deadline:
                return False
            time.sleep(0.002)
