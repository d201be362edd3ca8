"""Refuses collections whose figures cannot be added up."""

from collections.abc import Callable, Sequence

from pex.analysis.platform import platform_of
from pex.model.collection import Collection
from pex.model.errors import PexError

_CURE = "Merge only those that agree, or export each to parquet and query them together."


def check_fit(collections: Sequence[Collection], labels: Sequence[str]) -> None:
    """`labels` are what the user calls them."""
    for trait, consequence in _TRAITS:
        first = trait(collections[0])
        for collection, label in zip(collections, labels, strict=True):
            if (found := trait(collection)) != first:
                raise PexError(f"Cannot merge: {labels[0]} {first}, and {label} {found}. {consequence} {_CURE}")


def _events(collection: Collection) -> str:
    kinds = sorted(collection.trace.kinds) if collection.trace else []
    return f"traced {', '.join(kind.name.lower() for kind in kinds) or 'nothing'}"


def _sampling(collection: Collection) -> str:
    profile = collection.profile
    return f"was sampled every {profile.interval_ns / 1e6:g} ms" if profile else "was not sampled"


def _stacks(collection: Collection) -> str:
    has_stacks = collection.profile and collection.profile.whole_stacks
    return 'has whole stacks (prftype = "*JOB")' if has_stacks else 'has no stacks (prftype = "*PGM")'


def _system_calls(collection: Collection) -> str:
    has_counts = collection.profile and collection.profile.system_calls.method
    return "counted system calls" if has_counts else "did not count system calls"


_TRAITS: tuple[tuple[Callable[[Collection], str], str], ...] = (
    (lambda collection: f"is a {collection.type} collection", "Calls, samples and events do not add up."),
    (lambda collection: platform_of(collection).source, "A step or an MQ call is not a procedure."),
    (_events, "Totals of events would leave some runs out."),
    (_sampling, "A sample must stand for the same time in all."),
    (_stacks, "Cumulative samples would leave some runs out."),
    (_system_calls, "Their totals would leave some runs out."),
)
