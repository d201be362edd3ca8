"""Indexing a stored collection again: with map files, with sources that have moved, or with another minimum share."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.samples.code import Image, SourceFile
from pex.model.samples.located import LocatedStacks
from pex.model.words import first_few
from pex.symbols.elf.file import Elf
from pex.symbols.source import images, locations
from pex.symbols.source.embedding import Embedder, Readers
from pex.symbols.source.files import (
    OVERRIDE,
    Content,
    NoText,
    anything,
    check_folders,
    choose,
    is_cobol_file,
    is_verifiable,
    moved,
    read,
)
from pex.symbols.source.map_file import MapFile, open_map
from pex.symbols.source.program_shares import ProgramKey, programs_over, too_small
from pex.symbols.source.symbolize import Build
from pex.symbols.source.symbolized import Symbolized

_LISTED = 3


def reindex_all(
    collection: Collection,
    readers: Readers,
    maps: Sequence[Path],
    source_paths: Sequence[Path],
    min_cpu_percent: float | None,
    ignore_mismatch: bool,
) -> None:
    if not collection.located_stacks:
        raise PexError(
            f"Only samples and the heap can be indexed, and this {collection.type} collection has neither. "
            "Collect with PGMPROF or MEMORY."
        )
    check_folders(source_paths)
    with ExitStack() as stack:
        opened = [stack.enter_context(open_map(path)) for path in maps]
        used: set[Path] = set()
        for code in collection.located_stacks:
            used |= _Reindexer(collection, code, source_paths, min_cpu_percent, ignore_mismatch).run(opened, readers)
    collection.warnings += dict.fromkeys(
        f"{found.path} is a map of {found.program}, and no program of this collection has that name or is that "
        "build. Run pex index on the debug build of the program that ran."
        for found in opened
        if found.path not in used
    )


class _Reindexer:
    def __init__(
        self,
        collection: Collection,
        code: LocatedStacks,
        source_paths: Sequence[Path],
        min_cpu_percent: float | None,
        ignore_mismatch: bool,
    ) -> None:
        self._collection, self._code, self._folders = collection, code, source_paths
        self._minimum, self._ignore_mismatch = min_cpu_percent, ignore_mismatch
        self._over = programs_over(collection, self._code, min_cpu_percent or 0)
        self._addresses = images.addresses_by_image(self._code)
        self._symbolized: dict[int, Symbolized] = {}
        self._maps: dict[ProgramKey, MapFile] = {}
        self._unverified: list[str] = []
        self._has_found = False

    def run(self, maps: Sequence[MapFile], readers: Readers) -> set[Path]:
        """Returns the paths of the maps that were meant for one of the images."""
        used = {found.path for found in maps if self._apply_map(found)}
        for number in range(len(self._code.images)):
            if number not in self._symbolized and number in self._over and self._is_worth_reading(number):
                self._read_again(number)
        if self._symbolized:
            locations.apply(self._collection, self._code, self._symbolized)
            locations.drop_unused_symbols(self._collection)
        self._find_texts(Embedder(self._collection, self._code, readers))
        return used

    def _warn(self, sentence: str) -> None:
        if sentence not in self._collection.warnings:
            self._collection.warnings.append(sentence)

    def _apply_map(self, found: MapFile) -> bool:
        differences = [_difference(image, found.build.elf) for image in self._code.images]
        matching = [number for number, difference in enumerate(differences) if not difference]
        namesakes = [number for number, image in enumerate(self._code.images) if image.program == found.program]
        own = [number for number, image in enumerate(self._code.images) if not image.is_system]
        chosen = matching or namesakes or (own if self._ignore_mismatch and len(own) == 1 else [])
        for number in chosen:
            program = self._code.images[number].program
            fault = (
                differences[number] and f"{found.path} does not match the {program} that ran: {differences[number]}."
            )
            if number not in self._over:
                self._warn(too_small(program, self._minimum or 0))
            elif self._accepts(number, fault, "Run pex index on the debug build that it was stripped from"):
                self._symbolize(number, found.build, is_same_code=not fault)
                self._maps[number] = found
        return bool(chosen)

    def _is_worth_reading(self, number: int) -> bool:
        """Whether an image lacks statements, or COBOL's paragraphs, that the options may now give it."""
        image = self._code.images[number]
        if self._minimum is not None and image.why_no_source:
            return True
        locations = [location for location in self._code.locations if location.image == number and location.line]
        is_cobol = any(is_cobol_file(self._collection.symbols[location.symbol].file or "") for location in locations)
        return bool(self._folders) and is_cobol and not any(location.paragraph for location in locations)

    def _read_again(self, number: int) -> None:
        image = self._code.images[number]
        path = Path(image.path)
        try:
            if not path.is_absolute() or not path.is_file():
                return
            build = images.open_build(path, path.parent, anything, self._folders)
            difference = _difference(image, build.elf)
        except images.UNREADABLE:
            return
        fault = difference and f"{path} is no longer the build that ran: {difference}."
        if self._accepts(number, fault, "Give pex report a --map of that build"):
            self._symbolize(number, build, is_same_code=not fault)

    def _accepts(self, number: int, fault: str, cure: str) -> bool:
        if fault and self._ignore_mismatch:
            self._warn(f"{fault} It is used all the same, so names and statements may be wrong.")
        elif fault:
            self._warn(why := f"{fault} {cure}, or add --ignore-mismatch.")
            if self._code.images[number].why_no_source:
                self._code.images[number] = replace(self._code.images[number], why_no_source=why)
        return self._ignore_mismatch or not fault

    def _symbolize(self, number: int, build: Build, *, is_same_code: bool) -> None:
        """Instructions are disassembled again for the names of their targets. Panes have none."""
        image, locations = self._code.images[number], self._code.locations
        leaves = images.addresses_by_image(
            self._code, [at for at, location in enumerate(locations) if location.instruction]
        )
        known = images.symbolize_despite_damage(
            image, build, self._addresses[number], leaves[number] if is_same_code else set(), is_indexed=True
        )
        self._symbolized[number] = known
        self._code.images[number] = replace(image, why_no_source=known.why_no_source)

    def _find_texts(self, embedder: Embedder) -> None:
        for number, programs in embedder.programs.items():
            source = self._code.sources[number]
            if not programs & self._over:
                program = next(iter(programs))
                name = program if isinstance(program, str) else self._code.images[program].program
                embedder.refuse(number, too_small(name, self._minimum or 0))
            elif not source.lines or programs & self._symbolized.keys():
                self._find_text(embedder, number, programs)
        if self._unverified:
            names = first_few(self._unverified, _LISTED)
            self._warn(f"No hash is known for {names}, so the text shown may not be the text that ran.")
        if self._folders and not self._has_found and any(not self._code.sources[n].lines for n in embedder.programs):
            self._warn("None of the missing source files is under --source-path. Give a directory that holds them.")

    def _find_text(self, embedder: Embedder, number: int, programs: set[ProgramKey]) -> None:
        source = self._code.sources[number]
        if source.built_ns is None and not is_verifiable(source):  # Managed code, or code that a map named.
            source = replace(source, built_ns=int(self._collection.started.timestamp() * 1e9))
        maps = [self._maps[program] for program in programs if program in self._maps]
        mapped = [content for found in maps if (content := found.source(source.path))]
        elsewhere = list(moved(source.path, self._folders))
        self._has_found |= bool(elsewhere or mapped)
        candidates = [*mapped, *elsewhere, *self._in_location(source, is_mapped=bool(maps))]
        if not candidates:
            if not source.lines and (maps or not source.why_no_text):
                where = f"is not in {maps[0].path}" if maps else "cannot be read"
                embedder.refuse(number, f"{source.path} {where}. Give its directory to pex report --source-path.")
            return
        content, fault = choose(source, candidates)
        if fault and not self._ignore_mismatch:
            if not source.lines:
                embedder.refuse(number, why := f"{fault} {OVERRIDE}")
                self._warn(why)
            return
        if fault:
            self._warn(f"{fault} It is shown all the same.")
        elif content in elsewhere and not is_verifiable(source):
            self._unverified.append(content.path)
        embedder.embed(number, content, is_what_ran=not fault)

    def _in_location(self, source: SourceFile, *, is_mapped: bool) -> list[Content]:
        """A file that is missing from a map was left out for a reason, and only a hash can vouch for it."""
        if self._ignore_mismatch or (self._minimum is not None and (is_verifiable(source) or not is_mapped)):
            with suppress(NoText):
                return [read(source.path)]
        return []


def _difference(image: Image, elf: Elf) -> str:
    """A clause on how the file differs from the image that ran. Empty if it is the same build."""
    if not image.build_id and not image.code_hash:
        return "that could not be read as it ran, so there is nothing to compare"
    if image.code_hash and image.code_hash != elf.code_hash:
        return "the build ids and the code differ" if image.build_id != elf.build_id else "the code differs"
    if image.build_id != elf.build_id:
        return "the build ids differ" + ", though the code is the same" * bool(image.code_hash)
    return ""
