"""Turning the sampler's units and positions into locations. Native ones are left for `pex.symbols` to name."""

import os
import re
import stat
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from pex.abi.store import FIRST_CODE, CodeKind
from pex.model.code import Image, Location, SourceFile
from pex.model.collection import Collection
from pex.model.profile import Profile
from pex.model.symbol import GENERATED, KERNEL, OUTER_FRAMES, UNSEEN, Symbol, SymbolKind
from pex.process.procfs import CLOCK_TICK_S, age_s
from pex.recorder.store import Store, StoredCode
from pex.symbols.source.indexing import ImageFile

_WITHOUT_ENTRY = (KERNEL, UNSEEN, OUTER_FRAMES, GENERATED)
_INSTALLED_PYTHON = re.compile(r"^<frozen |/lib(64)?/python\d[\d.]*t?/|/(site|dist)-packages/")
_SYSTEM_FOLDER = re.compile(r"(/usr(/local)?)?/lib(32|64|x32)?/")
_RUNTIME = re.compile(
    r"\[vdso]|ld-|lib(c|m|dl|rt|pthread|stdc\+\+|c\+\+(abi)?|gcc_s|gfortran|quadmath|gomp|omp|cob|ffi|std)[.-]|libpython"
    r"|python[\d.]*t?d?$"
)
_LIBRARY = re.compile(r"\.so($|\.)")
_MAIN = ("__main__", "__mp_main__")


class Locations:
    def __init__(self, collection: Collection, profile: Profile, store: Store) -> None:
        self._collection, self._profile, self._store = collection, profile, store
        self._symbols = {symbol: number for number, symbol in enumerate(collection.symbols)}
        self._images: dict[int, int] = {}
        self._functions: dict[int, Location] = {}
        self._sources: dict[str, int] = {}
        self.files: dict[int, ImageFile] = {}
        """By image."""
        self.edited_after: dict[int, float] = {}
        """By source file: a change after this time is not part of what ran."""

    def of(self, unit: int, position: int) -> Location:
        if unit < FIRST_CODE:
            return Location(self._symbol(_WITHOUT_ENTRY[unit]), is_system=_WITHOUT_ENTRY[unit] is not GENERATED)
        found = self._store.codes[unit - FIRST_CODE]
        if found.entry.kind == CodeKind.MAPPED_FILE:
            if unit not in self._images:
                self._images[unit] = self._add_image(found)
            return Location(-1, image=self._images[unit], address=position)
        if unit not in self._functions:
            self._functions[unit] = self._add_function(found)
        function, line = self._functions[unit], position if 0 < position < 2**31 else None
        return Location(function.symbol, function.source, line, is_system=function.is_system)

    def _symbol(self, symbol: Symbol) -> int:
        if symbol not in self._symbols:
            self._symbols[symbol] = len(self._collection.symbols)
            self._collection.symbols.append(symbol)
        return self._symbols[symbol]

    def _add_image(self, unit: StoredCode) -> int:
        path, number = unit.texts[0].removesuffix(" (deleted)"), len(self._profile.images)
        self._profile.images.append(Image(os.path.basename(path), path, is_system_image(path)))
        entry = unit.entry
        for copy in (Path(f"/proc/{self._store.header.holder}/fd/{entry.descriptor}"), Path(path)):
            with suppress(OSError):
                file = copy.stat()
                identity = file.st_ino, file.st_size, file.st_mtime_ns
                if stat.S_ISREG(file.st_mode) and identity == (entry.inode, entry.file_size, entry.modified_ns):
                    is_trusted = path.startswith("/") and self._store.jobs[entry.job].uid == os.getuid()
                    self.files[number] = ImageFile(copy, Path(path).parent if is_trusted else None)
                    break
        return number

    def _add_function(self, unit: StoredCode) -> Location:
        file, module, name = unit.texts[:3]
        job = self._store.jobs[unit.entry.job]
        program, module = _program_and_module(file, module, bytes(job.command).split(b"\0"))
        if file not in self._sources:
            self._sources[file] = len(self._profile.sources)
            self._profile.sources.append(SourceFile(file))
        source, started = self._sources[file], self._collection.started.timestamp()
        # A job that was running before the session may have read the file at any time since its own start.
        born = time.time() - age_s(job.born) + CLOCK_TICK_S
        read_by = born if born < started else unit.entry.seen_ns / 1e9
        self.edited_after[source] = min(read_by, self.edited_after.get(source, read_by))
        symbol = Symbol(SymbolKind.PYTHON, program, module, name, file, max(0, unit.entry.line))
        return Location(self._symbol(symbol), source, is_system=bool(_INSTALLED_PYTHON.search(file)))


def is_system_image(path: str) -> bool:
    """A language's runtime, or a library that the system's packages, pip or conda installed."""
    folder, name = os.path.split(path)
    in_conda = os.path.isdir(f"{folder}/../conda-meta")
    is_installed = _SYSTEM_FOLDER.match(path) or _INSTALLED_PYTHON.search(path) or in_conda
    return bool((is_installed and _LIBRARY.search(name)) or _RUNTIME.match(name))


def _program_and_module(file: str, module: str, arguments: list[bytes]) -> tuple[str, str]:
    """As `runtimes/python/agent/names.c` has them."""
    if file.startswith("<frozen "):
        module = file.removeprefix("<frozen ").removesuffix(">")
    elif module in _MAIN:
        run = [os.fsdecode(word) for option, word in pairwise(arguments) if option == b"-m"]
        names = [name for word in run[:1] for name in (word, f"{word}.__main__")]
        module = next((name for name in names if file.endswith(f"/{name.replace('.', '/')}.py")), module)
    module = module or os.path.basename(file)
    return (os.path.basename(file), _MAIN[0]) if module in _MAIN else (module.partition(".")[0], module)
