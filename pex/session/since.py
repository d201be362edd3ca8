"""Carrying what one read of a session has settled forward to the next, which may be made in a later fork."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

_PARTS_OF_FREE_SPACE = 4
"""The checkpoint and the collection are each as large as the state, and must find room."""


class Since:
    """One reader's state, as its last read saved it. Without a directory nothing is saved, and all is read anew.

    The state is kept on disk, as it can be large. The file has no name, so only this process and its forks can write
    the pickle, and it goes with them.
    """

    def __init__(self, directory: Path | None = None) -> None:
        self._file = None
        with suppress(OSError):
            self._file = directory and tempfile.TemporaryFile(dir=directory, buffering=0)  # noqa: SIM115
        if self._file:
            weakref.finalize(self, self._file.close)

    def __bool__(self) -> bool:
        """Whether another read may follow, so that a state is worth saving."""
        return self._file is not None

    def load(self) -> Any:
        """A copy of the state, or None if none has been saved whole."""
        return next(self.parts(), None)

    def parts(self) -> Iterator[Any]:
        """Copies of the parts that have been added whole, oldest first."""
        if self._file:
            with suppress(EOFError, pickle.UnpicklingError), open(self._file.fileno(), "rb", closefd=False) as file:
                file.seek(0)
                while True:
                    yield pickle.load(file)

    def save(self, state: object) -> None:
        """Takes a copy, so the reader may go on changing it. Where the disk is short of room, nothing is kept."""
        if self._file:
            self._file.truncate(0)
            self.add(state)

    def add(self, part: object) -> None:
        """As `save`, for a state that only grows. The earlier parts are not written again."""
        if self._file:
            is_kept = False
            with suppress(OSError):
                with open(self._file.fileno(), "ab", closefd=False) as file:
                    pickle.dump(part, file, pickle.HIGHEST_PROTOCOL)
                disk = os.fstatvfs(self._file.fileno())
                is_kept = self._file.tell() * _PARTS_OF_FREE_SPACE <= disk.f_bavail * disk.f_frsize
            if not is_kept:
                self._file.truncate(0)


Cursors = Mapping[type, Since]
"""By class: `ProcessMonitor` for the journals, `Job` for the jobs' rows, and each collector for its own data."""
