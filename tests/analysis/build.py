"""Hand-built collections. Times are given in milliseconds."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.collection import Collection, Machine
from pex.model.columns import NONE
from pex.model.job import Job, Method, Thread
from pex.model.metrics import PROCEDURE_METRICS
from pex.model.native import NativeObject, SkippedFunction
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol, SymbolKind

MS = 1_000_000
METRICS = [metric.name for metric in PROCEDURE_METRICS]


def symbol(name):
    """`module:procedure`, or a procedure of the module `app`."""
    if isinstance(name, Symbol):
        return name
    module, _, procedure = name.rpartition(":")
    module = module or "app"
    file = f"/src/{module.replace('.', '/')}.py"
    return Symbol(SymbolKind.PYTHON, module.partition(".")[0], module, procedure, file, 1)


def builtin(name):
    return Symbol(SymbolKind.BUILTIN, "builtins", "builtins", name)


def native(name, program="pay", file=None, line=None):
    return Symbol(SymbolKind.NATIVE, program, file.rpartition("/")[2] if file else program, name, file, line)


def coverage(*skipped, patchable=97):
    """The fields of a collection in whose program `pay` these functions could not be patched."""
    return {
        "objects": [NativeObject("pay", "/opt/pay", "ab12", patchable), NativeObject("libt.so", "/opt/libt.so", "", 1)],
        "skipped": [
            SkippedFunction(0, name, 0x1000 + 16 * n, "it is shorter than a jump") for n, name in enumerate(skipped)
        ],
    }


def figures(cpu=0, wait=0, **counts):
    cpu, wait = round(cpu * MS), round(wait * MS)
    return dict.fromkeys(METRICS, 0) | {"cpu": cpu, "wait": wait, "elapsed": cpu + wait} | counts


@dataclass
class Call:
    symbol: Symbol
    children: tuple = ()
    calls: int = 1
    unfinished: int = 0
    inline: dict = field(default_factory=figures)
    cumulative: dict | None = None


def call(name, *children, calls=1, unfinished=0, cum=None, **inline):
    """`cum` is for a row of the flat table."""
    return Call(symbol(name), children, calls, unfinished, figures(**inline), cum and figures(**cum))


def chain(names, last, **each):
    for name in reversed(names):
        last = call(name, last, **each)
    return last


def job(pid=100, name="app.py", method=Method.HOOKS, usage=None, **more):
    fields = {"user": "ann", "command": f"python {name}", "joined_ns": 0, "ended": True, "exit_status": 0} | more
    return Job(pid=pid, name=name, method=method, usage=usage or {}, **fields)


def collection(*roots, paths=None, flat=None, jobs=None, threads=None, **more):
    """`roots` are thread 0's calls. `paths` and `flat` give lists of calls by thread, for the tree and the table."""
    paths = paths or ({0: roots} if roots else {})
    symbols = {}
    tree_rows = []
    pending = [(thread, NONE, root) for thread, calls in paths.items() for root in calls][::-1]
    while pending:
        thread, parent, node = pending.pop()
        pending += [(thread, len(tree_rows), child) for child in reversed(node.children)]
        tree_rows.append((thread, parent, node))
    table_rows = [(thread, NONE, node) for thread, calls in (flat or {}).items() for node in calls]

    def column(values):
        return np.array(list(values), np.int64)

    def stacks(rows):
        metrics = {
            "calls": column(node.calls for *_, node in rows),
            "calls_made": column(sum(child.calls for child in node.children) for *_, node in rows),
            "unfinished": column(node.unfinished for *_, node in rows),
            **{name: column(node.inline[name] for *_, node in rows) for name in METRICS},
        }
        location = column(symbols.setdefault(node.symbol, len(symbols)) for *_, node in rows)
        thread, parent = (column(row[at] for row in rows) for at in (0, 1))
        return StackTable(location, thread, parent, metrics if rows else {})

    cumulative = [node.cumulative or node.inline for *_, node in table_rows]
    tree, table = stacks(tree_rows), stacks(table_rows)
    table.cumulative = {name: column(row[name] for row in cumulative) for name in METRICS if cumulative}
    fields = {
        "name": "RUN",
        "type": "*STATS",
        "definition": "CALLTREE",
        "definition_text": "",
        "command": "python app.py",
        "machine": Machine("box", "6.1", "x86_64", "A processor", 2, 1 << 30),
        "pex_version": "0.1.0",
        "started": datetime(2025, 3, 4, 5, 6, 7, tzinfo=UTC),
        "elapsed_ns": 1000 * MS,
        "hierarchical": not flat or bool(paths),
        "overhead_removed_ns": 2 * MS if symbols else None,
    } | more
    return Collection(
        jobs=[job()] if jobs is None else jobs,
        threads=[Thread(0, 100, "MainThread")] if threads is None else threads,
        symbols=list(symbols),
        tree=tree,
        procedures=table,
        **fields,
    )


def big_collection(count, procedures=5000):
    """A bushy tree of `count` distinct paths, some dozens of levels deep."""
    random = np.random.default_rng(1)
    rows = np.arange(count)
    parent = (rows * random.uniform(0.5, 1, count)).astype(np.int64)
    parent[0] = NONE
    cpu = (random.pareto(1.2, count) * 1000).astype(np.int64)
    made = collection(call("main"))
    made.symbols = [symbol(f"pack.m{number % 200}:f{number}") for number in range(procedures)]
    made.symbols[-1] = symbol("importlib._bootstrap:_find_and_load")
    inline = {name: random.integers(0, 2, count) for name in METRICS}
    made.tree = StackTable(
        location=random.integers(0, procedures, count),
        thread=np.zeros(count, np.int64),
        parent=parent,
        metrics={
            "calls": np.ones(count, np.int64),
            "calls_made": np.bincount(parent[1:], minlength=count),
            "unfinished": np.zeros(count, np.int64),
            **(inline | {"cpu": cpu, "elapsed": cpu + inline["wait"]}),
        },
    )
    return made


def rows(made, **query):
    return list(build_report(made, Query(**query)).data)


def pick(table, *names):
    return [tuple(row[name] for name in names) for row in table]


def by(table, name="procedure"):
    keyed = {row[name]: row for row in table}
    assert len(keyed) == len(table)
    return keyed


def sampled_stacks(location, thread, parent, samples, waits):
    return StackTable(location, thread, parent, {"samples": samples, "wait_samples": waits})
