"""Translating the list entries of ADDPEXDFN and ADDPEXFTR: jobs, programs, triggers and events."""

import re

from pex.definition.cl.statement import Parameter, Statement

_EVENTS = {
    "BASEVT": dict.fromkeys(("*TASKSWTIN", "*TASKSWTOUT", "*TASKSWTOUTQ"), "*SWITCH"),
    "PGMEVT": {"*PRCENTRY": "*CALL", "*MIENTRY": "*CALL", "*PRCEXIT": "*RETURN", "*MIEXIT": "*RETURN"},
    "DSKEVT": {"*READSTR": "*READ", "*READEND": "*READ", "*WRTSTR": "*WRITE", "*WRTEND": "*WRITE"},
}
"""For each keyword, IBM's names of events that pex calls something else."""
_CODE = ("program", "module", "procedure")
_TRIGGER_OPTIONS = ("*ENTRYEXIT", "*ENTRY", "*ENTRYEXITNOPGM", "*ENTRYNOPGM")


def job(statement: Statement, entry: Parameter) -> str:
    name, thread, subsystem = entry.elements("job", "thread", "subsystem")
    if name is None:
        raise entry.error("this entry names no job. Give NAME, USER/NAME or NUMBER/USER/NAME.")
    if name.is_word("*NONE"):
        raise entry.error("*NONE leaves nothing to collect, as pex sees no system tasks. Name jobs, or use *ALL.")
    if thread and not thread.is_word("*ALL"):
        statement.note(thread, "all threads are taken, as IBM i's thread identifiers name none here. See TASK.")
    if subsystem and not subsystem.is_word("*ALL"):
        statement.note(subsystem, "the subsystem is left out, as Linux has none.")
    if name.is_word("*"):
        statement.note(name, f"* is the process that runs pex, {statement.own_job}, with the processes that it starts.")
        return statement.own_job
    return name.value.text


def program(statement: Statement, entry: Parameter, *, has_panes: bool) -> object:
    if entry.is_word("*ALL", "*NONE"):
        return entry.value.text
    *parts, pane = entry.elements(*_CODE, "type", "pane")
    table = _code(statement, entry, parts)
    if pane and has_panes:
        table["pane"] = pane.value.text
    elif pane:
        statement.note(pane, "the pane size is left out, as only a *PGM profile has panes.")
    return table


def trigger(statement: Statement, parameter: Parameter) -> object:
    if parameter.is_word("*NONE"):
        return "*NONE"
    *parts, option = parameter.elements(*_CODE, "type", "option")
    if option and (word := option.word(_TRIGGER_OPTIONS)) != "*ENTRYEXIT":
        statement.note(option, f"{word} acts as *ENTRYEXIT: pex collects only until the procedure returns.")
    return _code(statement, parameter, parts)


def event(statement: Statement, entry: Parameter) -> str:
    name, counter, format_ = entry.elements("event", "counter", "format")
    if name is None:
        raise entry.error("this entry names no event.")
    if counter and counter.word(("*NONE", "*1", "*2", "*3", "*4", "*5", "*6", "*7", "*8")) != "*NONE":
        statement.note(counter, "the counter is left out, as pex has no event counters.")
    if format_:
        format_.word(("*FORMAT1", "*FORMAT2", "*FORMAT3", "*FORMAT4"))
        statement.note(format_, "the format is left out, as each event has only one here.")
    return _EVENTS.get(entry.keyword, {}).get(name.value.text, name.value.text)


def _code(statement: Statement, entry: Parameter, parts: list[Parameter | None]) -> dict[str, object]:
    name, module, procedure, type_ = parts
    if name is None:
        raise entry.error("this entry names no program. Give (LIBRARY/PROGRAM MODULE PROCEDURE).")
    table: dict[str, object] = {"program": name.value.text}
    if not name.value.quoted:
        table["program"] = re.sub(r"^\*(LIBL|CURLIB)/", "", name.value.text)
    if module:
        table["module"] = module.value.text
    if procedure and procedure.is_word("*PEP"):
        statement.note(procedure, "*PEP is taken as *ALL, as a Linux program has no entry procedure of that kind.")
    elif procedure:
        table["procedure"] = procedure.value.text
    if type_:
        type_.word(("*PGM", "*SRVPGM"))
        statement.note(type_, "the type is left out, as executables and shared objects are matched alike.")
    return table
