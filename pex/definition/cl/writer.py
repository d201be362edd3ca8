"""Writing a definition as the ADDPEXDFN command that makes it."""

import re
import textwrap
from collections.abc import Iterator

from pex.definition.model import EVENT_KEYS, KEYS, Definition, default_settings
from pex.definition.selection import ProgramPattern
from pex.model.patterns import ANY

_INDENT = " " * len("ADDPEXDFN ")
_WIDTH = 80 - len(_INDENT) - len(" +")
_PEX_ONLY_KEYS = ("trigger", "builtins", "requests", "sql", "heap", "svc", "source", "mincpu")
"""Keys that IBM i does not have, which are written only where they differ from their defaults."""
_NAME = r"(?:\*ALL|[A-Z0-9_$#@][A-Z0-9_$#@.]*\*?)"


def to_cl(definition: Definition) -> str:
    """One parameter on each line, in lines of at most 80 characters."""
    defaults = default_settings(definition.type)
    parameters = [
        f"{keyword.upper()}({_values(definition, keyword, value)})"
        for keyword, value in definition.settings().items()
        if keyword not in _PEX_ONLY_KEYS or value != defaults[keyword]
    ]
    return "ADDPEXDFN " + f" +\n{_INDENT}".join("".join(_folded(parameter)) for parameter in parameters) + "\n"


def _values(definition: Definition, keyword: str, value: object) -> str:
    match keyword, value:
        case "text", str(text):
            return _quoted(text) if text else "*BLANK"
        case "job", list(jobs):
            return " ".join(f"({_name(job)})" for job in jobs)
        case "task", list(threads):
            return " ".join(map(_name, threads))
        case "pgm", list():
            return " ".join(f"({_code(pattern, pattern.pane)})" for pattern in definition.programs)
        case "requests", list():
            return " ".join(f"({_code(pattern)})" for pattern in definition.requests)
        case "trigger", _ if definition.trigger:
            return _code(definition.trigger)
        case _, list(words):
            return " ".join(f"({word})" if KEYS[keyword] in EVENT_KEYS else word for word in words)
        case _, bool(on):
            return "*YES" if on else "*NO"
    return str(value)


def _code(pattern: ProgramPattern, pane: int = 0) -> str:
    parts = ["*ALL" if part == ANY else _name(part) for part in (pattern.program, pattern.module, pattern.procedure)]
    if pane:
        return " ".join([*parts, "*N", str(pane)])
    while parts and parts[-1] == "*ALL":
        parts.pop()
    return " ".join(parts) or "*ALL *ALL"


def _name(name: str) -> str:
    return name if re.fullmatch(f"{_NAME}(?:/{_NAME})*", name) else _quoted(name)


def _quoted(text: str) -> str:
    if not text.isprintable():
        return f"UX'{text.encode('utf-16-be').hex().upper()}'"
    return "'" + text.replace("'", "''") + "'"


def _folded(parameter: str) -> Iterator[str]:
    """Splits a parameter into lines. A + would drop the blanks that begin the next line, so - is used there."""
    first, *others = textwrap.wrap(parameter, _WIDTH, drop_whitespace=False, break_on_hyphens=False)
    yield first
    for piece in others:
        yield f"-\n{piece}" if piece.startswith(" ") else f"+\n{_INDENT}{piece}"
