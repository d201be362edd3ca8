"""The whole records of a dump, one at a time, whatever its framing."""

import io
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from pex.model.errors import PexError
from pex.records.errors import CutShort, Damaged
from pex.records.smf.framing import FIRST, LAST, SUBTYPES_USED, WHOLE, WORD_SIZE, read_segments
from pex.zos import transfer

SHORTEST_RECORD = 18
_LONGEST_RECORD = 1 << 20
"""The limit on a record that is joined from segments. z/OS writes far shorter ones."""
_BUFFER = 1 << 18
_EXTENDED, _EXTENDED_TYPE = 0x20, 126


def type_and_subtype(record: bytes) -> tuple[int, int | None]:
    flags, number = record[4], record[5]
    if number == _EXTENDED_TYPE and flags & _EXTENDED and len(record) >= 54:
        number = record[52] << 8 | record[53]
    return number, record[22] << 8 | record[23] if flags & SUBTYPES_USED and len(record) >= 24 else None


class _Replay(io.RawIOBase):
    """A stream whose start was already read. A pipe cannot seek back to it."""

    def __init__(self, start: bytes, rest: BinaryIO, advance: Callable[[int], object]) -> None:
        self._start, self._rest, self._advance = io.BytesIO(start), rest, advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._start.readinto(buffer) or self._rest.readinto(buffer)  # type: ignore[attr-defined]
        self._advance(count)
        return count


class Dump:
    """Iterate over it once. `advance` is told of each number of bytes read.

    A dump that is cut short gives the records that it has. Other damage is an error unless `salvage` is set, since
    the usual cause is a transfer that has changed the file all through.
    """

    def __init__(
        self, name: str, stream: BinaryIO, *, salvage: bool = False, advance: Callable[[int], object] = int
    ) -> None:
        start = stream.read(transfer.ENOUGH)
        self.name = name
        self.blocked = transfer.is_blocked(name, start)
        self.spanned = 0
        self.warnings: list[str] = []
        """Warnings about records that are missing."""
        self._stream = io.BufferedReader(_Replay(start, stream, advance), _BUFFER)
        self._salvage = salvage
        self._orphans = 0
        """Segments of spanned records whose other parts are missing."""

    def __iter__(self) -> Iterator[bytes]:
        # A record is held back until the next begins where it should: only that shows bytes added or lost.
        held = b""
        try:
            for record in self._joined():
                if held:
                    yield held
                held = record
        except CutShort as cut:
            self.warnings.append(f"{self.name} {cut}. The records before that were read. {transfer.TRANSFER_AGAIN}")
        except Damaged as damage:
            if not self._salvage:
                raise PexError(
                    f"{self.name} {damage}. A text transfer does that. {transfer.TRANSFER_AGAIN} "
                    "Or add --salvage to read what lies before the damage."
                ) from None
            held = b""
            self.warnings.append(f"{self.name} {damage}. The record before that, and all after it, were left out.")
        if held:
            yield held
        if self._orphans:
            what = f"Segments of spanned records whose other parts are not in {self.name}"
            self.warnings.append(f"{what} were left out: {self._orphans:,}.")

    def _joined(self) -> Iterator[bytes]:
        begun, segments = bytearray(), 0
        for position, data, part in read_segments(self._stream, blocked=self.blocked):
            if segments and part in (WHOLE, FIRST):
                self._orphans += segments
                segments = 0
            if part == FIRST:
                begun, segments = bytearray(data), 1
                continue
            if part != WHOLE:
                if not segments:
                    self._orphans += 1
                    continue
                begun += data[WORD_SIZE:]
                segments += 1
                if len(begun) > _LONGEST_RECORD:
                    raise Damaged(f"is damaged at byte {position:,}, in a spanned record that does not end")
                if part != LAST:
                    continue
                data, segments = bytes(begun), 0
                self.spanned += 1
            if len(data) < SHORTEST_RECORD:
                raise Damaged(f"is damaged at byte {position:,}, where a record is too short for a header")
            yield data
        self._orphans += segments
