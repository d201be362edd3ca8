"""Counts the records of a dump by type and subtype."""

from typing import NamedTuple

from pex.model.errors import PexError
from pex.zos.dump import Dump, type_and_subtype
from pex.zos.transfer import TRANSFER_AGAIN

_MOST_KINDS = 50_000
_CONTENTS: dict[tuple[int, int] | int, str] = {
    0: "IPL",
    2: "dump header",
    3: "dump trailer",
    14: "input data set activity",
    15: "output data set activity",
    30: "job accounting",
    (30, 1): "job start",
    (30, 2): "interval",
    (30, 3): "last interval of a step",
    (30, 4): "step total",
    (30, 5): "job total",
    (30, 6): "system address space",
    42: "DFSMS statistics",
    **dict.fromkeys(range(70, 80), "RMF"),
    80: "RACF",
    100: "Db2 statistics",
    101: "Db2 accounting",
    102: "Db2 performance",
    110: "CICS",
    115: "MQ statistics",
    116: "MQ accounting",
    (116, 0): "MQ message manager accounting",
    (116, 1): "MQ thread and queue accounting",
    (116, 2): "MQ queue accounting, continued",
    (116, 10): "MQ channel accounting",
    119: "TCP/IP statistics",
}


class Count(NamedTuple):
    type: int
    subtype: int | None
    records: int
    size: int
    """The bytes of all these records, with one RDW for each, spanned or not."""

    @property
    def is_importable(self) -> bool:
        return self[:2] in {(30, 2), (30, 3), (30, 4), (116, 1), (116, 2)}

    @property
    def content(self) -> str | None:
        exact = None if self.subtype is None else _CONTENTS.get((self.type, self.subtype))
        return exact or _CONTENTS.get(self.type) or ("user record" if 128 <= self.type <= 255 else None)


def count_records(dump: Dump) -> list[Count]:
    tallies: dict[tuple[int, int | None], list[int]] = {}
    for record in dump:
        kind = type_and_subtype(record)
        if (tally := tallies.get(kind)) is None:
            if len(tallies) == _MOST_KINDS:
                raise PexError(
                    f"{dump.name} has over {_MOST_KINDS:,} kinds of record, so it is damaged. {TRANSFER_AGAIN}"
                )
            tally = tallies[kind] = [0, 0]
        tally[0] += 1
        tally[1] += len(record)
    counts = [Count(*kind, *tally) for kind, tally in tallies.items()]
    return sorted(counts, key=lambda count: (count.type, -1 if count.subtype is None else count.subtype))
