"""The binding of libpexrecorder.so, whose functions api.c describes."""

import ctypes
import errno
import os
from pathlib import Path

from pex.abi.libraries import recorder_library
from pex.abi.recorder import RecorderConfig, RecorderKind
from pex.model.errors import PexError


def _config(**fields: object) -> RecorderConfig:
    return RecorderConfig(**{name: os.fsencode(it) if isinstance(it, Path) else it for name, it in fields.items()})


def probe(kind: RecorderKind, **config: object) -> None:
    """Raises OSError unless the kernel allows the perf events of that kind of recorder."""
    if error := recorder_library().pex_recorder_probe(kind, ctypes.byref(_config(**config))):
        raise OSError(error, os.strerror(error))


class Recorder:
    """A running thread of the library. `config` has the other fields of `recorder_config`. Raises OSError."""

    def __init__(self, kind: RecorderKind, store: Path, **config: object) -> None:
        self._context = ctypes.c_void_p()
        fields = _config(store=store, **config)
        error = recorder_library().pex_recorder_start(kind, ctypes.byref(fields), ctypes.byref(self._context))
        if error == errno.EBUSY:
            raise PexError("This process is already in a session, and can be in one at a time.")
        if error:
            raise OSError(error, os.strerror(error))

    def follow(self, pid: int, born: int = 0, *, is_new: bool = False) -> int:
        """Returns 0, or an errno. With pid 0 it follows the next program that the calling thread spawns."""
        if not self._context:
            return 0
        return int(recorder_library().pex_recorder_follow(self._context, pid, ctypes.c_uint64(born), is_new))

    def end(self) -> None:
        """Ending closes the files that the jobs ran, so build the collection first."""
        context, self._context = self._context, ctypes.c_void_p()
        if context:
            recorder_library().pex_recorder_end(context)
