"""Controlling a recorder through its store's header, which any process of the session can do."""

import fcntl
import mmap
import os
import time
from contextlib import suppress
from pathlib import Path

from pex.abi.session import SessionState
from pex.abi.store import StoreHeader, StoreRemark
from pex.process.untrusted import read_structure
from pex.session.timeline import Timeline

_PATIENCE_WITH_STATE_S, _PATIENCE_WITH_BACKLOG_S = 2.0, 30.0


def create_store(store: Path, timeline: Timeline, **fields: int) -> None:
    origin_ns = time.monotonic_ns() - timeline.ns(timeline.now() - timeline.began)
    header = StoreHeader(state=timeline.state, origin_ns=origin_ns, **fields)
    store.touch(0o600)
    store.write_bytes(bytes(header).ljust(mmap.PAGESIZE, b"\0"))


def write_state(store: Path, state: SessionState) -> None:
    """A session may have no such store."""
    with suppress(FileNotFoundError), store.open("r+b") as file:
        os.pwrite(file.fileno(), state.to_bytes(4, "little"), StoreHeader.state.offset)


def has_writer(store: Path) -> bool:
    with store.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return not read_structure(StoreHeader, file.fileno()).remarks & StoreRemark.OUT_OF_MEMORY
        return False


def await_state(store: Path) -> None:
    """Waits until the sampler has followed the last change of state, and so has stored all that came before."""
    deadline = time.monotonic() + _PATIENCE_WITH_STATE_S
    with store.open("rb") as file:
        while (header := read_structure(StoreHeader, file.fileno())).followed_state != header.state:
            if time.monotonic() > deadline or not has_writer(store):
                return
            time.sleep(0.0005)


def await_backlog(store: Path) -> bool:
    """Waits until a recorder has taken in all records and requests so far. False if it has died."""
    now, deadline = time.monotonic_ns(), time.monotonic() + _PATIENCE_WITH_BACKLOG_S
    with store.open("rb") as file:
        while True:
            is_alive = has_writer(store)
            if read_structure(StoreHeader, file.fileno()).settled_ns >= now:
                return True
            if not is_alive or time.monotonic() > deadline:
                return False
            time.sleep(0.002)
