"""What to tell the user of a `pgm` or `trigger` pattern that matched no sample."""

from collections import Counter

from pex.definition.selection import ProgramPattern
from pex.model.collection import Collection
from pex.model.columns import sum_by
from pex.model.patterns import ANY
from pex.model.samples.profile import Profile

_MOST_NAMES_OFFERED = 5


def unmatched(collection: Collection, profile: Profile, key: str, pattern: ProgramPattern) -> str:
    """The warning offers names for the first part of the pattern that nothing fits."""
    written = " ".join((pattern.program, pattern.module, pattern.procedure)).removesuffix(" *").removesuffix(" *")
    start = f'No sample was in code that matches `{key}` "{written}".'
    for part, rest in (
        ("procedure", ProgramPattern(program=pattern.program, module=pattern.module)),
        ("module", ProgramPattern(program=pattern.program)),
        ("program", ProgramPattern()),
    ):
        if getattr(pattern, part) != ANY and (names := _busiest(collection, profile, rest, part)):
            where = "" if part == "program" else " there"
            cure = f"Name one, or collect without `{key}`."
            return f"{start} The {part}s that ran most{where} were {', '.join(names)}. {cure}"
    return f"{start} Collect without `{key}` to see what ran."


def _busiest(collection: Collection, profile: Profile, pattern: ProgramPattern, part: str) -> list[str]:
    """A name that only calls or waits counts once for each stack that it is on."""
    stacks, counts = profile.stacks, Counter[str]()
    weights = sum_by(stacks.location, stacks["samples"] + 1, len(profile.locations)).tolist()
    for location, weight in zip(profile.locations, weights, strict=True):
        symbol = collection.symbols[location.symbol]
        path = None if location.image is None else profile.images[location.image].path
        if weight and symbol.kind.is_function and pattern.matches(symbol, path):
            counts[getattr(symbol, part).partition("(")[0] or getattr(symbol, part)] += weight
    return [name for name, _ in counts.most_common(_MOST_NAMES_OFFERED)]
