"""Harnesses for atheris. They are the seeded tests' own checks, with inputs that coverage guides."""

import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from random import Random

import atheris

with atheris.instrument_imports(include=["pex"]):
    from pex.collectors.events import build as _events  # noqa: F401
    from pex.collectors.samples import build as _samples  # noqa: F401
    from pex.collectors.syscalls import build as _calls  # noqa: F401
    from pex.definition.cl.writer import to_cl
    from pex.definition.lookup import find_definition
    from pex.library import Library
    from pex.model.errors import PexError
    from pex.runtimes.native import (
        thread_requests,  # noqa: F401
    )
    from tests.agent.sql.texts import Normalizer
    from tests.analysis.profiles import profiled
    from tests.analysis.traces import event, traced
    from tests.arch.noise import try_code
    from tests.command import Pex
    from tests.damage import DUMPS, try_collection, try_dump
    from tests.definition.cl.reading import program
    from tests.records.examples import File, small
    from tests.session.messes import mess
    from tests.session.scribbling import AREAS, SCRIBBLE, Scribbler
    from trials.asking import REQUEST, Asker

Harness = tuple[Callable[[bytes], object], list[bytes]]
"""What tries one input, and some inputs to begin with."""


def _records(folder: Path, ending: ExitStack) -> Harness:
    file = File(folder)

    def attempt(data: bytes) -> None:
        with suppress(PexError):
            file.read(data)
        records = []
        while (length := int.from_bytes(data[:2])) >= 4:
            records.append(data[:length])
            data = data[length:]
        try_collection(records, file)

    trace = traced(event("call", "main"), event("open", "main", "/tmp/a", took=1), event("return", "main", took=2))
    return attempt, [file.bytes_of(each) for each in (small(), profiled(), trace)]


def _dumps(folder: Path, ending: ExitStack) -> Harness:
    return partial(try_dump, file=File(folder)), DUMPS


def _cl(folder: Path, ending: ExitStack) -> Harness:
    def attempt(data: bytes) -> None:
        with suppress(PexError):
            program(data.decode(errors="surrogateescape")).run(id, id)

    names = ("CALLTREE", "PGMPROF", "DISKTRACE")
    return attempt, [to_cl(find_definition(name, Library(folder))).encode() for name in names]


def _code(folder: Path, ending: ExitStack) -> Harness:
    return try_code, [Random(size).randbytes(size) for size in range(64)]


def _sql(folder: Path, ending: ExitStack) -> Harness:
    seeds = [
        b"SELECT \"a\", 'b''\\', $c$d$c$ FROM e /* f */ WHERE g IN (1, -2)",
        b"INSERT INTO a VALUES (%s), (:b) -- c",
    ]
    return Normalizer(folder).try_bytes, seeds


def _data_areas(area: str, folder: Path, ending: ExitStack) -> Harness:
    scribbler = Scribbler(ending.enter_context(mess(Pex(folder), AREAS[area][0])), area, folder)
    if not scribbler.stretches:
        sys.exit(f"fuzz: The kernel gave no {area}. `pex doctor` says why.")
    return scribbler.try_scribbles, [Random(count).randbytes(SCRIBBLE.size * count) for count in range(1, 33)]


def _requests(folder: Path, ending: ExitStack) -> Harness:
    asker = Asker(ending.enter_context(mess(Pex(folder), "flat")), folder)
    return asker.try_requests, [Random(number).randbytes(REQUEST.size * 2) for number in range(32)]


TARGETS = {"records": _records, "dumps": _dumps, "cl": _cl, "code": _code, "sql": _sql, "requests": _requests}
TARGETS |= {area: partial(_data_areas, area) for area in AREAS}


def _fuzz(attempt: Callable[[bytes], object], options: list[str]) -> None:
    atheris.Setup(["fuzz", *options], lambda data: attempt(data))
    atheris.Fuzz()


def main(target: str = "", seconds: str = "60", *options: str) -> int | None:
    if target not in TARGETS:
        print(f"fuzz: Name one of: {', '.join(TARGETS)}.", file=sys.stderr)
        return 2
    corpus = Path("build/fuzz", target)
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as ending:
        attempt, seeds = TARGETS[target](Path(folder), ending)
        for number, seed in enumerate(seeds):
            (corpus / f"seed{number}").write_bytes(seed)
        limits = [f"-max_total_time={seconds}", "-timeout=30", "-rss_limit_mb=2048", f"-artifact_prefix={corpus}-"]
        # libFuzzer ends its process without cleaning up.
        fuzzer = multiprocessing.get_context("fork").Process(
            target=_fuzz, args=(attempt, [*limits, *options, str(corpus)])
        )
        fuzzer.start()
        fuzzer.join()
        return fuzzer.exitcode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
