"""Adds up profiles that were sampled alike."""

from collections.abc import Iterable, Sequence

from pex.analysis.merge.code import Code
from pex.analysis.merge.parts import Part, shared_metrics
from pex.analysis.samples.quality import sampled_cpu_ns
from pex.model.columns import joined, joined_rows
from pex.model.metrics import SAMPLE_METRICS
from pex.model.numbering import Numbering
from pex.model.samples.profile import Profile, SystemCalls, TimedSamples
from pex.model.stacks import joined_stacks


def merged_profile(parts: Sequence[Part]) -> Profile | None:
    pairs = [(part, part.collection.profile) for part in parts if part.collection.profile]
    if not pairs:
        return None
    profiles, code, names = [profile for _, profile in pairs], Code(), Numbering[str]([])
    stacks, timed = [each.stacks for each in profiles], [each.timed_samples for each in profiles]
    calls, lengths = [each.system_calls for each in profiles], [len(each) for each in stacks]
    return Profile(
        interval_ns=profiles[0].interval_ns,
        whole_stacks=profiles[0].whole_stacks,
        method=_all_of(each.method for each in profiles),
        readings=sum(each.readings for each in profiles),
        discarded=sum(each.discarded for each in profiles),
        cpu_ns=sum(sampled_cpu_ns(part.collection, profile) for part, profile in pairs),
        stacks=joined_stacks(each.stacks.renumbered(code.add(each, part.symbol), part.thread) for part, each in pairs),
        images=code.images.items,
        sources=code.sources.items,
        locations=code.locations.items,
        extents=code.extents.items,
        timed_samples=TimedSamples(
            time_ns=joined(profile.timed_samples.time_ns + part.offset_ns for part, profile in pairs),
            stack=joined_rows([each.stack for each in timed], lengths),
            count=joined(each.count for each in timed),
            waiting=joined(each.waiting for each in timed),
        ),
        system_calls=SystemCalls(
            method=_all_of(each.method for each in calls),
            exact=all(each.exact for each in calls),
            name=joined(names.add(each.names)[each.name] for each in calls),
            names=names.items,
            stack=joined_rows([each.stack for each in calls], lengths),
            count=joined(each.count for each in calls),
        ),
    )


def sample_metrics_left_out(parts: Sequence[Part], labels: Sequence[str]) -> list[str]:
    profiles = zip(labels, (part.collection.profile for part in parts), strict=True)
    found = [(label, each.stacks.metrics) for label, each in profiles if each and len(each.stacks)]
    return shared_metrics("samples'", SAMPLE_METRICS, found)[1]


def _all_of(phrases: Iterable[str]) -> str:
    return " and ".join(dict.fromkeys(part for phrase in phrases for part in phrase.split(" and ")))
