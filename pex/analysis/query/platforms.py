"""The table of platforms other than Linux. It holds only what is needed before a collection has been read."""

from typing import NamedTuple

from pex.model.job import Method


class PlatformEntry(NamedTuple):
    module: str
    """The module whose `PLATFORM` implements `Platform`. It is loaded only for a collection from that platform."""
    levels: tuple[str, ...]
    """The words of --by that only this platform has."""
    data: str
    """What those words need, for the message that refuses them elsewhere."""


PLATFORMS = {
    Method.SMF: PlatformEntry(
        "pex.zos.platform", ("system", "step", "connection", "queue", "call"), "z/OS records, from `pex import`"
    ),
}
"""By the method with which all of a collection's jobs were measured."""
PLATFORM_LEVELS = {level: entry for entry in PLATFORMS.values() for level in entry.levels}
