"""From data areas' records of SQL statements to their executions."""

from pex.abi.area import ChunkKind
from pex.collectors.calls.area import Areas, DamagedArea
from pex.model.columns import NONE, Mask
from pex.model.sql import OTHER_STATEMENTS, Executions
from pex.model.symbol import Symbol, SymbolKind
from pex.process.untrusted import LARGEST_FIGURE

_FIGURES = ["calls", "unfinished", "elapsed", "longest", "most_in_request"]


def decode_executions(areas: Areas, has_root: Mask, symbols: list[Symbol], ticks_per_ns: float) -> list[Executions]:
    """Their threads are rows of `areas.records`. Their requests and callers are added to `symbols`."""
    records = areas.statements[(areas.statements["calls"] != 0) | (areas.statements["elapsed"] != 0)]
    threads = areas.rows(ChunkKind.THREADS, records["key"]["thread"]).tolist()
    found, numbers = [], {0: NONE}
    for key, thread, figures in zip(records["key"].tolist(), threads, records[_FIGURES].tolist(), strict=True):
        if max(map(abs, figures)) > LARGEST_FIGURE:
            raise DamagedArea
        calls, unfinished, elapsed, longest, most_in_request = (max(figure, 0) for figure in figures)
        statement, caller, request = areas.names.symbol(key[0]), key[1], key[2]
        for procedure in {caller, request} - numbers.keys():
            numbers[procedure] = len(symbols)
            symbols.append(areas.names.symbol(procedure))
        found.append(
            Executions(
                statement.procedure if statement.kind is SymbolKind.STATEMENT else OTHER_STATEMENTS,
                numbers[request],
                numbers[caller],
                thread if thread != NONE and has_root[thread] else NONE,
                calls,
                min(unfinished, calls),
                round(elapsed / ticks_per_ns),
                round(longest / ticks_per_ns),
                most_in_request,
            )
        )
    return found
