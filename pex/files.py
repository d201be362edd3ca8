"""Writing a file so that nobody ever sees half of it."""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pex.model.errors import PexError

_ABANDONED_AFTER_S = 600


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
        unnamed = _open_unnamed(target.parent, mode)
        if durable or unnamed is None:
            _sweep(target.parent)
        descriptor = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode) if unnamed is None else unnamed
        with open(descriptor, "wb") as stream:
            with suppress(OSError):
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield stream
            stream.flush()
            if durable:
                os.fsync(descriptor)
            check_writable(path, replace=replace)
            if unnamed is not None:
                # With a dir_fd, which an absolute path ignores, Python calls linkat and so follows the link in /proc.
                os.link(f"/proc/self/fd/{unnamed}", scratch, src_dir_fd=unnamed)
        scratch.replace(target)
    except OSError as error:
        raise PexError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        scratch.unlink(missing_ok=True)


def _open_unnamed(folder: Path, mode: int) -> int | None:
    """A file that vanishes with a killed writer. None where there is no such thing, or it could not be named later."""
    try:
        descriptor = os.open(folder, os.O_WRONLY | os.O_TMPFILE, mode)
    except OSError:
        return None
    may_lack_umask = os.fstat(descriptor).st_mode & stat.S_IWOTH  # Before Linux 6.0, some file systems ignore it here.
    if may_lack_umask or not os.path.exists(f"/proc/self/fd/{descriptor}"):
        os.close(descriptor)
        return None
    return descriptor


def _sweep(folder: Path) -> None:
    """Removes this user's scratch files whose writers were killed: they are unlocked, and have long been unchanged."""
    with suppress(OSError):
        for path in folder.glob(".pex-*.part"):
            with suppress(OSError), open(os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
                facts = os.fstat(file.fileno())
                if facts.st_uid == os.geteuid() and time.time() - facts.st_mtime > _ABANDONED_AFTER_S:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()


def _is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, is written to and never replaced."""
    return path.exists() and not path.is_file()
