"""Reading and writing definitions as TOML."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import tomli

from pex.definition.spelling import Numeral, literal, shortened
from pex.library import checked_name
from pex.model.errors import PexError

if TYPE_CHECKING:
    from pex.definition.model import Definition

MAX_CHARACTERS = 256 * 1024

_SYNTAX_ADVICE = 'Write each key once, as in type = "*STATS", job = ["a", "b"], interval = 0.5 or builtins = true.'


def to_toml(definition: "Definition") -> str:
    """Every key that the definition's type uses, defaults included."""
    return "".join(f"{keyword} = {literal(value)}\n" for keyword, value in definition.settings().items())


def from_toml(text: str, *, origin: str, default_name: str) -> "Definition":
    """`origin` names the text in messages. `default_name` serves if there is no `dfn`."""
    from pex.definition.validation import from_settings  # Only commands that read a definition wait for pydantic.

    if not (settings := parse(text, origin=origin)):
        raise PexError(f'{origin} is empty: it sets no key. The shortest definition is type = "*STATS".')
    return from_settings(
        settings, default_name=name_from_stem(default_name), locate=lambda key: locate(key, text, origin)
    )


def read_definition(path: Path) -> "Definition":
    return from_toml(read_text(path), origin=str(path), default_name=path.stem)


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise PexError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise PexError(f"{path} is not UTF-8 text. A definition is a TOML file: save it as UTF-8.") from None
    check_size(text, origin=str(path))
    return text


def check_size(text: str, *, origin: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise PexError(f"{origin} is too large for a definition, which has at most {MAX_CHARACTERS // 1024} KB.")


def parse(text: str, *, origin: str) -> dict[str, object]:
    """The keys and values as they were written, not yet checked."""
    try:
        return tomli.loads(text, parse_float=Numeral)
    except tomli.TOMLDecodeError as error:
        line = shortened(text.split("\n")[error.lineno - 1].strip(" \t\r")) or "the end of the file"
        pasted = re.search("[“”‘’\u00a0\u200b\ufeff]", line)
        advice = "Retype its curly quotes or invisible characters." if pasted else _SYNTAX_ADVICE
        raise PexError(f"{origin}:{error.lineno}: not valid TOML: {line} ({shortened(error.msg)}). {advice}") from None
    except (RecursionError, ValueError):
        raise PexError(f"{origin}: a value is nested too deeply or has too many digits. {_SYNTAX_ADVICE}") from None


def locate(key: str, text: str, origin: str) -> str:
    """ORIGIN:LINE for a top-level key. The parser keeps no positions, so the text is searched for the key."""
    start = re.search(rf"""^[ \t]*+\[{{0,2}}[ \t]*+["']?{re.escape(key[:100])}["']?[ \t]*[=.\]]""", text, re.MULTILINE)
    line = text.count("\n", 0, start.start()) + 1 if start else None
    return f"{origin}:{line}" if line else origin


def name_from_stem(stem: str) -> str:
    """The name that a file gives its definition. Characters that a name cannot have become _."""
    return checked_name(re.sub(r"^[.-]|[^A-Za-z0-9_$#@.-]", "_", stem)[:64] or "_")
