"""STRPEX, ENDPEX and DLTPEXDTA: their parameters become actions on sessions and collections."""

from dataclasses import replace
from pathlib import Path

from pex.definition.cl.actions import Control, Member, Remove, Start, Stop
from pex.definition.cl.statement import Parameter, Signature, Statement
from pex.definition.spelling import shortened

START = Signature(("SSNID", "OPTION"), ("DFN", "FTR"))
END = Signature(
    ("SSNID",),
    ("OPTION", "DTAOPT", "DTALIB", "DTAMBR", "MGTCOL", "RPLDTA"),
    {"NBRTHD": "one thread saves a collection", "TEXT": "a collection has no description of its own"},
)
DELETE = Signature(("DTAMBR", "DTALIB"))

_SAVE_KEYWORDS = ("DTALIB", "DTAMBR", "MGTCOL", "RPLDTA")


def start(statement: Statement) -> Start | Control:
    session = statement.required("SSNID").name()
    option = statement.word("OPTION", "*NEW", "*INZONLY", "*RESUME")
    if option == "*RESUME":
        statement.forbid("with OPTION(*RESUME), as the session has its own", "DFN", "FTR")
        return Control(session, "resume")
    filter_ = statement.get("FTR", "*NONE")
    return Start(session, statement.required("DFN").name(), filter_.name() if filter_ else None, option == "*INZONLY")


def end(statement: Statement) -> Stop | Control:
    session = statement.required("SSNID").name()
    option = statement.word("OPTION", "*END", "*SUSPEND", "*STOP")
    if option != "*END":
        statement.forbid(f"with OPTION({option}), which saves nothing yet", "DTAOPT", *_SAVE_KEYWORDS)
        if option == "*STOP":
            statement.note(statement.required("OPTION"), "*STOP acts as *SUSPEND. OPTION(*END) then saves the data.")
        return Control(session, "suspend")
    destination = statement.word("DTAOPT", "*LIB", "*MGTCOL", "*DLT")
    if destination == "*DLT":
        statement.forbid("with DTAOPT(*DLT), which saves nothing", *_SAVE_KEYWORDS)
        return Control(session, "discard")
    if destination == "*MGTCOL":
        statement.forbid("with DTAOPT(*MGTCOL), where MGTCOL names the collection", "DTAMBR")
        statement.note(statement.required("DTAOPT"), "*MGTCOL acts as *LIB, as every collection is one file.")
        named = statement.get("MGTCOL", "*SSNID")
        named = named and unqualified(statement, named)
    else:
        statement.forbid("without DTAOPT(*MGTCOL)", "MGTCOL")
        named = statement.get("DTAMBR", "*SSNID")
    name = named.name() if named and not named.is_word("*SSNID") else session
    return Stop(session, member(statement, name, "DTALIB"), statement.word("RPLDTA", "*NO", "*YES") == "*YES")


def delete(statement: Statement) -> Remove:
    return Remove("collection", member(statement, statement.required("DTAMBR").generic_name(), "DTALIB"))


def member(statement: Statement, name: str, keyword: str) -> Member:
    """`keyword` names the parameter that gives the member's library, which is a directory if it has a /."""
    library = statement.get(keyword, "QPEXDATA", "*LIBL", "*CURLIB")
    if library and "/" in library.value.text:
        return Member(name, path(library))
    if library:
        statement.note(library, f"{library.name()} is taken as pex's one library. A directory is written as './name'.")
    return Member(name)


def path(parameter: Parameter) -> Path:
    text = parameter.value.text
    if not parameter.value.quoted or not text.isprintable() or not text:
        raise parameter.error("write a path in apostrophes, which keep its case, and in printable characters.")
    return Path(text)


def unqualified(statement: Statement, parameter: Parameter) -> Parameter:
    """The parameter with the library of LIBRARY/NAME taken off."""
    library, _, name = parameter.value.text.rpartition("/")
    if library not in ("", "QPEXDATA", "*LIBL", "*CURLIB"):
        statement.note(parameter, f"the library {shortened(library)} is left out, as Linux has none.")
    return replace(parameter, items=[replace(parameter.value, text=name)])
