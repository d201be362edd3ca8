"""A profile as tables, and back."""

from dataclasses import replace

from pex.model.samples.profile import Profile, SystemCalls, TimedSamples
from pex.records.code_records import read_code, write_code
from pex.records.schema import profile_subtypes as subtypes
from pex.records.table_io import TableReader, TableWriter


def write_profile(profile: Profile, out: TableWriter) -> None:
    calls = profile.system_calls
    out.objects(subtypes.PROFILE, [profile])
    out.objects(subtypes.COUNTING, [calls])
    write_code(profile, subtypes.CODE, out)
    out.columns(subtypes.CALL_NAMES, {"name": calls.names})
    out.columns(subtypes.CALLS, vars(calls))
    out.columns(subtypes.TIMED_SAMPLES, vars(profile.timed_samples))


def read_profile(tables: TableReader) -> Profile | None:
    if not (profile := tables.at_most_one(subtypes.PROFILE, Profile, subtypes.PROFILE_SUBTYPES)):
        return None
    counting = tables.at_most_one(subtypes.COUNTING, SystemCalls)
    return replace(
        profile,
        **read_code(subtypes.CODE, tables),
        timed_samples=TimedSamples(**tables.columns(subtypes.TIMED_SAMPLES)),
        system_calls=replace(
            SystemCalls() if counting is None else counting,
            names=list(tables.columns(subtypes.CALL_NAMES)["name"]),
            **tables.columns(subtypes.CALLS),
        ),
    )
