"""The CL parser: splits source into lines of values and lists, knowing nothing of commands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pex.definition.cl.source import Location, Source, SourceError

MAX_DEPTH = 8
MAX_TOKENS = 100_000

_STRING = r"""(?:(?<![^\s(])(?i:U?X))?'(?:[^'\n]|'')*+'|"[^"\n]*+["]"""
_VALUE = re.compile(rf"""(?:{_STRING}|(?!/\*[\s*])[^\s()'"])++""")
_TOKEN = re.compile(
    rf"""(?P<blank>[^\S\n]++)
      | (?P<newline>\n\s*+)
      | (?P<comment>(?<!\()/\*|/\*(?=[\s*]))
      | (?P<open>\()
      | (?P<close>\))
      | (?P<label>[A-Za-z$\#@][\w$\#@.]*+:(?!:))
      | (?P<value>{_VALUE.pattern})
      | (?P<quote>.)""",
    re.VERBOSE,
)
_PIECES = re.compile(f"({_STRING})")
_PASTED_CHARACTERS = re.compile("[‘’“”\u200b\ufeff]")
# Patterns ignore the case of ASCII letters only, so folding any other would keep a name from matching.
_UPPER = {code: code - 32 for code in range(ord("a"), ord("z") + 1)}


@dataclass(frozen=True, slots=True)
class Value:
    location: Location
    text: str
    """The value without its quotes, and in upper case outside them."""
    quoted: bool = False

    def is_word(self, *words: str) -> bool:
        return not self.quoted and self.text in words


@dataclass(frozen=True, slots=True)
class Group:
    """A list in parentheses."""

    location: Location
    items: list["Value | Group"] = field(default_factory=list)
    attached: bool = False
    """Whether the list follows a value with no blank between them, as in KEYWORD(...)."""


Item = Value | Group


@dataclass(frozen=True, slots=True)
class Label:
    location: Location
    name: str


def lines_of(source: Source) -> Iterator[Label | list[Item]]:
    """A line continues for as long as a parenthesis is open. Empty lines are skipped."""
    text, offset, previous = source.text, 0, ""
    open_groups = [Group(Location(source, 0))]
    for _ in range(MAX_TOKENS):
        if (token := _TOKEN.match(text, offset)) is None:
            break
        kind, location, offset = str(token.lastgroup), Location(source, offset), token.end()
        items = open_groups[-1].items
        if kind == "label" and (items or len(open_groups) > 1):
            token = _VALUE.match(text, location.offset) or token
            kind, offset = "value", token.end()
        elif kind == "comment":
            offset = _end_of_comment(location)
            kind = "newline" if "\n" in text[location.offset : offset] else "blank"
        match kind:
            case "newline" if items and len(open_groups) == 1:
                yield items
                open_groups = [Group(location)]
            case "label":
                yield Label(location, token[0][:-1].upper())
            case "value":
                items.append(_value(location, token[0]))
            case "open":
                if len(open_groups) > MAX_DEPTH:
                    raise SourceError(location, f"lists lie more than {MAX_DEPTH} deep here. Look for a missing ).")
                open_groups.append(Group(location, attached=previous == "value"))
                items.append(open_groups[-1])
            case "close":
                if len(open_groups) == 1:
                    raise SourceError(location, "this ) closes nothing. Remove it, or add the missing (.")
                open_groups.pop()
            case "quote":
                raise SourceError(
                    location, "this string is not closed. Double an apostrophe inside it, and end a line in it with +."
                )
        previous = kind
    if offset < len(text):
        raise SourceError(
            Location(source, offset), f"the source has over {MAX_TOKENS:,} words, gaps and marks. Split it."
        )
    if len(open_groups) > 1:
        raise SourceError(open_groups[1].location, "this ( is never closed. Add the missing ).")


def _end_of_comment(start: Location) -> int:
    """A comment that runs into a later line's comment was left open, and would swallow the commands between."""
    text = start.source.text
    end = text.find("*/", start.offset + 2)
    if end < 0 or re.search(r"(?:^|\s)/\*", text[start.offset : end].partition("\n")[2]):
        raise SourceError(start, "this comment is not closed. End it with */.")
    return end + 2


def _value(location: Location, written: str) -> Value:
    pieces = _PIECES.split(written)
    bare = "".join(pieces[::2])
    if _PASTED_CHARACTERS.search(bare):
        raise SourceError(location, "there is a curly quote or an invisible character here. Retype it.")
    if written == "+":
        raise SourceError(location, "a + continues a line only as its last character. Move or remove it.")
    if re.search(r"(?:^|/)&", bare):
        raise SourceError(location, "pex has no CL variables. Write the value itself.")
    text = (_string(location, piece) if index % 2 else piece.translate(_UPPER) for index, piece in enumerate(pieces))
    return Value(location, "".join(text), quoted=len(pieces) > 1)


def _string(location: Location, written: str) -> str:
    if written[0] == '"':
        return written[1:-1]
    prefix, _, content = written[:-1].partition("'")
    if not prefix:
        return content.replace("''", "'")
    if prefix.upper() == "X":
        raise SourceError(
            location, "X'...' depends on an EBCDIC code page. Write the text itself, or UTF-16 as UX'...'."
        )
    try:
        return bytes.fromhex(content).decode("utf-16-be")
    except ValueError:
        raise SourceError(location, "UX'...' takes UTF-16, as four hexadecimal digits for each character.") from None
