"""The kinds of field. Each turns a whole column of the model's values into stored ones, and back.

Wherever a kind can say "none", it does so with zeros: that is what a field reads as in a section too short to hold it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.model.columns import NONE, Column
from pex.records.errors import Invalid
from pex.records.smf import clock
from pex.records.texts import TextReader, TextWriter

Array = NDArray[Any]
Values = Sequence[Any] | Array

LARGEST = 2**63 - 1
"""The model's columns are signed, so even an 8-byte field stops here."""


def ebcdic(text: str, size: int) -> bytes:
    """In upper case, cut or padded to `size`, with `?` for what code page 037 lacks."""
    return text[:size].upper().ljust(size)[:size].encode("cp037", "replace")


def from_ebcdic(stored: bytes) -> str:
    return stored.decode("cp037").rstrip(" \0")


def whole_numbers(values: Values, lowest: int, highest: int) -> Column:
    """Checks the range, since numpy would silently wrap or round a value that does not fit."""
    array = np.asarray(values)
    if len(array) and (array.dtype.kind not in "iu" or int(array.min()) < lowest or int(array.max()) > highest):
        raise Invalid(f"a value is not a whole number from {lowest} to {highest}")
    return array.astype(np.int64, copy=False)


class Kind(ABC):
    def __init__(self, dtype: str, title: str) -> None:
        self.dtype = np.dtype(dtype)
        self.title = title
        """The kind's name on the format's page."""

    @abstractmethod
    def pack(self, values: Values, texts: TextWriter) -> Values: ...

    @abstractmethod
    def unpack(self, stored: Array, texts: TextReader) -> Values: ...


class Number(Kind):
    def __init__(self, size: int, title: str = "number") -> None:
        super().__init__(f">u{size}", title)
        self.highest = min(256**size - 1, LARGEST)

    def pack(self, values: Values, texts: TextWriter) -> Values:
        return whole_numbers(values, 0, self.highest)

    def unpack(self, stored: Array, texts: TextReader) -> Values:
        return whole_numbers(stored, 0, self.highest)


class NumberOrNone(Kind):
    def __init__(self, size: int, title: str = "number + 1") -> None:
        super().__init__(f">u{size}", title)
        self.highest = min(256**size - 2, LARGEST)

    def pack(self, values: Values, texts: TextWriter) -> Values:
        whole_numbers([value for value in values if value is not None], 0, self.highest)
        return [0 if value is None else int(value) + 1 for value in values]

    def unpack(self, stored: Array, texts: TextReader) -> Values:
        whole_numbers(stored[stored > 0] - 1, 0, self.highest)
        return [number - 1 if number else None for number in stored.tolist()]


class Index(Kind):
    """A row of a table, or NONE. Whether that row exists is for `invariants` to say."""

    def __init__(self) -> None:
        super().__init__(">u4", "row")

    def pack(self, values: Values, texts: TextWriter) -> Values:
        return whole_numbers(values, NONE, 2**32 - 2) + 1

    def unpack(self, stored: Array, texts: TextReader) -> Values:
        return stored.astype(np.int64) - 1


class Text(Kind):
    def __init__(self, *, or_none: bool = False) -> None:
        super().__init__(">u4", "text or none" if or_none else "text")
        self.or_none = or_none

    def pack(self, values: Values, texts: TextWriter) -> Values:
        numbers = {value: texts.number(value) for value in dict.fromkeys(values)}
        return [numbers[value] for value in values]

    def unpack(self, stored: Array, texts: TextReader) -> Values:
        found = texts.look_up(stored.tolist())
        return found if self.or_none else [text or "" for text in found]


class Choice(Kind):
    """One of a few values. `meanings` has each by its stored form."""

    def __init__(self, dtype: str, title: str, meanings: Mapping[Any, Any]) -> None:
        super().__init__(dtype, title)
        self.meanings = meanings

    @classmethod
    def of_codes(cls, codes: type[IntEnum]) -> "Choice":
        listed = ", ".join(f"{code.value} {code.name.lower().replace('_', ' ')}" for code in codes)
        return cls("u1", f"code: {listed}", {code.value: code for code in codes})

    @classmethod
    def of_words(cls, size: int, *words: str) -> "Choice":
        listed = ", ".join(f"`{word}`" for word in words)
        return cls(f"S{size}", f"EBCDIC: {listed}", {ebcdic(word, size): word for word in words})

    def pack(self, values: Values, texts: TextWriter) -> Values:
        return self._translate(values, {meaning: stored for stored, meaning in self.meanings.items()})

    def unpack(self, stored: Array, texts: TextReader) -> Values:
        return self._translate(stored.tolist(), self.meanings)

    @staticmethod
    def _translate(values: Values, table: Mapping[Any, Any]) -> Values:
        try:
            return [table[value] for value in values]
        except KeyError as error:
            raise Invalid(f"this release does not know the value {error}") from None


class Ebcdic(Kind):
    """Fixed in size and so not lossless: a name that matters is also stored as a `Text`."""

    def __init__(self, size: int) -> None:
        super().__init__(f"S{size}", "EBCDIC")

    def pack(self, values: Values, texts: TextWriter) -> Values:
        stored = {value: ebcdic(value, self.dtype.itemsize) for value in set(values)}
        return [stored[value] for value in values]

    def unpack(self, stored: Array, texts: TextReader) -> Values:
        return list(map(from_ebcdic, stored.tolist()))


class Timestamp(Kind):
    def __init__(self) -> None:
        super().__init__(f"V{clock.TIMESTAMP_SIZE}", "moment")

    def pack(self, values: Values, texts: TextWriter) -> Values:
        return [clock.pack_timestamp(value) for value in values]

    def unpack(self, stored: Array, texts: TextReader) -> Values:
        return [clock.unpack_timestamp(value) for value in stored.tolist()]


FLAG = Choice("u1", "flag", {0: False, 1: True})
