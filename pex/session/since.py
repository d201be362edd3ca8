"""Carrying what one read of a session has settled forward to the next, which may be made in a later fork."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any


class Since:
    """One reader's state, as its last read saved it. Without a directory nothing is saved, and all is read anew.

    The state is kept on disk, as it can be large. The file has no name, so only this process and its forks can write
    the pickle, and it goes with them.
    """

    def __init__(self, directory: Path | None = None) -> None:
        self._file = None
        with suppress(OSError):
            self._file = directory and tempfile.TemporaryFile(dir=directory, buffering=0)  # noqa: SIM115

    def __bool__(self) -> bool:
        """Whether another read may follow, so that a state is worth saving."""
        return self._file is not None

    def load(self) -> Any:
        """A copy of the state, or None if none has been saved whole."""
        if self._file:
            with suppress(EOFError, pickle.UnpicklingError), open(self._file.fileno(), "rb", closefd=False) as file:
                file.seek(0)
                return pickle.load(file)
        return None

    def save(self, state: object) -> None:
        """Takes a copy, so the reader may go on changing it. A full disk only makes the next read start afresh."""
        if self._file:
            with suppress(OSError, RecursionError), open(self._file.fileno(), "wb", closefd=False) as file:
                file.seek(0)
                file.truncate()
                pickle.dump(state, file, pickle.HIGHEST_PROTOCOL)


Cursors = Mapping[object, Since]
"""A `Since` for each reader. Whoever reads a session again and again keeps one `new_cursors` for all the reads."""


def new_cursors(directory: Path | None = None) -> Cursors:
    return defaultdict(partial(Since, directory))
