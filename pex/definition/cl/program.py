"""A CL program: checking a whole source member before any of it runs, and its control flow (GOTO and MONMSG)."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from pex.definition.cl.actions import Action, Jump, Operation
from pex.definition.cl.commands import COMMANDS, commands_of, statement_of
from pex.definition.cl.source import Location, Source, SourceError
from pex.definition.cl.statement import Statement
from pex.definition.cl.syntax import Item, Label
from pex.model.errors import PexError

MAX_COMMANDS = 1000
_MAX_ERRORS = 10


@dataclass
class Step:
    name: str
    location: Location
    action: Action
    monitors: list["Step | None"] = field(default_factory=list)
    """The EXEC of each MONMSG that watches the step. None for a MONMSG that only lets the program go on."""


@dataclass
class Program:
    steps: list[Step] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)
    """For each label, the index of the step that follows it."""
    monitors: list[Step | None] = field(default_factory=list)
    """The EXEC of each MONMSG that precedes the first step, and so watches every step."""
    notes: list[str] = field(default_factory=list)

    def run(self, perform: Callable[[Operation], None], warn: Callable[[str], None]) -> None:
        """Raises the first failure that no MONMSG watches. Jumps go only forward, so a program always ends."""
        index = 0
        while index < len(self.steps):
            step = self.steps[index]
            try:
                index = self._execute(step, index, perform)
            except PexError as error:
                usable = [each for each in (*step.monitors, *self.monitors) if self.next_index(each, index) > index]
                if not usable:
                    raise
                warn(f"{error} MONMSG lets the program go on.")
                index = self._execute(usable[0], index, perform) if usable[0] else index + 1

    def next_index(self, step: Step | None, index: int) -> int:
        """The index of the step that comes next, if `step` is executed at `index`."""
        if step is None or not isinstance(step.action, Jump):
            return index + 1
        return len(self.steps) if step.action.label is None else self.labels.get(step.action.label, -1)

    def _execute(self, step: Step, index: int, perform: Callable[[Operation], None]) -> int:
        try:
            if not isinstance(step.action, Jump):
                perform(step.action)
        except (PexError, OSError) as error:
            cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
            raise SourceError(step.location, f"{step.name} failed: {cause}") from error
        return self.next_index(step, index)


def read_program(text: str, *, file: str | None = None, own_job: str) -> Program:
    """Raises one PexError with a line for each error. `own_job` is the job pattern that JOB(*) stands for."""
    reader = _Reader(own_job)
    errors: list[str] = []
    try:
        for command in commands_of(Source(text, file)):
            try:
                reader.add(command)
            except PexError as error:
                errors.append(str(error))
            if len(errors) == _MAX_ERRORS:
                raise PexError("There may be more mistakes than these.")
            if reader.count > MAX_COMMANDS:
                raise PexError(f"{file or 'The text'} has more than {MAX_COMMANDS} commands. Split it.")
        if not errors:
            reader.check_jumps()
    except PexError as error:
        errors.append(str(error))
    if errors:
        raise PexError("\n".join(errors))
    if not reader.count:
        raise PexError(f"{file or 'The text'} holds no command. `pex cl --help` has examples.")
    return reader.program


class _Reader:
    def __init__(self, own_job: str) -> None:
        self.program = Program()
        self.count = 0
        self._own_job = own_job
        self._has_ended = False
        self._jumps: list[tuple[Step, int]] = []
        """Each step that may jump, with its own index or, for a MONMSG's EXEC, that of the step that it watches."""

    def add(self, command: Label | list[Item]) -> None:
        program = self.program
        if isinstance(command, Label):
            if command.name in program.labels:
                raise SourceError(command.location, "this label is used twice. Rename one.")
            program.labels[command.name] = len(program.steps)
            return
        self.count += 1
        statement = statement_of(command, self._own_job)
        if self._has_ended:
            raise SourceError(statement.location, f"{statement.name} stands after ENDPGM. Move or remove it.")
        if statement.name == "PGM":
            if self.count > 1:
                raise SourceError(statement.location, "PGM can only be the first command. Move or remove it.")
        elif statement.name == "ENDPGM":
            self._has_ended = True
        elif statement.name == "MONMSG":
            self._add_monitor(statement)
        else:
            program.steps.append(self._step(statement, len(program.steps)))

    def check_jumps(self) -> None:
        for step, index in self._jumps:
            if self.program.next_index(step, index) <= index:
                raise SourceError(step.location, "no such label stands below this GOTO. pex jumps only forward.")

    def _step(self, statement: Statement, index: int) -> Step:
        if (translate := COMMANDS[statement.name].translate) is None:
            raise SourceError(statement.location, f"EXEC cannot run {statement.name}. Give it a line of its own.")
        step = Step(statement.name, statement.location, translate(statement))
        self.program.notes += statement.notes
        self._jumps.append((step, index))
        return step

    def _add_monitor(self, statement: Statement) -> None:
        steps, messages = self.program.steps, statement.required("MSGID")
        names = [entry.value.text for entry in messages.entries()]
        if not names or not all(re.fullmatch("[A-Z][A-Z0-9]{2}[0-9A-F]{4}", name) for name in names):
            raise messages.error("give message identifiers, such as CPF0000.")
        catches = any(name.startswith("CPF") for name in names)
        if not catches:
            statement.note(messages, "it catches nothing, as every failure here counts as a CPF message.")
        elif not {"CPF0000", "CPF9999"} & set(names):
            statement.note(messages, "it catches any failure, as pex's errors have no message identifiers.")
        self.program.notes += statement.notes
        handler = None
        if (command := statement.get("EXEC")) and command.items:
            handler = self._step(statement_of(command.items, self._own_job), len(steps) - 1)
        if catches:
            (steps[-1] if steps else self.program).monitors.append(handler)
