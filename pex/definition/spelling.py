"""How values are spelled: IBM's special values, TOML's literals, and the nearest spelling of a mistake."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
_UNESCAPED = "\u00a0\u202f\u3000\u200c\u200d"  # Spaces and joiners of ordinary text, which Python calls unprintable.
_SHOWN_LENGTH = 80


class Numeral(str):
    """A number as its author wrote it, so that 100.000 can be told from 100."""


def special(value: str) -> str:
    """The standard spelling of a special value, whose case and star are optional: `hier` is *HIER."""
    return "*" + value.strip().removeprefix("*").upper()


def is_special(value: object, *words: str) -> bool:
    return isinstance(value, str) and special(value) in words


def suggestion(given: str, options: Iterable[str]) -> str:
    """A sentence, with a blank before it, that offers the nearest option. Empty if none is near."""
    words = {special(option)[1:]: option for option in options}
    word = special(given[:_SHOWN_LENGTH])[1:]
    nearest = get_close_matches(word, words, n=1) or [other for other in words if word.startswith(other)]
    return f" Did you mean {words[nearest[0]]}?" if nearest else ""


def listed(words: Iterable[str], last: str = "or") -> str:
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def literal(value: object) -> str:
    """The value in TOML, on one line and with no terminal control characters."""
    match value:
        case bool():
            return str(value).lower()
        case Numeral():
            return str(value)
        case str():
            return '"' + "".join(map(_escaped, value)) + '"'
        case list():
            return "[" + ", ".join(map(literal, value)) + "]"
        case dict():
            return "{ " + ", ".join(f"{key_literal(key)} = {literal(item)}" for key, item in value.items()) + " }"
        case _:
            return str(value)


def key_literal(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else literal(key)


def shown(value: object) -> str:
    """The value as a message quotes it."""
    try:
        return shortened(literal(value))
    except (RecursionError, ValueError):  # Python refuses to print thousands of levels or digits.
        return "a value of this size"


def shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "..."


def _escaped(char: str) -> str:
    if char in _ESCAPES:
        return _ESCAPES[char]
    if char.isprintable() or char in _UNESCAPED:
        return char
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"
