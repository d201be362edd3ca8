"""Collections to write, and a way to compare them."""

import dataclasses
from datetime import datetime, timedelta, timezone

import numpy as np

from pex.model.collection import Collection, Machine
from pex.model.columns import NONE
from pex.model.job import Job, Method, Thread
from pex.model.metrics import BREAKDOWN_METRICS, PROCEDURE_METRICS
from pex.model.stacks import StackTable
from pex.model.symbol import FOLDED_PATHS, Symbol, SymbolKind
from pex.records.reader import read_collection
from pex.records.writer import write_collection

STARTED = datetime(2025, 3, 1, 14, 30, 15, 678_901, timezone(timedelta(hours=5, minutes=45)))


def column(*values):
    return np.array(values, np.int64)


def bare(**changes):
    machine = Machine("mvs-host", "6.8.0", "x86_64", "Some CPU", 2, 2**33)
    collection = Collection("NIGHTLY", "*STATS", "CALLTREE", 'dtaorg = "*HIER"\n', "./pay", machine, "0.1", STARTED, 7)
    return dataclasses.replace(collection, **changes)


def small():
    """A little of everything. tests/records/version_1_0.pex holds exactly this."""
    return bare(
        hierarchical=True,
        overhead_removed_ns=0,
        lost=3,
        warnings=["One job was killed."],
        jobs=[
            Job(40, "payroll.py", "ann", "./pay", Method.HOOKS, 0, None, "CPython", True, 0, None, {"cpu": 2**40}),
            Job(41, "зарплата", "ann", "sh\udcff", Method.OUTSIDE, 12, 0, "", True, 137, 9, {"faults": 0}),
        ],
        threads=[Thread(0, 40, "MainThread", {"elapsed": 999, "cpu": 1}), Thread(1, None, "")],
        symbols=[Symbol(SymbolKind.PYTHON, "pay", "pay.tax", "due", "/src/tax.py", 0), FOLDED_PATHS],
        tree=StackTable(
            location=column(0, 1, 0),
            thread=column(0, 0, NONE),
            parent=column(NONE, 0, NONE),
            metrics={
                "calls": column(1, 2**35, 0),
                "calls_made": column(2**35, 0, 0),
                "unfinished": column(1, 0, 0),
                "elapsed": column(5, 2**32, 1),
                "cpu": column(5, 2**32 - 1, 0),
                "wait": column(0, 1, 1),
            },
        ),
        procedures=StackTable(
            location=column(0),
            thread=column(0),
            parent=column(NONE),
            metrics={
                "calls": column(2**35),
                "calls_made": column(0),
                "unfinished": column(0),
                "elapsed": column(2**32),
                "cpu": column(2**32 - 1),
                "wait": column(1),
            },
            cumulative={"elapsed": column(2**32), "cpu": column(2**32 - 1), "wait": column(1)},
        ),
    )


def large(rows, *, chain=False, busy=0.02):
    """A random tree, or one as deep as it is long. A share `busy` of the rows has each of wait, I/O and faults."""
    random = np.random.default_rng(rows)
    above = np.arange(rows) - 1 if chain else (random.random(rows) * np.arange(rows)).astype(np.int64)
    above[0] = NONE
    inline = {m.name: random.integers(1, 10**7, rows) * (random.random(rows) < busy) for m in PROCEDURE_METRICS}
    inline |= {m.name: inline["wait"] * (m.name == "wait_sleep") for m in BREAKDOWN_METRICS}
    inline["cpu"] = random.integers(1, 10**7, rows)
    inline["elapsed"] = inline["cpu"] + inline["wait"]
    symbols = [Symbol(SymbolKind.NATIVE, "a.out", f"m{n % 7}.c", f"f{n}") for n in range(min(rows, 3000))]
    tree = StackTable(
        location=np.arange(rows) % len(symbols),
        thread=np.zeros(rows, np.int64),
        parent=above,
        metrics={
            "calls": random.integers(1, 1000, rows),
            "calls_made": random.integers(0, 1000, rows),
            "unfinished": np.zeros(rows, np.int64),
            **inline,
        },
    )
    return dataclasses.replace(small(), symbols=symbols, tree=tree, procedures=StackTable())


def plain(value):
    """Nested lists and dictionaries that are equal only if values, types and time zones are."""
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray):
        assert value.dtype == np.int64
        return value.tolist()
    return type(value), value.isoformat() if isinstance(value, datetime) else value


class File:
    """One path to write to and read from, again and again."""

    def __init__(self, folder):
        self.path = folder / "test.pex"

    def bytes_of(self, collection):
        write_collection(collection, self.path, replace=True)
        return self.path.read_bytes()

    def read(self, data):
        self.path.unlink(missing_ok=True)
        self.path.write_bytes(data)
        return read_collection(self.path)

    def round_trip(self, collection):
        write_collection(collection, self.path, replace=True)
        return read_collection(self.path)


def assert_start_of(part, whole):
    if isinstance(part, dict):
        for name in part:
            assert_start_of(part[name], whole[name])
    else:
        assert part == (whole[: len(part)] if isinstance(part, list) else whole), (part, whole)
