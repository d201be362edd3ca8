"""The forms of the keys that hold patterns: jobs, threads, programs and the trigger."""

import re
from dataclasses import asdict

from pex.definition.forms import Form, Number, Refusal, entries
from pex.definition.selection import JobPattern, ProgramPattern
from pex.definition.spelling import is_special, listed, suggestion
from pex.model.patterns import ANY

MAX_PATTERN = 1000
MAX_PANE = 65536

_PANE = Number(f"a pane of 1 to {MAX_PANE} bytes", whole=True)
_CODE_PARTS = ("program", "module", "procedure")
_ONE_EACH = " Give each entry a string of its own. A comma in a name is matched by ?."
_STANDS_ALONE = " An entry that selects everything stands alone."


class Jobs(Form):
    allowed = "*ALL or a list of NAME, USER/NAME or PID/USER/NAME, each part exact, generic (PAY*) or *ALL"
    takes_list = True

    def read(self, given: object) -> tuple[JobPattern, ...]:
        jobs = tuple(dict.fromkeys(map(self._job, entries(given))))
        if not jobs:
            raise self.refusal(given)
        if jobs == (JobPattern(),):
            return ()
        if JobPattern() in jobs:
            raise self.refusal(given, _STANDS_ALONE)
        return jobs

    def write(self, value: tuple[JobPattern, ...]) -> object:
        return [self._spelled(job) for job in value] or "*ALL"

    def _job(self, entry: object) -> JobPattern:
        if type(entry) is int and 0 < entry < 2**31:
            raise self.refusal(entry, f' To select by process id, write "{entry}/*ALL/*ALL".')
        if not isinstance(entry, str) or is_special(entry, "*NONE"):
            raise self.refusal(entry)
        if "," in entry:
            raise self.refusal(entry, _ONE_EACH)
        parts = entry.split("/")
        if len(parts) > 3 or (len(parts) > 1 and parts[0].strip() in ("", ".", "..", "~")):
            raise self.refusal(entry, " NAME has no directory.")
        pid, user, name = [ANY] * (3 - len(parts)) + [_pattern(self, part, entry) for part in parts]
        pid = pid.lstrip("0")
        if not re.fullmatch(r"[0-9*?]+", pid):
            raise self.refusal(entry, " PID is a number above 0.")
        return JobPattern(_pattern(self, pid, entry), user, name)

    @staticmethod
    def _spelled(job: JobPattern) -> str:
        parts = [job.pid, job.user, job.name]
        # A first part that would read as a directory, or a lone one that would read as *NONE, needs its qualifiers.
        while len(parts) > 1 and parts[0] == ANY and parts[1] not in (".", "..", "~"):
            if is_special(parts[1], "*NONE"):
                break
            del parts[0]
        return "/".join("*ALL" if part == ANY else part for part in parts)


class Threads(Form):
    allowed = "*ALL, *NONE or a list of thread names, exact or generic (worker*)"
    takes_list = True

    def read(self, given: object) -> tuple[str, ...]:
        threads = tuple(dict.fromkeys(map(self._thread, entries(given))))
        if threads == (ANY,):
            return ()
        if ANY in threads:
            raise self.refusal(given, _STANDS_ALONE)
        return threads

    def write(self, value: tuple[str, ...]) -> object:
        return list(value) or "*ALL"

    def _thread(self, entry: object) -> str:
        if isinstance(entry, str) and "," in entry:
            raise self.refusal(entry, _ONE_EACH)
        # On IBM i, *NONE adds no kernel tasks to the jobs' threads. Here there are none to add.
        return ANY if is_special(entry, "*NONE") else _pattern(self, entry, entry)


class Programs(Form):
    allowed = '*ALL or a list of "PROGRAM [MODULE [PROCEDURE]]" patterns, or of tables'
    takes_list = True

    def read(self, given: object) -> tuple[ProgramPattern, ...]:
        listing = entries(given)
        if all(is_special(entry, "*ALL") for entry in listing):
            return ()
        if any(is_special(entry, "*ALL") for entry in listing):
            raise self.refusal(given, _STANDS_ALONE)
        return tuple(dict.fromkeys(_code(self, entry, (*_CODE_PARTS, "pane")) for entry in listing))

    def write(self, value: tuple[ProgramPattern, ...]) -> object:
        return [_spelled_code(pattern) for pattern in value] or "*ALL"


class Trigger(Form):
    allowed = '*NONE or one "PROGRAM [MODULE [PROCEDURE]]" pattern, or a table'

    def read(self, given: object) -> ProgramPattern | None:
        if len(listing := entries(given)) != 1:
            raise self.refusal(given)
        return None if is_special(listing[0], "*NONE") else _code(self, listing[0], _CODE_PARTS)

    def write(self, value: ProgramPattern | None) -> object:
        return "*NONE" if value is None else _spelled_code(value)


def _pattern(form: Form, part: object, entry: object) -> str:
    """One part of an entry, with ANY for each way of saying "anything"."""
    if not isinstance(part, str) or not (pattern := part.strip()):
        raise form.refusal(entry)
    if len(pattern) > MAX_PATTERN or not pattern.isprintable():
        raise Refusal(entry, f"Use at most {MAX_PATTERN} printable characters in a name. Any other is matched by ?.")
    return ANY if is_special(pattern, "*ALL") or not pattern.strip(ANY) else str(pattern)


def _code(form: Form, entry: object, keys: tuple[str, ...]) -> ProgramPattern:
    if isinstance(entry, dict) and entry:
        table = _table(entry, keys)
    elif isinstance(entry, str) and entry.strip() and not is_special(entry, "*NONE"):
        # The procedure takes all the rest, since a C++ name may hold blanks and commas.
        words = entry.split(maxsplit=2)
        if "," in "".join(words[:2]):
            raise form.refusal(entry, _ONE_EACH)
        table = dict(zip(_CODE_PARTS, words, strict=False))
    else:
        raise form.refusal(entry)
    program, module, procedure = (_pattern(form, table.get(part, ANY), entry) for part in _CODE_PARTS)
    if "/" in program:
        directory, name = program.rsplit("/", 1)
        name = _pattern(form, name or ANY, entry)
        program = name if is_special(directory, "*ALL") else f"{directory}/{name}"
    return ProgramPattern(program, module, procedure, _pane(table["pane"]) if "pane" in table else None)


def _table(entry: dict[str, object], keys: tuple[str, ...]) -> dict[str, object]:
    table: dict[str, object] = {}
    for written, value in entry.items():
        key = written.strip().lower()
        if key not in keys:
            hint = suggestion(key, keys) or " The definition's own keys go above the first [[table]]."
            raise Refusal(written, f"The keys of this table are {listed(keys, 'and')}.{hint}")
        if key in table:
            raise Refusal(entry, f"It has {key} twice. Keep one.")
        table[key] = value
    return table


def _pane(given: object) -> int:
    if not 1 <= (pane := _PANE.read(given)) <= MAX_PANE:
        raise _PANE.refusal(given)
    return int(pane)


def _spelled_code(pattern: ProgramPattern) -> object:
    """A string where that reads back the same, and else a table."""
    if pattern.pane or re.search("[ ,]", pattern.program + pattern.module) or is_special(pattern.program, "*NONE"):
        return {key: value for key, value in asdict(pattern).items() if value not in (ANY, None)}
    parts = [pattern.program, pattern.module, pattern.procedure]
    while len(parts) > 1 and parts[-1] == ANY:
        parts.pop()
    return " ".join(parts)
