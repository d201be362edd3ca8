"""Source indexing: from a profile's or a heap's addresses to procedures, statements and their text."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pex.model.collection import Collection
from pex.model.heap import Heap
from pex.model.progress import tracked
from pex.model.samples.located import LocatedStacks
from pex.symbols.source.embedding import Embedder, Readers
from pex.symbols.source.files import FIND, OVERRIDE, NoText, anything, mismatch, read
from pex.symbols.source.program_shares import programs_over, too_small

if TYPE_CHECKING:
    from pex.symbols.source.symbolize import Build


@dataclass(frozen=True)
class ImageFile:
    path: Path
    """A readable copy of the very file that ran."""
    folder: Path | None
    """The directory that the file ran from, for its debug link. None if that is not to be trusted."""


def name_locations(
    collection: Collection,
    files: Mapping[int, ImageFile],
    *,
    min_cpu_percent: float,
    may_read: Callable[[Path], bool] | None = None,
    decided: Mapping[int, bool] | None = None,
    cache: dict[object, Any] | None = None,
) -> None:
    """Names the native locations, which come with only an image and an address, and gives inlined functions rows.

    The names of COBOL's paragraphs come from source files. `may_read` says which of those may be read: by default any
    that is named by an image whose folder is trusted. `decided` says of some images whether they are indexed, whatever
    their shares. Given the same `cache` again, it works only on the images that have new addresses.
    """
    profile = collection.profile
    if not profile or not profile.images:
        return
    from pex.symbols.source import images

    opened = _opened(profile, files, may_read)
    large = programs_over(collection, profile, min_cpu_percent)
    left_out = {
        number: too_small(image.program, min_cpu_percent)
        for number, image in enumerate(profile.images)
        if not (decided or {}).get(number, number in large)
    }
    leaves = images.leaf_locations(collection, profile)
    _symbolize(collection, profile, opened, left_out, leaves, {} if cache is None else cache)


def name_heap_locations(
    collection: Collection,
    heap: Heap,
    files: Mapping[int, ImageFile],
    *,
    may_read: Callable[[Path], bool],
    cache: dict[object, Any],
) -> None:
    """As `name_locations`. The smallest program may be the one that leaks, so all but the system's are indexed."""
    if heap.images:
        why = "is a system library, so it was not indexed. Index it with pex report --min-cpu 0."
        left_out = {number: f"{image.program} {why}" for number, image in enumerate(heap.images) if image.is_system}
        _symbolize(collection, heap, _opened(heap, files, may_read), left_out, [], cache)


class _Opened(NamedTuple):
    """Each member is by image."""

    files: Mapping[int, ImageFile]
    builds: dict[int, "Build"]
    indirect: dict[int, dict[int, str]]


def _opened(code: LocatedStacks, files: Mapping[int, ImageFile], may_read: Callable[[Path], bool] | None) -> _Opened:
    """Opens the images, and puts back the frames of the functions that left none."""
    from pex.symbols.source import images
    from pex.symbols.source.imports_called import restore_imports_called
    from pex.symbols.source.tail_calls import place_tail_calls

    builds = {}
    for number, file in files.items():
        with suppress(*images.UNREADABLE):
            build = images.open_build(file.path, file.folder, may_read or (anything if file.folder else _nothing))
            code.images[number] = images.identified(code.images[number], build.elf)
            builds[number] = build
    if isinstance(code, Heap):
        place_tail_calls(code, builds)
    return _Opened(files, builds, restore_imports_called(code, {number: build.elf for number, build in builds.items()}))


def _symbolize(
    collection: Collection,
    code: LocatedStacks,
    opened: _Opened,
    left_out: Mapping[int, str],
    leaf_locations: Sequence[int],
    cache: dict[object, Any],
) -> None:
    """`left_out` says, for each image that is not to be indexed, why."""
    from pex.symbols.source import images, locations
    from pex.symbols.source.symbolized import by_offset, rename

    (files, builds, indirect), symbolized = opened, {}
    addresses, leaves = images.addresses_by_image(code), images.addresses_by_image(code, leaf_locations)
    for number, image in enumerate(tracked(code.images, "Indexing programs")):
        if number in builds:
            is_indexed = number not in left_out
            asked = addresses[number], leaves[number], indirect.get(number), is_indexed
            if cache.get(image, (None,))[0] != asked:
                found = images.symbolize_despite_damage(image, builds[number], *asked[:2], is_indexed=is_indexed)
                cache[image] = asked, found
            known = cache[image][1]
            rename(known, indirect.get(number, {}))
            known.why_no_source = left_out.get(number, known.why_no_source)
        else:
            why = images.damaged(image) if number in files else images.replaced(image)
            known = by_offset(image.program, addresses[number], why)
        symbolized[number] = known
        code.images[number] = replace(image, why_no_source=known.why_no_source)
    locations.apply(collection, code, symbolized)


def _nothing(path: Path) -> bool:
    return False


def embed_source(
    collection: Collection,
    code: LocatedStacks,
    readers: Readers,
    *,
    min_cpu_percent: float = 0,
    edited_after: Mapping[int, float],
    may_read: Callable[[Path], bool],
    keep_text: bool = True,
) -> None:
    """Records each source file's digest, the extents of managed procedures, and the text of those on a stack.

    `edited_after` has, by source file, the time since 1970 after which a change means that it is not the text that ran.
    """
    embedder = Embedder(collection, code, readers)
    indexed = programs_over(collection, code, min_cpu_percent)
    for number, source in enumerate(code.sources):
        try:
            if number not in embedder.programs:
                raise NoText(f"No statement of {source.path} was sampled.")
            content = read(source.path, may_read)
            if fault := mismatch(source, content):
                raise NoText(f"{fault} {OVERRIDE}")
            if max(content.written_ns, content.changed_ns) / 1e9 > edited_after.get(number, float("inf")):
                raise NoText(f"{source.path} was changed while the job was running it. {OVERRIDE}")
        except NoText as reason:
            embedder.refuse(number, str(reason))
            continue
        programs = embedder.programs[number]
        if not keep_text:
            embedder.refuse(
                number, f"The definition has source = false, so {source.path} was not kept. {FIND}", content.digest
            )
        elif embedder.reader_of(number) and not programs & indexed:  # Native code has lines only if it is indexed.
            embedder.refuse(number, too_small(min(map(str, programs)), min_cpu_percent), content.digest)
        else:
            embedder.embed(number, content)


def reindex(
    collection: Collection,
    readers: Readers,
    *,
    maps: Sequence[Path],
    source_paths: Sequence[Path],
    min_cpu_percent: float | None,
    ignore_mismatch: bool,
) -> None:
    """Indexes a stored collection again, in place. What does not match becomes a warning, and a bad file a PexError."""
    from pex.symbols.source.reindexing import reindex_all

    reindex_all(collection, readers, maps, source_paths, min_cpu_percent, ignore_mismatch)
