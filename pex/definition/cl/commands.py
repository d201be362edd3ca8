"""The table of CL commands, and grouping parsed lines into statements."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pex.definition.cl import definitions, reports, sessions
from pex.definition.cl.actions import Action, Delay, Jump
from pex.definition.cl.source import Source, SourceError
from pex.definition.cl.statement import Signature, Statement
from pex.definition.cl.syntax import Group, Item, Label, Value, lines_of
from pex.definition.spelling import listed, shortened, suggestion

_LONGEST_DELAY_S = 999_999


@dataclass(frozen=True)
class Command:
    signature: Signature
    translate: Callable[[Statement], Action] | None = None
    """None for the commands that only structure a program: PGM, ENDPGM and MONMSG."""


COMMANDS = {
    "ADDPEXDFN": Command(definitions.DEFINITION, definitions.add_definition),
    "CHGPEXDFN": Command(definitions.DEFINITION, definitions.change_definition),
    "RMVPEXDFN": Command(Signature(("DFN",)), definitions.remove_definitions),
    "ADDPEXFTR": Command(definitions.FILTER, definitions.add_filter),
    "RMVPEXFTR": Command(Signature(("FTR",)), definitions.remove_filters),
    "STRPEX": Command(sessions.START, sessions.start),
    "ENDPEX": Command(sessions.END, sessions.end),
    "PRTPEXRPT": Command(reports.PRINT, reports.print_report),
    "DLTPEXDTA": Command(sessions.DELETE, sessions.delete),
    "DLYJOB": Command(Signature(("DLY",)), lambda given: Delay(given.required("DLY").number(_LONGEST_DELAY_S))),
    "GOTO": Command(Signature(("CMDLBL",)), lambda given: Jump(given.required("CMDLBL").name())),
    "RETURN": Command(Signature(), lambda _: Jump(None)),
    "PGM": Command(Signature()),
    "ENDPGM": Command(Signature()),
    "MONMSG": Command(Signature(("MSGID", "CMPDTA", "EXEC"), ignored={"CMPDTA": "pex's errors have no message data"})),
}


def command_name(written: str) -> str:
    """A command's name without its library."""
    return written.rpartition("/")[2].upper()


def commands_of(source: Source) -> Iterator[Label | list[Item]]:
    """A line that begins with a parameter continues the command above it, as in IBM's printed examples."""
    command: list[Item] = []
    for line in lines_of(source):
        if command and isinstance(line, list) and _continues(command, line):
            command += line
            continue
        if command:
            yield command
        if isinstance(line, Label):
            yield line
        command = line if isinstance(line, list) else []
    if command:
        yield command


def statement_of(items: Sequence[Item], own_job: str) -> Statement:
    first = items[0]
    if not isinstance(first, Value) or first.quoted:
        raise SourceError(
            first.location, "a command's name should stand here. If the line above goes on, end it with +."
        )
    if (name := command_name(first.text)) not in COMMANDS:
        hint = suggestion(name, COMMANDS) if "PEX" in name else ""
        hint = hint or f" It runs {listed(COMMANDS, 'and')}."
        raise SourceError(first.location, f"pex has no command {shortened(first.text)}.{hint}")
    return Statement(name, first.location, items[1:], COMMANDS[name].signature, own_job)


def _continues(command: list[Item], line: list[Item]) -> bool:
    above, word, values = command[0], line[0], line[1] if len(line) > 1 else None
    if not (isinstance(above, Value) and isinstance(word, Value) and isinstance(values, Group)):
        return False
    known = COMMANDS.get(command_name(above.text))
    if known and word.is_word(*known.signature.keywords):
        return True
    if command_name(word.text) in COMMANDS:
        return known is None and word.is_word("PGM")
    return values.attached or known is None
