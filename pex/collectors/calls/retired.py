"""The statistics of ended jobs, merged into one file so that their data areas can be given back.

Without retiring, a job that keeps starting short ones would fill `maxstg` with copies of the same paths.
"""

import json
from dataclasses import fields, replace
from typing import Any

import numpy as np

from pex.collectors.counts import CountedArea, CountedThread, Counts
from pex.files import atomic_write
from pex.model.latencies import Latencies
from pex.model.sql import Executions
from pex.model.symbol import Symbol, SymbolKind
from pex.session.session import Session

_TABLES = ("tree", "procedures", "slowest")


def save_retired(session: Session, counts: Counts) -> None:
    lists = {
        name: [list(vars(entry).values()) for entry in getattr(counts, name)]
        for name in ("areas", "threads", "symbols", "sql")
    }
    arrays: dict[str, Any] = {"lists": np.frombuffer(json.dumps(lists).encode(), np.uint8)}
    for table in _TABLES:
        for member in fields(getattr(counts, table)):
            value = getattr(getattr(counts, table), member.name)
            value = vars(value) if isinstance(value, Latencies) else value
            columns = value if isinstance(value, dict) else {"": value}
            arrays |= {f"{table} {member.name} {metric}": column for metric, column in columns.items()}
    with atomic_write(session.directory / "retired.npz", replace=True, mode=0o600, durable=False) as stream:
        np.savez(stream, **arrays)


def load_retired(session: Session) -> Counts:
    path = session.directory / "retired.npz"
    if not path.exists():
        return Counts()
    with np.load(path) as arrays:
        lists = json.loads(arrays["lists"].tobytes())
        counts = Counts(
            [CountedArea(name, tuple(job), *rest) for name, job, *rest in lists["areas"]],
            [CountedThread(tuple(job), *rest) for job, *rest in lists["threads"]],
            [Symbol(SymbolKind(kind), *rest) for kind, *rest in lists["symbols"]],
            sql=[Executions(*row) for row in lists["sql"]],
        )
        for key in set(arrays) - {"lists"}:
            table, member, metric = key.split(" ")
            if member == "latencies":
                stacks = getattr(counts, table)
                stacks.latencies = replace(stacks.latencies, **{metric: arrays[key]})
            elif metric:
                getattr(getattr(counts, table), member)[metric] = arrays[key]
            else:
                setattr(getattr(counts, table), member, arrays[key])
    return counts
