"""Writing a file so that nobody ever sees half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pex.model.errors import PexError


def check_writable(path: Path, *, replace: bool) -> None:
    """Refuses now what `atomic_write` would refuse later, so that a long run does not end with nowhere to go."""
    if path.is_dir():
        raise PexError(f"{path} is a directory. Give the name of a file.")
    if _is_stream(path):
        return
    if path.exists() and not replace:
        raise PexError(f"{path} already exists. Add --replace to overwrite it.")
    folder = path.resolve().parent
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise PexError(f"Cannot write {path}: {folder} is not a directory that you may write to.")


@contextmanager
def atomic_write(path: Path, *, replace: bool, mode: int = 0o666, durable: bool = True) -> Iterator[BinaryIO]:
    """The file appears under its name only once the block has ended without an error. The umask applies to `mode`."""
    check_writable(path, replace=replace)
    if _is_stream(path):
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    scratch = target.with_name(f".pex-{os.urandom(6).hex()}.part")
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
            yield stream
            stream.flush()
            if durable:
                os.fsync(stream.fileno())
        check_writable(path, replace=replace)
        scratch.replace(target)
    except OSError as error:
        raise PexError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        scratch.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, is written to and never replaced."""
    return path.exists() and not path.is_file()
