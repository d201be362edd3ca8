"""Joins the code of several profiles, or of several heaps."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from os.path import basename

from pex.model.collection import Collection
from pex.model.columns import Column
from pex.model.numbering import Numbering
from pex.model.samples.code import Extent, Image, Location, SourceFile
from pex.model.samples.located import LocatedStacks


def mixed_builds(merged: Collection) -> list[str]:
    """A warning if one address of the application can mean different code."""
    counts = (Counter(image.program for image in code.images if not image.is_system) for code in merged.located_stacks)
    mixed = ", ".join(dict.fromkeys(program for builds in counts for program, count in builds.items() if count > 1))
    caution = "Procedures add up, but an address or a line may mean different code in each."
    return [f"Several builds were {'sampled' if merged.profile else 'run'} of {mixed}. {caution}"] if mixed else []


class Code:
    """The same build or text is one, wherever it was installed."""

    def __init__(self) -> None:
        self.images, self.sources = Numbering[Image]([], _build), Numbering[SourceFile]([], _text)
        self.locations, self.extents = Numbering[Location]([]), Numbering[Extent]([])

    def add(self, code: LocatedStacks, symbol: Column) -> Column:
        """Returns the new index of each location."""
        image = self.images.add(code.images)
        source = self.sources.add(replace(each, lines={}) for each in code.sources)
        for number, each in zip(source.tolist(), code.sources, strict=False):
            self.sources.items[number].lines.update(each.lines)  # Each has only the text of what is on its stacks.
        self.extents.add(
            replace(each, symbol=_new(symbol, each.symbol), source=_new(source, each.source)) for each in code.extents
        )
        return self.locations.add(
            replace(
                each, symbol=int(symbol[each.symbol]), source=_new(source, each.source), image=_new(image, each.image)
            )
            for each in code.locations
        )


def _build(image: Image) -> Hashable:
    return image.program, image.build_id or image.code_hash or image.path


def _text(source: SourceFile) -> Hashable:
    return (basename(source.path), source.digest, bool(source.lines)) if source.digest else source.path


def _new(numbers: Column, old: int | None) -> int | None:
    return None if old is None else int(numbers[old])
