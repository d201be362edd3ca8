"""Turning the heap's frames into locations. `pex.symbols` names the native ones later."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from pex.collectors.heap.totals import Frame, ImageName
from pex.model.collection import Collection
from pex.model.heap import Heap
from pex.model.numbering import Numbering
from pex.model.samples.code import Image, Location, SourceFile
from pex.model.symbol import GENERATED, Symbol, SymbolKind
from pex.runtimes.table import BY_SYMBOL_KIND, is_system_image
from pex.symbols.source.indexing import ImageFile


class Locations:
    def __init__(self, collection: Collection, heap: Heap, running: Sequence[int], *, is_trusted: bool) -> None:
        """`running` has the pids of the jobs that have not ended. `is_trusted` says that all are our own user's."""
        self._heap, self._running, self._is_trusted = heap, running, is_trusted
        self._symbol, self._source = Numbering(collection.symbols), Numbering(heap.sources, lambda file: file.path)
        self._codes: dict[Symbol | ImageName, Location] = {}
        """With no position."""
        self.files: dict[int, ImageFile] = {}
        """By image."""

    def of(self, frame: Frame) -> Location:
        code, position = frame
        if (at := self._codes.get(code)) is None:
            at = self._codes[code] = self._add_procedure(code) if isinstance(code, Symbol) else self._add_image(code)
        if at.image is not None:
            return Location(-1, image=at.image, address=position)
        has_line = at.source is not None and 0 < position < 2**31
        return Location(at.symbol, at.source, position if has_line else None, is_system=at.is_system)

    def _add_procedure(self, symbol: Symbol) -> Location:
        if runtime := BY_SYMBOL_KIND.get(symbol.kind):
            source = self._source(SourceFile(symbol.file or ""))
            return Location(self._symbol(symbol), source, is_system=runtime.is_system_function(symbol))
        return Location(self._symbol(symbol), is_system=symbol.kind is not SymbolKind.NATIVE and symbol != GENERATED)

    def _add_image(self, name: ImageName) -> Location:
        """Names are read only from the very file that was loaded. A running job may reach one that we do not."""
        number, path = len(self._heap.images), Path(name.path)
        self._heap.images.append(Image(path.name, name.path, is_system_image(name.path)))
        in_jobs = (Path(f"/proc/{pid}/{way}") for pid in self._running for way in ("exe", f"root{name.path}"))
        if copy := next((each for each in chain([path], in_jobs) if _identity(each) == name.identity), None):
            self.files[number] = ImageFile(copy, path.parent if self._is_trusted and path.is_absolute() else None)
        return Location(-1, image=number)


def _identity(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        if stat.S_ISREG((file := os.stat(path)).st_mode):
            return f"{file.st_ino} {file.st_size} {file.st_mtime_ns}"
    return None
