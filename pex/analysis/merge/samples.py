"""Adds up profiles that were sampled alike."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from os.path import basename

from pex.analysis.merge.parts import Part, shared_metrics
from pex.analysis.samples.quality import sampled_cpu_ns
from pex.model.columns import Column, joined, joined_rows
from pex.model.metrics import SAMPLE_METRICS
from pex.model.numbering import Numbering
from pex.model.samples.code import Extent, Image, Location, SourceFile
from pex.model.samples.profile import Profile, SystemCalls, TimedSamples
from pex.model.stacks import joined_stacks


def merged_profile(parts: Sequence[Part]) -> Profile | None:
    pairs = [(part, part.collection.profile) for part in parts if part.collection.profile]
    if not pairs:
        return None
    profiles, code, names = [profile for _, profile in pairs], _Code(), Numbering[str]([])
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


def mixed_builds(profile: Profile | None) -> list[str]:
    """A warning if one address of the application can mean different code."""
    builds = Counter(image.program for image in (profile.images if profile else []) if not image.is_system)
    mixed = ", ".join(program for program, count in builds.items() if count > 1)
    caution = "Procedures add up, but an address or a line may mean different code in each."
    return [f"Several builds were sampled of {mixed}. {caution}"] if mixed else []


class _Code:
    """The same build or text is one, wherever it was installed."""

    def __init__(self) -> None:
        self.images, self.sources = Numbering[Image]([], _build), Numbering[SourceFile]([], _text)
        self.locations, self.extents = Numbering[Location]([]), Numbering[Extent]([])

    def add(self, profile: Profile, symbol: Column) -> Column:
        """Returns the new index of each location."""
        image = self.images.add(profile.images)
        source = self.sources.add(replace(each, lines={}) for each in profile.sources)
        for number, each in zip(source.tolist(), profile.sources, strict=False):
            self.sources.items[number].lines.update(each.lines)  # Each has only the text of what it sampled.
        self.extents.add(
            replace(each, symbol=_new(symbol, each.symbol), source=_new(source, each.source))
            for each in profile.extents
        )
        return self.locations.add(
            replace(
                each, symbol=int(symbol[each.symbol]), source=_new(source, each.source), image=_new(image, each.image)
            )
            for each in profile.locations
        )


def _build(image: Image) -> Hashable:
    return image.program, image.build_id or image.code_hash or image.path


def _text(source: SourceFile) -> Hashable:
    return (basename(source.path), source.digest, bool(source.lines)) if source.digest else source.path


def _new(numbers: Column, old: int | None) -> int | None:
    return None if old is None else int(numbers[old])


def _all_of(phrases: Iterable[str]) -> str:
    return " and ".join(dict.fromkeys(part for phrase in phrases for part in phrase.split(" and ")))
