"""The part of the sampler's file that tells it what to do."""

import ctypes
import fcntl
import mmap
import os
import time
from contextlib import suppress
from pathlib import Path

from pex.collector.sampling.layout import StoreHeader, StoreOption, StoreRemark
from pex.collector.timeline import Timeline
from pex.collector.tracing.orders import samples_bytes
from pex.definition.model import Definition

STORE = "samples"
"""Its name in the session's memory."""
_PATIENCE_S = 2.0


def interval_ns(definition: Definition) -> int:
    return round(definition.interval_ms * 1e6)


def create_store(memory: Path, definition: Definition, timeline: Timeline) -> None:
    """A trace keeps its samples' times as events."""
    options = StoreOption.KEEP_MOMENTS if definition.whole_stacks else StoreOption(0)
    options |= StoreOption.WHOLE_STACKS if definition.whole_stacks or definition.type == "*TRACE" else 0
    if any("python" in pattern.program.rpartition("/")[2].lower() for pattern in definition.programs):
        options |= StoreOption.NATIVE_ONLY
    header = StoreHeader(
        state=timeline.state,
        options=options,
        interval_ns=interval_ns(definition),
        storage_limit=samples_bytes(definition),
        origin_ns=time.monotonic_ns() - timeline.ns(timeline.now() - timeline.began),
    )
    (memory / STORE).touch(0o600)
    (memory / STORE).write_bytes(bytes(header).ljust(mmap.PAGESIZE, b"\0"))


def order_sampler(memory: Path, timeline: Timeline) -> None:
    """A session that takes no samples has no such file."""
    with suppress(FileNotFoundError), (memory / STORE).open("r+b") as file:
        os.pwrite(file.fileno(), timeline.state.to_bytes(4, "little"), StoreHeader.state.offset)


def read_header(descriptor: int) -> StoreHeader:
    return StoreHeader.from_buffer_copy(os.pread(descriptor, ctypes.sizeof(StoreHeader), 0))


def has_sampler(memory: Path, name: str = STORE) -> bool:
    with (memory / name).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return not read_header(file.fileno()).remarks & StoreRemark.OUT_OF_MEMORY
        return False


def await_sampler(memory: Path) -> None:
    """Until it has followed the last change of state, and so has stored all that came before."""
    deadline = time.monotonic() + _PATIENCE_S
    with (memory / STORE).open("rb") as file:
        while (header := read_header(file.fileno())).followed_state != header.state:
            if time.monotonic() > deadline or not has_sampler(memory):
                return
            time.sleep(0.0005)
