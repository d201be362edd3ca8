"""The file's table of texts. Each is stored once, whatever its length, and fields hold its number."""

from pex.records.errors import Invalid

END = b"\xff"
"""Closes each text. UTF-8 never uses this byte."""

# Unlike "surrogateescape", this handler gives back every Python string as it was.
_ERRORS = "surrogatepass"


class TextWriter:
    def __init__(self) -> None:
        self._numbers: dict[str | None, int] = {None: 0}
        self._unwritten: list[bytes] = []

    def number(self, text: str | None) -> int:
        if text is not None and text not in self._numbers:
            self._numbers[text] = len(self._numbers)
            self._unwritten.append(text.encode("utf-8", _ERRORS) + END)
        return self._numbers[text]

    def take_unwritten(self) -> bytes:
        """The texts that were numbered since the last call. They go into the file before the fields that use them."""
        data = b"".join(self._unwritten)
        self._unwritten.clear()
        return data


class TextReader:
    def __init__(self) -> None:
        self._texts: list[str | None] = [None]
        self._unfinished = bytearray()

    def add(self, data: bytes) -> None:
        """Takes one record's bytes, which may begin and end in the middle of a text."""
        finished, end, rest = data.rpartition(END)
        if end:
            try:
                self._texts += [text.decode("utf-8", _ERRORS) for text in (self._unfinished + finished).split(END)]
            except UnicodeDecodeError:
                raise Invalid("a text is not UTF-8") from None
            self._unfinished.clear()
        self._unfinished += rest

    def look_up(self, numbers: list[int]) -> list[str | None]:
        try:
            return [self._texts[number] for number in numbers]
        except IndexError:
            raise Invalid(f"there is no text {max(numbers)}") from None
