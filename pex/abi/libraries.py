"""The C libraries that are installed with pex."""

import ctypes
from functools import cache
from pathlib import Path
from typing import TypeVar

from pex.model.errors import PexError

PACKAGE = Path(__file__).resolve().parent.parent
Loaded = TypeVar("Loaded", bound=ctypes.CDLL)


def load(loader: type[Loaded], path: Path, title: str) -> Loaded:
    try:
        return loader(str(path))
    except OSError as error:
        raise PexError(f"{title} cannot be loaded ({error}). Install pex again with pip, which builds it.") from error


@cache
def recorder_library() -> ctypes.CDLL:
    return load(ctypes.CDLL, PACKAGE / "recorder" / "libpexrecorder.so", "The recorder")
