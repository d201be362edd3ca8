"""Splitting a shell's text into words, without losing where each character came from. Any text is accepted."""

import re
from collections.abc import Iterator
from functools import cached_property

_TOKEN = re.compile(r"""(?:[^\s;&|()`<>'"\\]|\\.?|'[^']*+'?|"(?:[^"\\]|\\.?)*+"?)++|[;&|()`\n]""", re.S)
_PART = re.compile(r"""'(?P<single>[^']*+)'?|"(?P<double>(?:[^"\\]|\\.?)*+)"?|(?P<bare>(?:[^'"\\]|\\.?)++)""", re.S)
_CHARACTER = {
    "single": re.compile(r".", re.S),
    "double": re.compile(r"""\\["\\$`]|.""", re.S),
    "bare": re.compile(r"\\.|.", re.S),
}

Span = tuple[int, int]


class Word:
    def __init__(self, token: re.Match[str]) -> None:
        self._token = token
        is_plain = not any(mark in token[0] for mark in "'\"\\")
        self.text = token[0] if is_plain else "".join(token.string[end - 1] for _, end in self.positions)
        """Without its quotes and escapes."""

    @cached_property
    def positions(self) -> list[Span]:
        """Where each character of `text` is in the shell's text, with its backslash."""
        script = self._token.string
        return [
            character.span()
            for part in _PART.finditer(script, *self._token.span())
            for character in _CHARACTER[str(part.lastgroup)].finditer(script, *part.span(str(part.lastgroup)))
        ]


def simple_commands(script: str) -> Iterator[list[Word]]:
    words: list[Word] = []
    for token in _TOKEN.finditer(script):
        if token[0] in ";&|()`\n":
            yield words
            words = []
        elif token[0] != "\\\n":
            words.append(Word(token))
    yield words
