"""A map file: a debug build and its sources in one ZIP archive, so that it is indexed just as the build itself is.

It holds `program`, any separate `debug` file, `sources/SHA-256` and `map.json`, which has `format` (`pex map`),
`version` (1), `program`, `build_id`, `code_hash`, and each path's hash in `sources`.
"""

import errno
import hashlib
import json
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from pex.model.errors import PexError
from pex.symbols.elf.file import MALFORMED, Elf
from pex.symbols.source.files import LARGEST, Content
from pex.symbols.source.symbolize import Build

FORMAT, VERSION = "pex map", 1
_CONTENTS, _PROGRAM, _DEBUG = "map.json", "program", "debug"
_MOST_EXPANSION = 200
_DAMAGE = (zipfile.BadZipFile, EOFError, OSError, RuntimeError, TypeError, AttributeError, *MALFORMED)


def write_map(stream: BinaryIO, program: str, build: Build, sources: Mapping[str, Content]) -> None:
    """`sources` is by the paths that the debug data has."""
    contents = {
        "format": FORMAT,
        "version": VERSION,
        "program": program,
        "build_id": build.elf.build_id,
        "code_hash": build.elf.code_hash,
        "sources": {path: content.digest for path, content in sources.items()},
    }
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(_CONTENTS, json.dumps(contents, indent=1))
        for name, elf in ((_PROGRAM, build.elf), (_DEBUG, build.debug)):
            if elf:
                archive.write(elf.path, name)
        for digest, data in {content.digest: content.data for content in sources.values()}.items():
            archive.writestr(f"sources/{digest}", data)
        is_sparse = sum(member.file_size for member in archive.infolist()) > _room(archive)
    if is_sparse:
        raise PexError(f"{program} is nearly all padding, and its map would be taken for a damaged one.")


def _room(archive: zipfile.ZipFile) -> int:
    """The size that an archive's members may expand to."""
    return 8 * LARGEST + _MOST_EXPANSION * sum(member.compress_size for member in archive.infolist())


class MapFile:
    def __init__(self, path: Path, archive: zipfile.ZipFile, scratch: Path) -> None:
        self.path, self._archive = path, archive
        members = archive.infolist()
        if (
            any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members)
            or sum(member.compress_size for member in members) > path.stat().st_size
            or sum(member.file_size for member in members) > _room(archive)
        ):
            raise ValueError("its sizes are wrong")
        contents = json.loads(self._member(_CONTENTS))
        if contents["format"] != FORMAT:
            raise ValueError("it is of another format")
        if contents["version"] > VERSION:
            raise PexError(
                f"{path} is a map from a later version of pex. Upgrade pex, or make it again with pex index."
            )
        self.program = str(contents["program"])
        self._digests: dict[str, str] = dict(contents["sources"])
        for digest in set(self._digests.values()):
            if hashlib.sha256(self._member(f"sources/{digest}")).hexdigest() != digest:
                raise ValueError("a source file has changed")
        elf = self._unpack(_PROGRAM, scratch)
        if (elf.build_id, elf.code_hash) != (contents["build_id"], contents["code_hash"]):
            raise ValueError("its program has changed")
        debug = self._unpack(_DEBUG, scratch) if _DEBUG in archive.namelist() else None
        self.build = Build(elf, debug, None, lambda file: content.lines() if (content := self.source(file)) else [])

    def _member(self, name: str) -> bytes:
        with self._archive.open(name) as member:
            data = member.read(LARGEST + 1)
        if len(data) > LARGEST:
            raise ValueError("a part is too large")
        return data

    def _unpack(self, name: str, scratch: Path) -> Elf:
        with self._archive.open(name) as member, (scratch / name).open("wb") as copy:
            shutil.copyfileobj(member, copy)
        return Elf(scratch / name)

    def source(self, path: str) -> Content | None:
        digest = self._digests.get(path)
        return Content(f"{path} in {self.path}", self._member(f"sources/{digest}")) if digest else None


@contextmanager
def open_map(path: Path) -> Iterator[MapFile]:
    if not path.is_file() or not os.access(path, os.R_OK):
        raise PexError(f"{path} is not a file that you can read. Make a map with: pex index PROGRAM --output FILE")
    with TemporaryDirectory(prefix="pex-map-") as scratch, path.open("rb") as file:
        try:
            found = MapFile(path, zipfile.ZipFile(file), Path(scratch))
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise PexError(
                    f"There is no room to unpack {path} in {scratch}. Set TMPDIR to another place."
                ) from error
            raise PexError(
                f"{path} is not a map file, or is damaged. Make it again with: pex index PROGRAM --output FILE"
            ) from error
        yield found
