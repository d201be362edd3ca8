"""The heap's totals of ended jobs, merged into one file so that their ledgers can be given back."""

import json
from dataclasses import astuple
from typing import Any

import numpy as np

from pex.collectors.heap.books import Books
from pex.collectors.heap.totals import Frame, ImageName, LedgerSummary, Totals
from pex.files import atomic_write
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol, SymbolKind
from pex.session.session import Session

_FILE = "retired-heap.npz"
_STACK_COLUMNS, _GROWTH_COLUMNS = ("location", "thread", "parent"), ("tick", "stack", "change")


def save_retired(session: Session, by_site: dict[int, Totals]) -> None:
    arrays: dict[str, Any] = {}
    lists = {}
    for uid, totals in by_site.items():
        frames = [(astuple(code) if isinstance(code, Symbol) else code, position) for code, position in totals.frames]
        lists[uid] = totals.peak, totals.spacing, totals.ledgers, totals.threads, frames, list(totals.stacks.metrics)
        columns = {name: getattr(totals.stacks, name) for name in _STACK_COLUMNS} | totals.stacks.metrics
        columns |= {name: getattr(totals, name) for name in _GROWTH_COLUMNS}
        arrays |= {f"{uid} {name}": column for name, column in columns.items()}
    arrays["lists"] = np.frombuffer(json.dumps(lists).encode(), np.uint8)
    with atomic_write(session.directory / _FILE, replace=True, mode=0o600, durable=False) as stream:
        np.savez(stream, **arrays)


def load_retired(session: Session) -> dict[int, Totals]:
    if not (path := session.directory / _FILE).exists():
        return {}
    with np.load(path) as arrays:
        lists = json.loads(arrays["lists"].tobytes())
        return {
            int(uid): Totals(
                peak,
                [
                    LedgerSummary(name, tuple(job), *rest)._replace(books=Books(*rest[-1]))
                    for name, job, *rest in ledgers
                ],
                [(tuple(job), tid) for job, tid in threads],
                [Frame(_code(*code), position) for code, position in frames],
                StackTable(
                    metrics={name: arrays[f"{uid} {name}"] for name in metrics},
                    **{name: arrays[f"{uid} {name}"] for name in _STACK_COLUMNS},
                ),
                spacing,
                *(arrays[f"{uid} {name}"] for name in _GROWTH_COLUMNS),
            )
            for uid, (peak, spacing, ledgers, threads, frames, metrics) in lists.items()
        }


def _code(first: Any, *rest: Any) -> Symbol | ImageName:
    return ImageName(first, *rest) if isinstance(first, str) else Symbol(SymbolKind(first), *rest)
