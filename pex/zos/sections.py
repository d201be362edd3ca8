"""The fields that are read from z/OS's records. IBM's name for each is its meaning."""

from typing import Any, NamedTuple

from pex.records.schema.header import STANDARD_HEADER, TRIPLET
from pex.records.schema.kinds import Ebcdic, Kind, Number
from pex.records.schema.layout import Field, Layout

Entry = dict[str, Any]

_HEADER = Layout("header", *STANDARD_HEADER)
_NAME, _HALF, _WORD, _DOUBLE = Ebcdic(8), Number(2), Number(4), Number(8)


class Section(NamedTuple):
    triplet: int
    """The offset of the section's triplet in the record."""
    layout: Layout

    def entries(self, record: bytes) -> list[Entry]:
        return self.layout.stored(record, *triplet_at(record, self.triplet))

    def first(self, record: bytes) -> Entry:
        """The section's first entry, which is empty if the record lacks the section."""
        offset, length, count = triplet_at(record, self.triplet)
        return self.layout.stored(record, offset, length, 1)[0] if count else {}


def header_of(record: bytes) -> Entry:
    return _HEADER.stored(record, 0, _HEADER.size, 1)[0]


def triplet_at(record: bytes, position: int) -> tuple[int, int, int]:
    found: tuple[int, int, int] = TRIPLET.entries(record, position, TRIPLET.size, 1).item()
    return found


def _section(triplet: int, name: str, *fields: tuple[int, str, Kind, str], needs: int = 1) -> Section:
    """Older releases write shorter entries, so only the first `needs` fields have to be there."""
    declared = (
        Field(field, kind, meaning, optional=index >= needs, offset=offset)
        for index, (offset, field, kind, meaning) in enumerate(fields)
    )
    return Section(triplet, Layout(name, *declared))


IDENTIFICATION = _section(
    32,
    "identification",
    (0, "job", _NAME, "SMF30JBN"),
    (8, "program", _NAME, "SMF30PGM"),
    (16, "step", _NAME, "SMF30STM"),
    (32, "job_id", _NAME, "SMF30JNM"),
    (40, "step_number", _HALF, "SMF30STN"),
    (56, "start_time", _WORD, "SMF30SIT"),
    (60, "start_date", _WORD, "SMF30STD"),
    (64, "reader_time", _WORD, "SMF30RST"),
    (68, "reader_date", _WORD, "SMF30RSD"),
    (108, "user", _NAME, "SMF30RUD"),
    (132, "calling_step", _NAME, "SMF30PSN"),
    (164, "substep", _WORD, "SMF30SSN"),
    needs=5,
)
INPUT_OUTPUT = _section(40, "I/O", (4, "blocks", _WORD, "SMF30TEP"), (64, "all_blocks", _DOUBLE, "SMF30TEX"))
COMPLETION = _section(48, "completion", (0, "code", _HALF, "SMF30SCC"), (2, "indicators", _HALF, "SMF30STI"), needs=2)
PROCESSOR = _section(
    56,
    "processor",
    (4, "task", _WORD, "SMF30CPT"),
    (8, "srb", _WORD, "SMF30CPS"),
    (12, "initiator_task", _WORD, "SMF30ICU"),
    (16, "initiator_srb", _WORD, "SMF30ISB"),
    (36, "interval_time", _WORD, "SMF30IST"),
    (40, "interval_date", _WORD, "SMF30IDT"),
    (44, "interrupts", _WORD, "SMF30IIP"),
    (48, "region_control", _WORD, "SMF30RCT"),
    (52, "hiperspace", _WORD, "SMF30HPT"),
    (116, "ziip", _WORD, "SMF30_TIME_ON_zIIP"),
)
CPU_PARTS = ("task", "srb", "initiator_task", "initiator_srb", "interrupts", "region_control", "hiperspace")
STORAGE = _section(72, "storage", (8, "page_ins", _WORD, "SMF30PGI"), (12, "page_outs", _WORD, "SMF30PGO"))

MQ_COMMON_HEADER = 28
"""The first triplet of a type 116 record."""
THREAD_ID = _section(
    36,
    "thread id",
    (4, "eye_catcher", Ebcdic(4), "WTIDEYEC"),
    (12, "connection", _NAME, "WTIDCCN"),
    (102, "channel", Ebcdic(20), "WTIDCHL"),
    needs=2,
)
MQ_CALLS = {"MQOPEN": 160, "MQCLOSE": 184, "MQGET": 208, "MQPUT": 300, "MQPUT1": 360, "MQINQ": 420, "MQSET": 444}
QUEUES = _section(
    52,
    "queue",
    (4, "eye_catcher", Ebcdic(4), "WQEYE"),
    (32, "queue", Ebcdic(48), "OBJNAME"),
    *(
        (start + offset, f"{call} {figure}", kind, call.removeprefix("MQ") + suffix)
        for call, start in MQ_CALLS.items()
        for offset, figure, kind, suffix in (
            (0, "elapsed", _DOUBLE, "ET"),
            (8, "cpu", _DOUBLE, "CT"),
            (16, "calls", _WORD, "N"),
        )
    ),
    needs=2,
)
MORE_QUEUES = QUEUES._replace(triplet=44)
"""The queue section of subtype 2, which has the queues that a thread's subtype 1 record had no room for."""
