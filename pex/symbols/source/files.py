"""Reading source files, finding those that moved, and telling whether one is the text that ran."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from pex.model.errors import PexError
from pex.model.samples.code import SourceFile

LARGEST = 32 * 2**20
OVERRIDE = "Give the right one's directory to pex report --source-path, or accept this one with --ignore-mismatch."
FIND = "Give its directory to pex report --source-path."


class NoText(Exception):
    """A source file cannot be shown. The message is a sentence with the cause and the cure."""


@dataclass(frozen=True)
class Content:
    path: str
    data: bytes
    written_ns: int = 0
    changed_ns: int = 0
    """The inode's change time, which also moves on when another file takes this name."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def lines(self) -> list[str]:
        """Splits lines as compilers do: a form feed, for one, ends no line."""
        data = self.data.removeprefix(b"\xef\xbb\xbf")
        return [line.decode("utf-8", "surrogateescape") for line in data.splitlines()]


def anything(path: Path) -> bool:
    return True


def readable_for(uids: Iterable[int]) -> Callable[[Path], bool]:
    """Another user's job can name any file as its source, and the collection may be handed on."""
    return _is_public if set(uids) - {os.getuid()} else anything


def _is_public(path: Path) -> bool:
    real = path.resolve()
    return bool(real.stat().st_mode & stat.S_IROTH) and all(part.stat().st_mode & stat.S_IXOTH for part in real.parents)


def read(path: str, may_read: Callable[[Path], bool] = anything) -> Content:
    """The file is found without being opened, and judged under its real name, so a link cannot be swapped in."""
    if path.startswith("<"):
        raise NoText(f"{path} is no file: its code was frozen into the interpreter, or compiled from a string.")
    if not os.path.isabs(path):
        raise NoText(f"The directory of {path} is not recorded. {FIND}")
    try:
        handle = os.open(path, os.O_PATH)
        try:
            found = f"/proc/self/fd/{handle}"
            if not may_read(Path(os.readlink(found))):
                raise NoText(f"{path} was not read, as the job's user may not be allowed to. {FIND}")
            status = os.fstat(handle)
            if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST:
                raise NoText(f"{path} is not a regular file of at most {LARGEST >> 20} MB.")
            with open(found, "rb") as file:
                data = file.read(status.st_size)
            status = os.fstat(handle)
        finally:
            os.close(handle)
    except (OSError, ValueError) as error:
        raise NoText(f"{path} cannot be read ({getattr(error, 'strerror', error)}). {FIND}") from error
    return Content(path, data, status.st_mtime_ns, status.st_ctime_ns)


def check_folders(folders: Sequence[Path]) -> None:
    for folder in folders:
        if not folder.is_dir():
            raise PexError(f"{folder} is not a directory. --source-path takes one that holds source files.")


def is_cobol_file(path: str) -> bool:
    return path.lower().endswith((".cob", ".cbl", ".cobol"))


def moved(path: str, folders: Sequence[Path]) -> Iterator[Content]:
    """The files in these directories that a tail of the path names, the longest tail first."""
    parts = [part for part in PurePosixPath(os.path.normpath(path)).parts if part.strip("/") not in ("", "..")]
    for start in range(len(parts)):
        for folder in folders:
            with suppress(NoText):
                yield read(str(folder.absolute().joinpath(*parts[start:])))


def is_verifiable(source: SourceFile) -> bool:
    return bool(source.digest or source.compiled_md5)


def mismatch(source: SourceFile, content: Content) -> str:
    """Why a file is not the text that ran. Empty if it may be: the time of a copy says nothing."""
    if source.digest:
        return f"{content.path} is not the text that ran: its hash differs." * (content.digest != source.digest)
    if source.compiled_md5:
        differs = hashlib.md5(content.data, usedforsecurity=False).hexdigest() != source.compiled_md5
        return f"{content.path} is not the text that was compiled: its hash differs." * differs
    is_newer = source.built_ns is not None and content.written_ns > source.built_ns
    return f"{content.path} was changed after the program was built." * (is_newer and content.path == source.path)


def choose(source: SourceFile, candidates: Sequence[Content]) -> tuple[Content, str]:
    """The first candidate that matches, or else the first of all with what is wrong with it."""
    faults = [mismatch(source, content) for content in candidates]
    best = faults.index("") if "" in faults else 0
    return candidates[best], faults[best]


def reader_of_build(
    built_ns: int, may_read: Callable[[Path], bool], folders: Sequence[Path] = ()
) -> Callable[[str], list[str]]:
    """Gives the lines of a file that is no newer than the program, or that has moved. Otherwise none."""

    def lines(path: str) -> list[str]:
        with suppress(NoText):
            if (content := read(path, may_read)).written_ns <= built_ns:
                return content.lines()
        return next((content.lines() for content in moved(path, folders) if content.path != path), [])

    return lines
