"""The patterns with which a definition selects jobs, threads and code: their models, spellings and matching."""

import os.path
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PlainSerializer,
    WithJsonSchema,
    WrapValidator,
    field_validator,
)

from pex.definition.spelling import is_special, special
from pex.definition.value_types import MAX_ENTRIES, SYNONYMS, Allowed, WholeNumber, advice, entries
from pex.model.patterns import ANY, matches
from pex.model.symbol import Symbol

PANE = Allowed("a pane of 1 to 65536 bytes")
_MAX_PATTERN = 1000
_ONE_EACH = "Give each entry a string of its own. A comma in a name is matched by ?."
_DIRECTORIES = (".", "..", "~")
_T = TypeVar("_T")


def _part(given: str) -> str:
    """ANY for each way of saying "anything"."""
    if len(part := given.strip()) > _MAX_PATTERN or not part.isprintable():
        raise advice(f"Use at most {_MAX_PATTERN} printable characters in a name. Any other is matched by ?.")
    return ANY if is_special(part, "*ALL") or set(part) == {ANY} else str(part)


_Part = Annotated[str, AfterValidator(_part), Field(min_length=1), WithJsonSchema({"type": "string", "pattern": r"\S"})]


class JobPattern(BaseModel, frozen=True, defer_build=True):
    pid: _Part = ANY
    """The process id, without leading zeros."""
    user: _Part = ANY
    name: _Part = ANY

    @field_validator("pid")
    @classmethod
    def _number(cls, pid: str) -> str:
        if not re.fullmatch(r"[0-9*?]+", pid := pid.lstrip("0")):
            raise ValueError("PID is a number above 0.")
        return _part(pid)

    def spelled(self) -> str:
        parts = [self.pid, self.user, self.name]
        # A first part that would read as a directory, or a lone one that would read as *NONE, needs its qualifiers.
        while len(parts) > 1 and parts[0] == ANY and parts[1] not in _DIRECTORIES and not is_special(parts[1], "*NONE"):
            del parts[0]
        return "/".join("*ALL" if part == ANY else part for part in parts)

    def matches(self, pid: int, user: str, names: Iterable[str]) -> bool:
        """`names` are all that the job goes by: its process name, and the script or module that it runs."""
        return (
            matches(self.pid, str(pid))
            and matches(self.user, user)
            and (self.name == ANY or any(matches(self.name, name) for name in names))
        )


class ProgramPattern(BaseModel, frozen=True, extra="forbid", defer_build=True):
    program: _Part = ANY
    """The program's name, which may begin with a directory, as in MYLIB/MYPGM."""
    module: _Part = ANY
    procedure: _Part = ANY

    @field_validator("program")
    @classmethod
    def _in_directory(cls, program: str) -> str:
        directory, slash, name = program.rpartition("/")
        return ("" if is_special(directory, "*ALL") else directory + slash) + _part(name or ANY)

    def spelled(self) -> object:
        """A string where that reads back the same, and else a table."""
        table = {key: value for key, value in self if value not in (ANY, 0)}
        if "pane" in table or re.search("[ ,]", self.program + self.module) or is_special(self.program, "*NONE"):
            return table
        parts = [self.program, self.module, self.procedure]
        while len(parts) > 1 and parts[-1] == ANY:
            parts.pop()
        return " ".join(parts)

    @property
    def file_and_name(self) -> tuple[str, str]:
        """Patterns for a file's path and a program's name. In DIRECTORY/PROGRAM, the directory is any on that path."""
        directory, _, name = self.program.rpartition("/")
        return ANY if directory in ("", ANY) else f"{directory}/*" if directory[0] == "/" else f"*/{directory}/*", name

    def matches(self, symbol: Symbol, image_path: str | None) -> bool:
        """The same rule as in `agent/core/selection.c`. `image_path` is native code's executable or library."""
        file, name = self.file_and_name
        return (
            matches(file, image_path or symbol.file or "")
            and _matches_file_name(name, symbol.program)
            and (
                matches(self.module, symbol.module)
                or _matches_file_name(self.module, os.path.basename(symbol.file or ""))
            )
            and any(matches(self.procedure, each) for each in (symbol.procedure, symbol.procedure.partition("(")[0]))
        )


class ProgramEntry(ProgramPattern, frozen=True):
    pane: WholeNumber[Annotated[int, Field(ge=1, le=65536)]] = 0
    """How many bytes of code share one counter in a program profile. 0 leaves it to the collector."""


def _matches_file_name(pattern: str, name: str) -> bool:
    """`payroll` also stands for payroll.py, and `libpay` for libpay.so.1."""
    return any(matches(pattern, name[:end]) for end in range(1, len(name) + 1) if name[end : end + 1] in ".")


def _name(entry: object) -> object:
    if isinstance(entry, str) and "," in entry:
        raise ValueError(_ONE_EACH)
    return entry


def _job(entry: object) -> dict[str, str]:
    if type(entry) is int and 0 < entry < 2**31:
        raise ValueError(f'To select by process id, write "{entry}/*ALL/*ALL".')
    if not isinstance(entry, str) or is_special(_name(entry), "*NONE"):
        raise ValueError
    parts = entry.split("/")
    if len(parts) > 3 or (len(parts) > 1 and parts[0].strip() in ("", *_DIRECTORIES)):
        raise ValueError("NAME has no directory.")
    return dict(zip(("name", "user", "pid"), reversed(parts), strict=False))


def _thread(entry: object) -> object:
    """On IBM i, *NONE adds no kernel tasks to the jobs' threads. Linux has none to add, so it means *ALL."""
    return ANY if is_special(entry, "*NONE") else _name(entry)


def _code(entry: object) -> dict[str, object]:
    if isinstance(entry, dict) and entry:
        keys = [key.strip().lower() if key.strip().lower() in ProgramEntry.model_fields else key for key in entry]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise advice(f"It has {twice[0]} twice. Keep one.")
        return dict(zip(keys, entry.values(), strict=True))
    if not isinstance(entry, str) or not entry.strip() or is_special(entry, "*NONE"):
        raise ValueError
    parts = entry.split(maxsplit=2)  # The procedure takes all the rest, since a C++ name may hold blanks and commas.
    _name("".join(parts[:2]))
    return dict(zip(ProgramPattern.model_fields, parts, strict=False))


def _program(entry: object, validate: Callable[[object], object]) -> object:
    return ANY if is_special(entry, "*ALL") else validate(_code(entry))


def _trigger(given: object) -> object:
    if len(found := entries(given)) != 1:
        raise ValueError
    return None if is_special(found[0], "*NONE") else _code(found[0])


WEB_CALLS = ProgramPattern.model_construct(program="*WSGI *ASGI")
"""Stands for `requests = true`."""


def _requests(given: object, validate: Callable[[object], tuple[ProgramPattern, ...]]) -> object:
    match entries(given):
        case [str(word)] if is_special(word, "*NONE"):
            return ()
        case [str() | int() as word] if isinstance(on := SYNONYMS.get(special(str(word))), bool):
            return (WEB_CALLS,) * on
        case found:
            patterns = validate(found)
    if any(set(dict(pattern).values()) == {ANY} for pattern in patterns):
        raise ValueError("Not every procedure can be a request.")
    return tuple(dict.fromkeys(patterns))


def _spelled_requests(patterns: tuple[ProgramPattern, ...]) -> object:
    if not patterns or patterns == (WEB_CALLS,):
        return bool(patterns)
    return [{**dict(each)} if special(each.program) in SYNONYMS else each.spelled() for each in patterns]


def _distinct(patterns: tuple[object, ...]) -> tuple[object, ...]:
    """An entry that selects everything leaves the list empty."""
    found = dict.fromkeys(None if each in (ANY, JobPattern.model_construct()) else each for each in patterns)
    if None in found and len(found) > 1:
        raise ValueError("An entry that selects everything stands alone.")
    return tuple(filter(None, found))


def _spelled(pattern: Any) -> object:
    return pattern if isinstance(pattern, str) else pattern.spelled()


_Patterns = Annotated[
    _T,
    Field(max_length=MAX_ENTRIES),
    BeforeValidator(entries),
    AfterValidator(_distinct),
    PlainSerializer(lambda patterns: list(map(_spelled, patterns)) or "*ALL"),
]
_NAME_SCHEMA = WithJsonSchema({"type": "string", "pattern": r"^\s*[^,\s][^,]*$"})
Jobs = Annotated[
    _Patterns[Annotated[tuple[Annotated[JobPattern, BeforeValidator(_job), _NAME_SCHEMA], ...], Field(min_length=1)]],
    Allowed("*ALL or a list of NAME, USER/NAME or PID/USER/NAME, each part exact, generic (PAY*) or *ALL"),
]
Threads = Annotated[
    _Patterns[tuple[Annotated[_Part, BeforeValidator(_thread), _NAME_SCHEMA], ...]],
    Allowed("*ALL, *NONE or a list of thread names, exact or generic (worker*)"),
]
Programs = Annotated[
    _Patterns[tuple[Annotated[ProgramEntry, WrapValidator(_program)], ...]],
    Allowed('*ALL or a list of "PROGRAM [MODULE [PROCEDURE]]" patterns, or of tables'),
]
Trigger = Annotated[
    ProgramPattern | None,
    BeforeValidator(_trigger),
    PlainSerializer(lambda pattern: pattern.spelled() if pattern else "*NONE"),
    Allowed('*NONE or one "PROGRAM [MODULE [PROCEDURE]]" pattern, or a table'),
]
Requests = Annotated[
    tuple[Annotated[ProgramPattern, BeforeValidator(_code)], ...],
    Field(max_length=MAX_ENTRIES),
    WrapValidator(_requests),
    PlainSerializer(_spelled_requests),
    Allowed('false, true for WSGI and ASGI calls, or a list of "PROGRAM [MODULE [PROCEDURE]]" patterns, or of tables'),
]
