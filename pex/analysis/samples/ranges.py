"""The address ranges of --range: what the user typed, checked against the sampled programs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pex.model.columns import NONE, Column, Mask, sum_by
from pex.model.errors import PexError
from pex.model.samples.code import Image
from pex.model.samples.profile import Profile
from pex.model.words import first_distinct
from pex.runtimes.languages import MANAGED_LANGUAGES

_RANGE = re.compile(r"(?:(.+):)?\s*(?:0x)?([0-9a-f]{1,16})\s*-\s*(?:0x)?([0-9a-f]{1,16})", re.IGNORECASE)
_WHERE_TO_LOOK = "`--by module` shows where the code lies."
_MOST_NAMED = 8


@dataclass(frozen=True)
class Range:
    program: str
    first: int
    last: int
    holds: Mask
    """For each location, whether its first byte lies in the range."""


def find_ranges(profile: Profile, texts: Sequence[str]) -> list[Range]:
    """One for each distinct range, in the order given."""
    if not texts:
        return []
    image = np.array([NONE if p.image is None or p.address is None else p.image for p in profile.locations], np.int64)
    address = np.array([location.address or 0 for location in profile.locations], np.int64).astype(np.uint64)
    ranked = _hottest_first(profile, image)
    found = {}
    for text in texts:
        name, first, last = _parse(text)
        chosen = _images_named(profile, ranked, text, name)
        images = [profile.images[index] for index in chosen]
        _check_holds_code(text, images, first, last, is_named=bool(name))
        holds = np.isin(image, chosen) & (address >= np.uint64(first)) & (address <= np.uint64(last))
        found[(*chosen, first, last)] = Range(images[0].program, first, last, holds)
    return list(found.values())


def cut_panes(profile: Profile, ranges: Sequence[Range]) -> list[str]:
    """A warning if a range ends or begins inside a pane, whose samples cannot be divided."""
    panes = [p for p in profile.locations if ranges and p.size > 1 and not p.instruction and p.image is not None]
    for each in ranges:
        for pane in panes:
            start = pane.address or 0
            is_cut = any(start < edge < start + pane.size for edge in (each.first, each.last + 1))
            if is_cut and profile.images[pane.image or 0].program == each.program:
                return [
                    f"A range cuts the pane of {pane.size} bytes at {start:#x}, which counts where its first byte "
                    "lies. For exact figures, collect with a smaller pane in pgm."
                ]
    return []


def _parse(text: str) -> tuple[str, int, int]:
    parts = _RANGE.fullmatch(text.strip())
    if not parts:
        raise PexError(
            f"--range {text or repr(text)} is not a range. Give two hexadecimal addresses as [PROGRAM:]FROM-TO, "
            f"such as 1130-11ff or libz.so.1:0x3000-0x3fff. {_WHERE_TO_LOOK}"
        )
    name, first, last = parts[1] or "", int(parts[2], 16), int(parts[3], 16)
    if first > last:
        turned = f"{name}{':' if name else ''}{last:#x}-{first:#x}"
        raise PexError(f"--range {text} ends before it begins. Give the lower address first: {turned}.")
    return name, first, last


def _hottest_first(profile: Profile, image: Column) -> list[int]:
    """The images, with the application's before the system's."""
    stacks, count = profile.stacks, len(profile.images)
    of_row = image[stacks.location] + 1
    cpu, wait = (sum_by(of_row, column, count + 1)[1:] for column in (stacks["samples"], stacks["wait_samples"]))
    rows = np.bincount(of_row, minlength=count + 1)[1:]  # A program may be only a caller, and the agent is on no stack.
    return sorted(range(count), key=lambda at: (profile.images[at].is_system, -cpu[at], -wait[at], -rows[at]))


def _images_named(profile: Profile, ranked: list[int], text: str, name: str) -> list[int]:
    """Several only if one file was sampled in several builds, or files share a name."""
    if not ranked:
        managed = " or ".join(language.title for language in MANAGED_LANGUAGES)
        raise PexError(
            f"--range {text} needs native code, and none was sampled. {managed} has no addresses: use --by statement."
        )
    wanted = (name or profile.images[ranked[0]].program).casefold()
    programs = [profile.images[index].program for index in ranked]
    # `libc` will do for libc.so.6.
    whole = next((p for p in programs if p.casefold() == wanted), None) or next(
        (p for p in programs if p.casefold().startswith(wanted + ".")), None
    )
    chosen = [index for index in ranked if profile.images[index].program == whole or profile.images[index].path == name]
    if not chosen:
        listed = first_distinct(programs, _MOST_NAMED)
        raise PexError(f"--range {text}: no native program named {name} was sampled. Choose from {listed}.")
    return chosen


def _check_holds_code(text: str, images: list[Image], first: int, last: int, *, is_named: bool) -> None:
    for image in images:
        if image.address_from is None or image.address_to is None:
            return
        if first <= image.address_to and last >= image.address_from:
            return
    image = images[0]
    other = "" if is_named else " For another program, write PROGRAM:FROM-TO."
    raise PexError(
        f"--range {text} is empty: the code of {image.program} lies at {image.address_from:#x}-{image.address_to:#x}. "
        f"Give addresses of the file, as nm and objdump show them.{other} {_WHERE_TO_LOOK}"
    )
