"""The type of each column of any table, and the groups of columns that several tables have."""

from enum import Enum

from pex.model.metrics import JOB_METRICS, PROCEDURE_METRICS, SAMPLE_METRICS


class Type(Enum):
    """The values are SQL's names."""

    TEXT = "TEXT"
    INTEGER = "INTEGER"
    REAL = "REAL"
    BOOLEAN = "BOOLEAN"
    TIMESTAMP = "TIMESTAMP"


def names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ORIGIN = names("host collection started")
JOB = names("pid job")
THREAD = names("pid tid job thread")
CODE = names("program module procedure file line kind")
TREE = names("id parent_id depth")
CALLS = (
    *names("calls calls_made"),
    *(prefix + metric.column for prefix in ("inline_", "cum_") for metric in PROCEDURE_METRICS),
    *names("unfinished inline_margin_us inline_estimated cum_margin_us cum_estimated p50_us p99_us max_us"),
)
SAMPLES = (*(prefix + metric.column for prefix in ("", "cum_") for metric in SAMPLE_METRICS), "percent", "margin")
USAGE = tuple(metric.column for metric in JOB_METRICS)

_NOT_INTEGERS = {
    Type.TEXT: names(
        "host collection job thread user method runtime command program module procedure file kind "
        "caller caller_program caller_module caller_file caller_kind level paragraph source instruction svc "
        "event object lock holder error reason path build_id type definition kernel processor warning job_id abend "
        "statement request"
    ),
    Type.REAL: names("percent margin"),
    Type.BOOLEAN: names("ended inlined exact complete idle is_last inline_estimated cum_estimated"),
    Type.TIMESTAMP: names("started"),
}
_TYPES = {name: kind for kind, members in _NOT_INTEGERS.items() for name in members}


def type_of(column: str) -> Type:
    """A name has one type in all tables, so that files of different tables can be read as one."""
    return Type.REAL if column.endswith("_us") else _TYPES.get(column, Type.INTEGER)
