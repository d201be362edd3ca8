"""Choosing the directory for a session's data areas, whose file system the jobs may need for themselves."""

import os
import shutil
from pathlib import Path

from pex.model.errors import PexError

_USUAL_DIRECTORIES = ("/dev/shm", "/run", "/tmp", "/var/tmp")
"""/dev/shm is in memory. A mapped file on disk is written back as the job runs, and costs it faults and stalls."""
_PARTS_OF_FREE_SPACE = 4


def affordable_bytes(directory: Path) -> int:
    """The most storage that a session takes on that directory's file system."""
    return shutil.disk_usage(directory).free // _PARTS_OF_FREE_SPACE


def candidate_directories() -> list[Path]:
    """Where sessions may be, in order of preference."""
    given = os.environ.get("PEXPLORE_DATA_AREAS")
    paths = [Path(os.path.abspath(given))] if given else list(map(Path, _USUAL_DIRECTORIES))
    if usable := [directory for directory in paths if os.access(directory, os.W_OK | os.X_OK)]:
        return usable
    raise PexError(f"Cannot keep data areas in {paths[0]}. Set PEXPLORE_DATA_AREAS to a directory you may write to.")


def data_areas_directory(wanted_bytes: int = 0) -> Path:
    """The first directory that can afford so much, or else the one with most room."""
    return max(candidate_directories(), key=lambda directory: min(affordable_bytes(directory), wanted_bytes))
