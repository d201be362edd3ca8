"""Clearing away sessions' directories in memory: at their end, and when their library has gone without them."""

import json
import os
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path

from pex.session.shared_memory import candidate_directories
from pex.session.site import sites_in

PREFIX = "pexplore-"
_KEPT_S = 24 * 3600
_PASSES = 3
_AS_DIRECTORY = os.O_DIRECTORY | os.O_NOFOLLOW


def note_owner(memory: Path, session_directory: Path) -> None:
    (memory / "owner").touch(0o600)
    (memory / "owner").write_text(json.dumps([str(session_directory), _view()]))


def _view() -> list[int]:
    """What a path's meaning depends on. Containers may share the data areas and not the library."""
    root = os.stat("/")
    return [root.st_dev, root.st_ino, os.stat("/proc/self/ns/mnt").st_ino]


def sweep() -> None:
    """Frees the jobs of our sessions that no library holds. The data is kept a day, in case the library was moved."""
    for memory in chain.from_iterable(parent.glob(PREFIX + "*") for parent in candidate_directories()):
        with suppress(OSError, ValueError):
            if is_owned_by(memory, os.geteuid()) and _is_abandoned(memory):
                _give_up(memory)


def is_owned_by(memory: Path, uid: int) -> bool:
    """Once a session's memory has been cleared, anybody could have made something of that name."""
    try:
        return memory.lstat().st_uid == uid and not memory.is_symlink()
    except FileNotFoundError:
        return False


def _is_abandoned(memory: Path) -> bool:
    directory, view = json.loads((memory / "owner").read_text())
    return bool(view == _view()) and not Path(directory).exists()


def _give_up(memory: Path) -> None:
    mark = memory / "abandoned"
    if not mark.exists():
        mark.touch(0o600)
        for site in sites_in(memory):
            site.dismiss_jobs()
    elif time.time() - mark.stat().st_mtime > _KEPT_S:
        remove_memory(memory)


def remove_memory(memory: Path) -> None:
    """A job may have put anything in the directory, at any depth, and may still be adding files."""
    for _ in range(_PASSES):
        with suppress(OSError):
            top = os.open(memory, _AS_DIRECTORY)
            try:
                _empty(top)
            finally:
                os.close(top)
            memory.rmdir()
            return


def _empty(top: int) -> None:
    names = os.listdir(top)
    while names:
        with suppress(OSError):
            name = names.pop()
            if not _unlink(name, top):
                names += _hoist_folders(name, top)
                os.rmdir(name, dir_fd=top)


def _hoist_folders(name: str, top: int) -> list[str]:
    """Deletes a folder's files and moves its folders to the top, so that nothing recurses. Returns their new names."""
    hoisted = []
    folder = os.open(name, _AS_DIRECTORY, dir_fd=top)
    try:
        for inner in os.listdir(folder):
            with suppress(OSError):
                if not _unlink(inner, folder):
                    hoisted.append("." + os.urandom(8).hex())
                    os.rename(inner, hoisted[-1], src_dir_fd=folder, dst_dir_fd=top)
    finally:
        os.close(folder)
    return hoisted


def _unlink(name: str, folder: int) -> bool:
    try:
        os.unlink(name, dir_fd=folder)
    except IsADirectoryError:
        return False
    return True
