"""A whole source member, checked before any of it runs, and the order in which its commands then run."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from pex.definition.cl.actions import Action, Jump, Work
from pex.definition.cl.commands import COMMANDS, commands_of, statement_of
from pex.definition.cl.source import Mistake, Place, Source
from pex.definition.cl.statement import Statement
from pex.definition.cl.syntax import Item, Label
from pex.model.errors import PexError

MAX_COMMANDS = 1000
_MAX_MISTAKES = 10


@dataclass
class Step:
    name: str
    place: Place
    action: Action
    monitors: list["Step | None"] = field(default_factory=list)
    """What each of its MONMSGs does when it fails. None is to go on."""


@dataclass
class Program:
    steps: list[Step] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)
    """The index of the step that each stands before."""
    monitors: list[Step | None] = field(default_factory=list)
    """Those that stand before the first step, and so watch all."""
    notes: list[str] = field(default_factory=list)

    def run(self, perform: Callable[[Work], None], tell: Callable[[str], None]) -> None:
        """Raises the first failure that no MONMSG watches. Jumps go only forward, so it always ends."""
        index = 0
        while index < len(self.steps):
            step = self.steps[index]
            try:
                index = self._take(step, index, perform)
            except PexError as error:
                usable = [each for each in (*step.monitors, *self.monitors) if self.after(each, index) > index]
                if not usable:
                    raise
                tell(f"{error} MONMSG lets the program go on.")
                index = self._take(usable[0], index, perform) if usable[0] else index + 1

    def after(self, step: Step | None, index: int) -> int:
        """The index to go on at, if the step is taken at this one."""
        if step is None or not isinstance(step.action, Jump):
            return index + 1
        return len(self.steps) if step.action.label is None else self.labels.get(step.action.label, -1)

    def _take(self, step: Step, index: int, perform: Callable[[Work], None]) -> int:
        try:
            if not isinstance(step.action, Jump):
                perform(step.action)
        except (PexError, OSError) as error:
            cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
            raise Mistake(step.place, f"{step.name} failed: {cause}") from error
        return self.after(step, index)


def read_program(text: str, *, file: str | None = None, own_job: str) -> Program:
    """Raises one PexError with a line for each mistake. `own_job` is the job pattern that JOB(*) stands for."""
    reader = _Reader(own_job)
    mistakes: list[str] = []
    try:
        for command in commands_of(Source(text, file)):
            try:
                reader.add(command)
            except PexError as error:
                mistakes.append(str(error))
            if len(mistakes) == _MAX_MISTAKES:
                raise PexError("There may be more mistakes than these.")
            if reader.count > MAX_COMMANDS:
                raise PexError(f"{file or 'The text'} has more than {MAX_COMMANDS} commands. Split it.")
        if not mistakes:
            reader.check_jumps()
    except PexError as error:
        mistakes.append(str(error))
    if mistakes:
        raise PexError("\n".join(mistakes))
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
        """Each with the index of the step that it is, or watches."""

    def add(self, command: Label | list[Item]) -> None:
        program = self.program
        if isinstance(command, Label):
            if command.name in program.labels:
                raise Mistake(command.place, "this label is used twice. Rename one.")
            program.labels[command.name] = len(program.steps)
            return
        self.count += 1
        statement = statement_of(command, self._own_job)
        if self._has_ended:
            raise Mistake(statement.place, f"{statement.name} stands after ENDPGM. Move or remove it.")
        if statement.name == "PGM":
            if self.count > 1:
                raise Mistake(statement.place, "PGM can only be the first command. Move or remove it.")
        elif statement.name == "ENDPGM":
            self._has_ended = True
        elif statement.name == "MONMSG":
            self._add_monitor(statement)
        else:
            program.steps.append(self._step(statement, len(program.steps)))

    def check_jumps(self) -> None:
        for step, index in self._jumps:
            if self.program.after(step, index) <= index:
                raise Mistake(step.place, "no such label stands below this GOTO. pex jumps only forward.")

    def _step(self, statement: Statement, index: int) -> Step:
        if (translate := COMMANDS[statement.name].translate) is None:
            raise Mistake(statement.place, f"EXEC cannot run {statement.name}. Give it a line of its own.")
        step = Step(statement.name, statement.place, translate(statement))
        self.program.notes += statement.notes
        self._jumps.append((step, index))
        return step

    def _add_monitor(self, statement: Statement) -> None:
        steps, messages = self.program.steps, statement.required("MSGID")
        names = [entry.value.text for entry in messages.entries()]
        if not names or not all(re.fullmatch("[A-Z][A-Z0-9]{2}[0-9A-F]{4}", name) for name in names):
            raise messages.mistake("give message identifiers, such as CPF0000.")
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
