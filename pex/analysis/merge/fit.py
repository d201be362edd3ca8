"""Refuses collections whose figures cannot be added up, and leaves out those that would count twice."""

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


def without_repeats(
    collections: Sequence[Collection], labels: Sequence[str]
) -> tuple[list[Collection], list[str], list[str]]:
    """The collections that add something, their labels, and a warning for each other. A later snapshot wins."""
    sessions = [
        {(origin.name, origin.machine.host, origin.started): origin.elapsed_ns for origin in each.origins_or_self}
        for each in collections
    ]
    holders: dict[tuple[object, ...], int] = {}
    warnings = []
    for at in sorted(range(len(sessions)), key=lambda at: (-len(sessions[at]), -sum(sessions[at].values()))):
        own = sessions[at]
        if not (shared := [key for key in own if key in holders]):
            holders |= dict.fromkeys(own, at)
        elif len(shared) == len(own) and all(own[key] <= sessions[holders[key]][key] for key in own):
            warnings.append(f"{labels[at]} is left out, because {labels[holders[shared[0]]]} already holds it.")
        else:
            raise PexError(
                f"Cannot merge: {labels[holders[shared[0]]]} and {labels[at]} both hold the session {shared[0][0]} of "
                f"{shared[0][1]}, which would count twice. Merge the collections that they were made from."
            )
    kept = sorted(set(holders.values()))
    return [collections[at] for at in kept], [labels[at] for at in kept], warnings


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
