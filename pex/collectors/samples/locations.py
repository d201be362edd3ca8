"""Turning the code and position of each recorded frame into a location. `pex.symbols` names the native ones later."""

import os
import time

from pex.abi.store import FIRST_CODE, CodeEntry, CodeKind
from pex.model.collection import Collection
from pex.model.numbering import Numbering
from pex.model.samples.code import Image, Location, SourceFile
from pex.model.samples.profile import Profile
from pex.model.symbol import GENERATED, KERNEL, OTHER_REQUESTS, OUTER_FRAMES, UNSEEN, Symbol, SymbolKind
from pex.process.procfs import CLOCK_TICK_S, age_s
from pex.recorder.store import Store
from pex.runtimes.runtime import Function, MappedFile
from pex.runtimes.table import RUNTIMES, is_system_image
from pex.symbols.source.indexing import ImageFile

_WITHOUT_ENTRY = (KERNEL, UNSEEN, OUTER_FRAMES, GENERATED, UNSEEN)
"""By their ids. The last stands for the start of a task, whose rows are taken out."""


class Locations:
    def __init__(self, collection: Collection, profile: Profile, store: Store) -> None:
        self._collection, self._profile, self._store = collection, profile, store
        self._symbol, self._source = Numbering(collection.symbols), Numbering(profile.sources, lambda file: file.path)
        self._codes: dict[int, Location] = {}
        """By the code's number, with no position."""
        self.files: dict[int, ImageFile] = {}
        """By image."""
        self.edited_after: dict[int, float] = {}
        """By source file: a change after this time is not part of what ran."""

    def of(self, number: int, position: int) -> Location:
        if number < FIRST_CODE:
            return Location(self._symbol(_WITHOUT_ENTRY[number]), is_system=_WITHOUT_ENTRY[number] is not GENERATED)
        if number not in self._codes:
            stored = self._store.codes[number - FIRST_CODE]
            if stored.entry.kind == CodeKind.WEB_REQUEST:
                named = Symbol(SymbolKind.REQUEST, "", "", stored.texts[0]) if stored.texts[0] else OTHER_REQUESTS
                return Location(self._symbol(named), is_system=True)
            job, holder = self._store.jobs[stored.entry.job], self._store.header.holder
            found = RUNTIMES[stored.entry.kind].describe(stored.entry, stored.texts, job, holder)
            self._codes[number] = (
                self._add_function(found, stored.entry) if isinstance(found, Function) else self._add_image(found)
            )
        code = self._codes[number]
        if code.symbol < 0:
            return Location(-1, image=code.image, address=position)
        return Location(code.symbol, code.source, position if 0 < position < 2**31 else None, is_system=code.is_system)

    def _add_image(self, file: MappedFile) -> Location:
        number = len(self._profile.images)
        self._profile.images.append(Image(os.path.basename(file.path), file.path, is_system_image(file.path)))
        if file.copy:
            self.files[number] = ImageFile(file.copy, file.folder)
        return Location(-1, image=number)

    def _add_function(self, function: Function, entry: CodeEntry) -> Location:
        file, job = function.symbol.file or "", self._store.jobs[entry.job]
        source, started = self._source(SourceFile(file)), self._collection.started.timestamp()
        # A job that was running before the session may have read the file at any time since its own start.
        born = time.time() - age_s(job.born) + CLOCK_TICK_S
        read_by = born if born < started else entry.seen_ns / 1e9
        self.edited_after[source] = min(read_by, self.edited_after.get(source, read_by))
        return Location(self._symbol(function.symbol), source, is_system=function.is_system)
