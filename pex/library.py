"""The library: the private directory that holds a user's definitions, sessions and collections."""

import os
import re
import stat
import time
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from platformdirs import user_data_path

from pex.model.errors import PexError

COLLECTION_SUFFIX = ".pex"
NAME = re.compile(r"[A-Za-z0-9_$#@][A-Za-z0-9_$#@.-]{0,63}")


def checked_name(name: str) -> str:
    """A definition's, session's or collection's name as it is stored: in upper case, since names ignore case."""
    if not NAME.fullmatch(name):
        raise PexError(
            f"{name!r} is not a valid name. Use up to 64 letters, digits and _ $ # @ . -, with no . or - first."
        )
    return name.upper()


def _default_root() -> Path:
    with suppress(RuntimeError):  # Older versions of platformdirs leave the ~ in the path instead.
        if (root := user_data_path("pexplore")).parts[0] != "~":
            return root
    return _temporary_root()


def _temporary_root() -> Path:
    """For a user with no HOME and no passwd entry. It is made at once, so that nobody else can take the name later."""
    root = Path(os.environ.get("TMPDIR") or "/tmp", f"pexplore-{os.geteuid()}")
    with suppress(OSError):  # A command that only reads needs none, and `Library.create` tells the others.
        root.mkdir(mode=0o700, exist_ok=True)
    with suppress(OSError):
        facts = root.lstat()
        if not stat.S_ISDIR(facts.st_mode) or facts.st_uid != os.geteuid() or facts.st_mode & 0o022:
            raise PexError(
                f"User {os.geteuid()} has no home directory, and {root} is not theirs alone to keep the library in. "
                "Set HOME, or name a directory with PEXPLORE_LIBRARY."
            )
    return root


@dataclass(frozen=True)
class Library:
    root: Path

    @classmethod
    def locate(cls, directory: str | os.PathLike[str] | None = None) -> "Library":
        """The given directory, else PEXPLORE_LIBRARY, else the user's data directory."""
        return cls(Path(directory or os.environ.get("PEXPLORE_LIBRARY") or _default_root()).absolute())

    @property
    def definitions(self) -> Path:
        return self.root / "definitions"

    @property
    def filters(self) -> Path:
        return self.root / "filters"

    @property
    def sessions(self) -> Path:
        return self.root / "sessions"

    @property
    def collections(self) -> Path:
        return self.root / "collections"

    @property
    def plans(self) -> Path:
        """A cache of how to hook native objects. It may be deleted at any time."""
        return self.root / "plans"

    def create(self) -> None:
        """Call before writing. The folders are closed to others even if the root was made by someone less careful."""
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (self.definitions, self.sessions, self.collections):
                folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise PexError(
                f"Cannot make the library {self.root}: {error.strerror}. Name another with PEXPLORE_LIBRARY."
            ) from error

    def collection_path(self, name: str) -> Path:
        return self.collections / (checked_name(name) + COLLECTION_SUFFIX)

    def fresh_name(self, definition: str) -> str:
        """A name that no session or collection has, and that no other process will choose at the same moment."""
        while True:
            name = f"{definition[:40]}-{time.strftime('%m%d-%H%M%S')}-{os.urandom(2).hex()}".upper()
            if not (self.sessions / name).exists() and not self.collection_path(name).exists():
                return name

    def stored_collections(self) -> list[Path]:
        """Oldest first."""
        times = {}
        for path in self.collections.glob("*" + COLLECTION_SUFFIX):
            with suppress(FileNotFoundError):  # It has just been removed, or is a link that leads nowhere.
                times[path] = path.stat().st_mtime_ns
        return sorted(times, key=times.__getitem__)

    def find_collection(self, reference: str | None) -> Path:
        """A file's path or a name in the library; with None, the library's newest.

        A bare name is looked up in the library first, so that the program `./payroll` does not hide PAYROLL.
        """
        stored = {path.stem: path for path in self.stored_collections()}
        if reference is None:
            if not stored:
                raise PexError(f"There is no collection in {self.root}. Make one: pex run CALLTREE -- COMMAND")
            return list(stored.values())[-1]
        name = reference.upper()
        if name in stored:
            return stored[name]
        if os.path.exists(reference) and not os.path.isdir(reference):
            return Path(reference)
        if NAME.fullmatch(name) and (self.sessions / name).is_dir():
            raise PexError(
                f"The session {name} has no collection yet. End it with `pex stop {name}`, "
                f"or see the data so far with `pex snapshot {name} --output FILE`."
            )
        nearest = get_close_matches(name, stored, n=1)
        advice = f"Did you mean {nearest[0]}?" if nearest else "`pex list collections` shows what there is."
        raise PexError(f"{reference} is neither a file nor a collection in {self.root}. {advice}")
