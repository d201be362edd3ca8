"""Hand-built profiles."""

import numpy as np

from pex.model.columns import NONE
from pex.model.job import Method, Thread
from pex.model.samples.code import Extent, Image, Location, SourceFile
from pex.model.samples.profile import Profile, SystemCalls
from pex.model.symbol import KERNEL, MISSES, UNSEEN
from tests.analysis.build import MS, collection, job, native, sampled_stacks, symbol

TAX = {10: "int rate(int n) {", 11: "\tint sum = 0;", 12: "\twhile (n--) sum += n;", 13: "\treturn sum;", 14: "}"}
MAIN = {1: "int main() {", 2: "  rate(9);", 3: "  qsort(a, n, 4, order);", 4: "  sleep(1);", 5: "}"}
NO_DEBUG = "libc.so.6 has no debug data. Install it."

_RATE, _MAIN = native("rate", file="/src/tax.c", line=10), native("main", file="/src/main.c", line=1)
_LOCATIONS = {
    "main:2": (_MAIN, {"source": 1, "line": 2, "image": 0, "address": 0x1004}),
    "main:3": (_MAIN, {"source": 1, "line": 3, "image": 0, "address": 0x1014}),
    "main:4": (_MAIN, {"source": 1, "line": 4, "image": 0, "address": 0x1024}),
    "rate:12": (_RATE, {"source": 0, "line": 12, "image": 0, "address": 0x2010, "size": 2, "instruction": "add"}),
    "rate:12b": (_RATE, {"source": 0, "line": 12, "image": 0, "address": 0x2012, "size": 3, "instruction": "dec"}),
    "rate:13": (_RATE, {"source": 0, "line": 13, "image": 0, "address": 0x2020, "instruction": "ret"}),
    "qsort": (native("qsort", "libc.so.6"), {"image": 1, "address": 0x2010, "is_system": True}),
    "memcpy": (native("memcpy", "libc.so.6"), {"image": 1, "address": 0x5000, "is_system": True}),
    "sleep": (native("sleep", "libc.so.6"), {"image": 1, "address": 0x6000, "is_system": True}),
    "kernel": (KERNEL, {}),
    "miss": (MISSES, {}),
    "unseen": (UNSEEN, {}),
}

PAY = {
    "main:2 rate:12": 400,
    "main:2 rate:12b": 100,
    "main:2 rate:13": 50,
    "main:3 qsort": 100,
    "main:3 qsort memcpy": 150,
    "main:3 qsort rate:12": 50,
    "main:4 sleep": (0, 700),
    "main:4 sleep kernel": 50,
    "main:4 miss": (100, 20),
}
"""1,000 samples on a processor, and 720 of waiting."""


def profiled(samples=None, *, svc=None, exact=True, whole_stacks=True, readings=None, locations=None, **more):
    """A stack names its locations, outermost first, after `N|` if it is not thread 0's. Its value is a count of
    samples, or a pair with that of waits. A name that is not a known location is a Python `module:procedure@line`."""
    samples, known = PAY if samples is None else samples, _LOCATIONS | (locations or {})
    symbols, numbers, made, rows = {_RATE: 0, _MAIN: 1}, {}, [], {}

    def location(name):
        if name not in numbers:
            code, _, line = name.partition("@")
            named, details = known.get(name) or (symbol(code), {"line": int(line or 1)})
            numbers[name] = len(made)
            made.append(Location(symbols.setdefault(named, len(symbols)), **details))
        return numbers[name]

    def row(stack):
        thread, _, names = stack.rpartition("|")
        found = NONE
        for name in names.split():
            found = rows.setdefault((location(name), int(thread or 0), found), len(rows))
        return found

    counted = {row(stack): value if isinstance(value, tuple) else (value, 0) for stack, value in samples.items()}
    names = list(dict.fromkeys(name for _, name in svc or {}))
    calls = [(names.index(name), row(stack), count) for (stack, name), count in (svc or {}).items()]
    stacks = sampled_stacks(*_columns([(*key, *counted.get(number, (0, 0))) for key, number in rows.items()], 5))
    total = int(stacks["samples"].sum())
    profile = Profile(
        interval_ns=MS,
        whole_stacks=whole_stacks,
        method="a timer",
        readings=total if readings is None else readings,
        images=[
            Image("pay", "/opt/pay", False, address_from=0x1000, address_to=0x3FFF),
            Image("libc.so.6", "/lib/libc.so.6", True, address_from=0x2000, address_to=0x8FFF, why_no_source=NO_DEBUG),
        ],
        sources=[SourceFile("/src/tax.c", lines=dict(TAX)), SourceFile("/src/main.c", lines=dict(MAIN))],
        locations=made,
        extents=[
            Extent("pay", "tax.c", 0, 0x2000, 0x202F, 0, 10, 14),
            Extent("pay", "main.c", 1, 0x1000, 0x10FF, 1, 1, 5),
            Extent("pay", "tax.c", None, 0x2000, 0x2FFF),
            Extent("pay", "main.c", None, 0x1000, 0x1FFF),
            Extent("pay", "idle.c", None, 0x3000, 0x3FFF),
        ],
        stacks=stacks,
        system_calls=SystemCalls("a filter" if svc else "", exact, names, *_columns(calls, 3)),
    )
    fields = {"jobs": [sampled_job(cpu=total * MS)], "type": "*PROFILE", "definition": "PROF", "command": "./pay"}
    result = collection(profile=profile, **fields | more)
    result.symbols = list(symbols)
    return result


def sampled_job(pid=100, name="pay", **usage):
    return job(pid, name, Method.SAMPLES, usage, command=f"./{name}")


def _columns(rows, count):
    return np.array(rows, np.int64).reshape(-1, count).T


def two_jobs(**more):
    threads = [Thread(0, 100, "main"), Thread(0, 101, "worker"), Thread(1, 200, "main")]
    samples = {"f": 100, "1|f": (200, 5), "1|f miss": 50, "2|f": 400}
    return profiled(samples, jobs=[sampled_job(), sampled_job(200, "other")], threads=threads, **more)
