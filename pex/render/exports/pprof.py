"""pprof's profile.proto, compressed. It holds every metric, and each stack's job and thread as tags."""

import gzip
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pex.analysis.listing.owners import thread_owners
from pex.analysis.paths.gather import Frame, Paths, gather
from pex.analysis.paths.measures import HEAP_SAMPLE_TYPES, carried, choose
from pex.analysis.paths.shaping import OWNER, merged, shallow
from pex.analysis.platform import platform_of
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.forest import Walk, depths
from pex.model.numbering import Numbering
from pex.model.progress import tracked
from pex.model.symbol import Symbol
from pex.render.exports.names import file_label
from pex.render.exports.request import Request
from pex.render.exports.wire import joined, lengths, message, number, numbers, text, varint
from pex.runtimes.languages import language_of

# The fields of Profile. Those of the messages within it are numbered where they are written.
_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING = range(1, 7)
_TIME, _DURATION, _PERIOD_TYPE, _PERIOD, _COMMENT, _DEFAULT_SAMPLE_TYPE = range(9, 15)
_ALL_MEMORY = 2**64 - 1
"""A mapping from 0 to here tells pprof that its addresses are those of the file."""
_BATCH = 8192

Location = tuple[Frame, ...]
"""Innermost first."""


def write(request: Request) -> None:
    collection, strings = request.collection, Numbering([""])
    offered = carried(collection, default := choose(collection, request.metric))
    usual = list(HEAP_SAMPLE_TYPES)
    offered.sort(key=lambda each: usual.index(each.name) if each.name in usual else len(usual))
    paths = merged(shallow(gather(collection, offered)), np.append(np.arange(len(collection.threads)), NONE))
    paths, locations = _located(paths)

    def value_type(field: int, name: str, unit: str) -> bytes:
        return message(field, number(1, strings(name)), number(2, strings(unit)))

    header = [value_type(_SAMPLE_TYPE, each.sample_type, each.metric.unit.name.lower()) for each in offered]
    header += [number(_DEFAULT_SAMPLE_TYPE, strings(default.sample_type)), number(_DURATION, collection.elapsed_ns)]
    header += [number(_TIME, max(0, round(collection.started.timestamp() * 1e6) * 1000))]
    header += [number(_COMMENT, strings(line)) for line in (collection.command, *collection.warnings) if line]
    if default.source == "heap":
        period = collection.heap.sample_bytes if collection.heap else 0
        header += [value_type(_PERIOD_TYPE, "space", "bytes"), number(_PERIOD, max(1, period))]
    elif collection.profile:
        header += [value_type(_PERIOD_TYPE, "cpu", "nanoseconds"), number(_PERIOD, collection.profile.interval_ns)]
    with request.open() as file, gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as stream:
        stream.write(b"".join(header))
        stream.write(b"".join(_code(collection, locations, strings)))
        for samples in _samples(paths, len(locations), _tags(collection, strings)):
            stream.write(samples)
        stream.write(b"".join(text(_STRING, string) for string in strings.items))


def _located(paths: Paths) -> tuple[Paths, list[Location]]:
    """Puts locations in place of frames. An inlined function shares one with those that hold it."""
    locations: list[Location] = [(frame,) for frame in paths.frames]
    number, location, parent = Numbering(locations), paths.location.copy(), paths.parent.copy()
    is_inlined = np.array([frame.is_inlined for frame in paths.frames], bool)[paths.location]
    for row in np.flatnonzero(is_inlined & (parent != NONE)).tolist():
        holders = locations[location[parent[row]]]
        frame = paths.frames[location[row]]
        if holders[0].address == frame.address:
            location[row], parent[row] = number((frame, *holders)), parent[parent[row]]
    return replace(paths, location=location, parent=parent), locations


def _code(collection: Collection, locations: list[Location], strings: Numbering[str]) -> Iterator[bytes]:
    """The locations, with their functions and mappings. pprof takes the first mapping for the program."""
    images = dict.fromkeys(image for code in collection.located_stacks for image in code.images)
    program_first = sorted(images, key=lambda image: (image.is_system, ".so" in image.program))
    mappings = {image: ordinal for ordinal, image in enumerate(program_first, 1)}
    for each, ordinal in mappings.items():
        names = number(5, strings(each.path)), number(6, strings(each.build_id))
        already_symbolized = (number(field, 1) for field in (7, 8, 9, 10))
        yield message(_MAPPING, number(1, ordinal), number(3, _ALL_MEMORY), *names, *already_symbolized)
    if not images:
        yield message(_MAPPING, number(1, 1), number(5, strings(collection.name)), number(7, 1))
    functions: dict[tuple[Symbol, str], int] = {}

    def line(frame: Frame) -> bytes:
        function = functions.setdefault((frame.symbol, frame.file or frame.symbol.file or ""), len(functions) + 1)
        return message(4, number(1, function), number(2, frame.line or frame.symbol.line))

    for ordinal, frames in enumerate(locations, 1):
        image, address = frames[0].image, frames[0].address
        where = b"" if image is None else number(2, mappings[image]) + number(3, address)
        yield message(_LOCATION, number(1, ordinal), where, *map(line, frames))
    for (symbol, file), function in functions.items():
        # With no system name, pprof leaves the name alone. It would take `<module>` for a template, and drop it.
        names = number(2, strings(_name(symbol))), number(4, strings(file))
        yield message(_FUNCTION, number(1, function), *names, number(5, symbol.line))


def _name(symbol: Symbol) -> str:
    """pprof adds up functions by name alone, and a managed runtime's names are only unique in their modules."""
    if not symbol.kind.is_code:
        return f"{symbol.procedure} ({file_label(symbol)})"
    is_managed = language_of(symbol.kind).engine
    return f"{symbol.module}.{symbol.procedure}" if is_managed and symbol.module else symbol.procedure


def _tags(collection: Collection, strings: Numbering[str]) -> list[bytes]:
    """For each thread, and last for the merged ones."""
    tags, has_threads = [], platform_of(collection).has_processes
    for owner in thread_owners(collection)[: len(collection.threads)]:
        values: dict[str, object] = {"host": owner.host, "collection": owner.origin and owner.origin.name}
        if job := owner.job:
            values |= {"job": job.name, "pid": job.pid, "job_id": job.job_id}
        if job and owner.thread and has_threads:
            values |= {"thread": owner.thread.name, "tid": owner.thread.tid}
        pairs = ((strings(key), strings(str(value))) for key, value in values.items() if value)
        tags.append(b"".join(message(3, number(1, key), number(2, value)) for key, value in pairs))
    return [*tags, b""]


def _samples(paths: Paths, count: int, tags: list[bytes]) -> Iterator[bytes]:
    order, depth = Walk.of(paths.parent).order, depths(paths.parent)
    locations = [varint(ordinal) for ordinal in range(1, count + 1)]
    stacks = [b""]  # For each depth, the locations from there outwards.
    for start in tracked(range(0, len(order), _BATCH), "Exporting"):
        rows = order[start : start + _BATCH]
        figures = [column[rows] for column in paths.metrics.values()]
        cells = [cell for column in figures for cell in numbers(2, column)]
        values, ends = joined(cells), np.cumsum(lengths(cells))
        columns = (depth[rows], paths.location[rows], paths[OWNER][rows], np.any(figures, axis=0), ends)
        samples, begin = [], 0
        for level, frame, thread, has_own, end in zip(*(column.tolist() for column in columns), strict=True):
            stacks[level + 1 :] = [locations[frame] + stacks[level]]
            if has_own:
                samples.append(message(_SAMPLE, message(1, stacks[-1]), values[begin:end], tags[thread]))
            begin = end
        yield b"".join(samples)
