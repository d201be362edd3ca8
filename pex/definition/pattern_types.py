"""The types of the values that hold patterns, as pydantic annotations: jobs, threads, programs and the trigger."""

import re
from dataclasses import asdict
from typing import Annotated, Any

from pex.definition.selection import JobPattern, ProgramPattern
from pex.definition.spelling import is_special, listed, suggestion
from pex.definition.value_types import (
    Schema,
    ValueType,
    WholeNumber,
    adapter,
    entries,
    entries_schema,
    not_allowed,
    table_schema,
    validate,
    whole_word,
)
from pex.model.patterns import ANY

MAX_PATTERN = 1000

_PANE = Annotated[int, WholeNumber("a pane of {} to {} bytes", 1, 65536)]
_CODE_PARTS = ("program", "module", "procedure")
_ONE_EACH = " Give each entry a string of its own. A comma in a name is matched by ?."


class _Patterns(ValueType):
    """A list of patterns. *ALL is stored as an empty list."""

    takes_list = True

    def parse_entry(self, entry: object) -> object:
        """None for an entry that selects everything."""
        raise NotImplementedError

    def serialize_entry(self, pattern: Any) -> object:
        return pattern

    def parse(self, given: object) -> object:
        patterns = list(dict.fromkeys(map(self.parse_entry, entries(given))))
        if None in patterns and len(patterns) > 1:
            raise self.error(given, " An entry that selects everything stands alone.")
        return list(filter(None, patterns))

    def serialize(self, value: Any) -> object:
        return list(map(self.serialize_entry, value)) or "*ALL"

    def schema(self, plain: Schema) -> Schema:
        return entries_schema({"type": "string", "pattern": r"^\s*[^,\s][^,]*$"})

    def part(self, part: object, entry: object) -> str:
        """One part of an entry, with ANY for each way of saying "anything"."""
        if not isinstance(part, str) or not (pattern := part.strip()):
            raise self.error(entry)
        if len(pattern) > MAX_PATTERN or not pattern.isprintable():
            advice = f"Use at most {MAX_PATTERN} printable characters in a name. Any other is matched by ?."
            raise not_allowed(entry, advice)
        return ANY if is_special(pattern, "*ALL") or not pattern.strip(ANY) else str(pattern)


class Jobs(_Patterns):
    allowed = "*ALL or a list of NAME, USER/NAME or PID/USER/NAME, each part exact, generic (PAY*) or *ALL"

    def parse(self, given: object) -> object:
        if given == []:
            raise self.error(given)
        return super().parse(given)

    def parse_entry(self, entry: object) -> JobPattern | None:
        if type(entry) is int and 0 < entry < 2**31:
            raise self.error(entry, f' To select by process id, write "{entry}/*ALL/*ALL".')
        if not isinstance(entry, str) or is_special(entry, "*NONE"):
            raise self.error(entry)
        if "," in entry:
            raise self.error(entry, _ONE_EACH)
        parts = entry.split("/")
        if len(parts) > 3 or (len(parts) > 1 and parts[0].strip() in ("", ".", "..", "~")):
            raise self.error(entry, " NAME has no directory.")
        pid, user, name = [ANY] * (3 - len(parts)) + [self.part(part, entry) for part in parts]
        pid = pid.lstrip("0")
        if not re.fullmatch(r"[0-9*?]+", pid):
            raise self.error(entry, " PID is a number above 0.")
        job = JobPattern(self.part(pid, entry), user, name)
        return None if job == JobPattern() else job

    def serialize_entry(self, pattern: JobPattern) -> str:
        parts = [pattern.pid, pattern.user, pattern.name]
        # A first part that would read as a directory, or a lone one that would read as *NONE, needs its qualifiers.
        while len(parts) > 1 and parts[0] == ANY and parts[1] not in (".", "..", "~"):
            if is_special(parts[1], "*NONE"):
                break
            del parts[0]
        return "/".join("*ALL" if part == ANY else part for part in parts)


class Threads(_Patterns):
    allowed = "*ALL, *NONE or a list of thread names, exact or generic (worker*)"

    def parse_entry(self, entry: object) -> str | None:
        if isinstance(entry, str) and "," in entry:
            raise self.error(entry, _ONE_EACH)
        # On IBM i, *NONE adds no kernel tasks to the jobs' threads. Linux has none to add, so it means *ALL.
        return None if is_special(entry, "*NONE") or (name := self.part(entry, entry)) == ANY else name


class Programs(_Patterns):
    allowed = '*ALL or a list of "PROGRAM [MODULE [PROCEDURE]]" patterns, or of tables'
    table_keys: tuple[str, ...] = (*_CODE_PARTS, "pane")

    def parse_entry(self, entry: object) -> ProgramPattern | None:
        return None if is_special(entry, "*ALL") else self.program(entry)

    def serialize_entry(self, pattern: ProgramPattern) -> object:
        """A string where that reads back the same, and else a table."""
        if pattern.pane or re.search("[ ,]", pattern.program + pattern.module) or is_special(pattern.program, "*NONE"):
            return {key: value for key, value in asdict(pattern).items() if value not in (ANY, None)}
        parts = [pattern.program, pattern.module, pattern.procedure]
        while len(parts) > 1 and parts[-1] == ANY:
            parts.pop()
        return " ".join(parts)

    def schema(self, plain: Schema) -> Schema:
        text = {"type": "string", "pattern": r"\S"}
        values = {key: adapter(_PANE).json_schema() if key == "pane" else text for key in self.table_keys}
        entry = {"anyOf": [text, table_schema(values, {whole_word([key]): values[key] for key in values})]}
        return entries_schema(entry) if self.takes_list else entries_schema(entry, most=1)

    def program(self, entry: object) -> ProgramPattern:
        if isinstance(entry, dict) and entry:
            table = self._table(entry)
        elif isinstance(entry, str) and entry.strip() and not is_special(entry, "*NONE"):
            # The procedure takes all the rest, since a C++ name may hold blanks and commas.
            words = entry.split(maxsplit=2)
            if "," in "".join(words[:2]):
                raise self.error(entry, _ONE_EACH)
            table = dict(zip(_CODE_PARTS, words, strict=False))
        else:
            raise self.error(entry)
        program, module, procedure = (self.part(table.get(part, ANY), entry) for part in _CODE_PARTS)
        if "/" in program:
            directory, name = program.rsplit("/", 1)
            name = self.part(name or ANY, entry)
            program = name if is_special(directory, "*ALL") else f"{directory}/{name}"
        return ProgramPattern(program, module, procedure, validate(_PANE, table["pane"]) if "pane" in table else None)

    def _table(self, entry: dict[str, object]) -> dict[str, object]:
        table: dict[str, object] = {}
        for written, value in entry.items():
            key = written.strip().lower()
            if key not in self.table_keys:
                hint = suggestion(key, self.table_keys) or " The definition's own keys go above the first [[table]]."
                raise not_allowed(written, f"The keys of this table are {listed(self.table_keys, 'and')}.{hint}")
            if key in table:
                raise not_allowed(entry, f"It has {key} twice. Keep one.")
            table[key] = value
        return table


class Trigger(Programs):
    allowed = '*NONE or one "PROGRAM [MODULE [PROCEDURE]]" pattern, or a table'
    table_keys = _CODE_PARTS
    takes_list = False

    def parse(self, given: object) -> ProgramPattern | None:
        if len(found := entries(given)) != 1:
            raise self.error(given)
        return None if is_special(found[0], "*NONE") else self.program(found[0])

    def serialize(self, value: ProgramPattern | None) -> object:
        return "*NONE" if value is None else self.serialize_entry(value)
