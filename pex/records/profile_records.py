"""A profile as tables, and back."""

from dataclasses import replace

from pex.model.samples.code import Extent, Image, Location, SourceFile
from pex.model.samples.profile import Profile, SystemCalls, TimedSamples
from pex.records.errors import Invalid
from pex.records.schema import profile_subtypes as subtypes
from pex.records.stack_records import read_stacks, write_stacks
from pex.records.table_io import TableReader, TableWriter


def write_profile(profile: Profile, out: TableWriter) -> None:
    calls = profile.system_calls
    lines = [(row, *line) for row, source in enumerate(profile.sources) for line in source.lines.items()]
    out.objects(subtypes.PROFILE, [profile])
    out.objects(subtypes.COUNTING, [calls])
    out.objects(subtypes.IMAGES, profile.images)
    out.objects(subtypes.SOURCES, profile.sources)
    out.columns(
        subtypes.LINES, {name: [line[at] for line in lines] for at, name in enumerate(("source", "line", "text"))}
    )
    out.objects(subtypes.EXTENTS, profile.extents)
    out.objects(subtypes.LOCATIONS, profile.locations)
    write_stacks(profile.stacks, subtypes.STACKS, out)
    out.columns(subtypes.CALL_NAMES, {"name": calls.names})
    out.columns(subtypes.CALLS, vars(calls))
    out.columns(subtypes.TIMED_SAMPLES, vars(profile.timed_samples))


def read_profile(tables: TableReader) -> Profile | None:
    if not (profile := tables.at_most_one(subtypes.PROFILE, Profile, subtypes.PROFILE_SUBTYPES)):
        return None
    counting = tables.at_most_one(subtypes.COUNTING, SystemCalls)
    return replace(
        profile,
        images=tables.objects(subtypes.IMAGES, Image),
        sources=_sources(tables),
        extents=tables.objects(subtypes.EXTENTS, Extent),
        locations=tables.objects(subtypes.LOCATIONS, Location),
        stacks=read_stacks(subtypes.STACKS, tables),
        timed_samples=TimedSamples(**tables.columns(subtypes.TIMED_SAMPLES)),
        system_calls=replace(
            SystemCalls() if counting is None else counting,
            names=list(tables.columns(subtypes.CALL_NAMES)["name"]),
            **tables.columns(subtypes.CALLS),
        ),
    )


def _sources(tables: TableReader) -> list[SourceFile]:
    sources, lines = tables.objects(subtypes.SOURCES, SourceFile), tables.columns(subtypes.LINES)
    for source, number, text in zip(lines["source"].tolist(), lines["line"].tolist(), lines["text"], strict=True):
        if not 0 <= source < len(sources):
            raise Invalid("a source line has no source file")
        sources[source].lines[number] = text
    return sources
