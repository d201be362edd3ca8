"""PRTPEXRPT: its parameters become options of `pex report`."""

from collections.abc import Iterator
from pathlib import Path

from pex.definition.cl.actions import Print
from pex.definition.cl.sessions import member, path, unqualified
from pex.definition.cl.statement import Parameter, Signature, Statement

PRINT = Signature(
    ("MBR", "LIB", "TYPE"),
    ("OUTPUT", "OUTFILE", "OUTMBR", "STATSOPT", "PROFILEOPT", "TRACEOPT", "ORDER"),
    {"NBRTHD": "one thread makes a report"},
)

_TYPES = {"*STATS": "stats", "*PROFILE": "profile", "*TRACE": "trace", "*BASIC": "task"}
_OPTIONS = {"*STATS": "STATSOPT", "*PROFILE": "PROFILEOPT", "*TRACE": "TRACEOPT"}
_STATS_SORTS = {
    "*CPU": "inline_cpu_us",
    "*CUMLCPU": "cum_cpu_us",
    "*INVCNT": "calls",
    "*MICALLS": "calls_made",
    "*PGMNAME": "program",
}
_PROFILE_SORTS = {"*SAMPLECOUNT": "samples", "*ADDRESS": "address_from"}
_STATS_LEVELS = {"*BLANK": "procedure", "*PROCEDURE": "procedure", "*MODULE": "module", "*PROGRAM": "program"}
_PROFILE_LEVELS = {**_STATS_LEVELS, "*STATEMENT": "statement", "*NONE": "instruction"}
_ASCENDING = {"--type=trace", "--sort=program", "--sort=address_from"}


def print_report(statement: Statement) -> Print:
    collection = member(statement, statement.required("MBR").name(), "LIB")
    options = list(_selection(statement))
    order = "*ASCENDING" if _ASCENDING & set(options) else "*DESCENDING"
    if (asked := statement.get("ORDER")) and asked.word(("*DESCENDING", "*ASCENDING")) != order:
        statement.note(asked, f"the rows come in {order} order, as pex sorts each column in only one direction.")
    if statement.word("OUTPUT", "*PRINT", "*OUTFILE") == "*PRINT":
        statement.forbid("without OUTPUT(*OUTFILE)", "OUTFILE", "OUTMBR")
        return Print(collection, tuple(options))
    output = _output(statement, statement.required("OUTFILE"))
    options.append("--format=json" if output.suffix.lower() == ".json" else "--format=csv")
    return Print(collection, tuple(options), output, _replaces(statement))


def _selection(statement: Statement) -> Iterator[str]:
    """The options that choose the report. With no TYPE, the *OPT parameter decides, or else the collection's type."""
    given = statement.get("TYPE")
    implied = (type_ for type_, keyword in _OPTIONS.items() if statement.get(keyword))
    if (type_ := given.word(_TYPES) if given else next(implied, None)) is None:
        return
    statement.forbid(f"in a {type_} report", *(keyword for other, keyword in _OPTIONS.items() if other != type_))
    yield f"--type={_TYPES[type_]}"
    if (options := statement.get(_OPTIONS.get(type_, ""))) is None:
        return
    if type_ == "*TRACE":
        if options.word(("*TIMESTAMP", "*TASK")) == "*TASK":
            yield "--by=thread"
        return
    sorts, levels = (_STATS_SORTS, _STATS_LEVELS) if type_ == "*STATS" else (_PROFILE_SORTS, _PROFILE_LEVELS)
    sort, level, share = options.elements("sort", "summary", "least percentage")
    if sort:
        yield f"--sort={sort.choice(sorts)}"
    if level:
        yield f"--by={level.choice(levels)}"
    if share:
        yield f"--min-percent={share.number(100)}"


def _output(statement: Statement, file: Parameter) -> Path:
    return path(file) if file.value.quoted else Path(unqualified(statement, file).name() + ".csv")


def _replaces(statement: Statement) -> bool:
    if (parameter := statement.get("OUTMBR")) is None:
        return False
    name, option = parameter.elements("member", "option")
    if name and not name.is_word("*FIRST"):
        statement.note(name, "the member is left out, as a Linux file has none.")
    return option.choice({"*REPLACE": True}) if option else False
