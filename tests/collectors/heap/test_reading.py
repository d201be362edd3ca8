"""From real jobs' ledgers to a collection: execs, retired jobs, snapshots, growth, and the text of the code."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pex.library import Library
from pex.records.reader import read_collection
from pex.runner.collection.build import retire_ended_jobs
from pex.session.monitor import ProcessMonitor
from pex.session.session import Session
from tests.command import PEX
from tests.runtimes.native.toolchain import need

SOURCE = Path(__file__).with_name("programs") / "stages.c"


@pytest.fixture(scope="module")
def stages(built):
    return built(SOURCE, "gcc -O0 -g")


def heap_rows(pex, collection, *options):
    return {row["procedure"]: row for row in pex.report(collection, "--type", "heap", *options)["rows"]}


def test_what_a_program_held_at_its_exec_is_neither_freed_nor_leaked(pex, stages):
    rows = heap_rows(pex, pex.collect(stages, "exec", definition="MEMORY").collection)
    names = ("bytes", "frees", "peak_bytes", "unfreed_bytes")
    assert [rows["before_exec"][name] for name in names] == [3_000_000, 0, 3_000_000, 0]
    assert [rows["leak"][name] for name in names] == [500, 0, 0, 500]


@pytest.mark.parametrize(("spike", "peaks"), [(1000, (4_000_000, 0)), (9_000_000, (0, 9_000_000))])
def test_a_retired_job_keeps_its_figures_and_its_part_of_the_peak_while_that_stands(pex, stages, spike, peaks):
    command = [PEX, "run", "MEMORY", "--name", "POOL", "--quiet", "--", stages, "children", str(spike)]
    with subprocess.Popen(command, cwd=pex.cwd, env=pex.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        assert runner.stdout.readline()
        session = Session(Library.locate(pex.library), "POOL")
        with session.locked():
            retire_ended_jobs(session, ProcessMonitor(session).load())
        assert len(session.own_site.area_names(".heap")) <= 1
        assert session.own_site.control().storage_released >= 2 * 201 * 4096
    assert runner.returncode == 0
    rows = heap_rows(pex, "POOL")
    assert (rows["leak"]["allocations"], rows["leak"]["unfreed_bytes"]) == (200, 20_000)
    assert rows["early"]["unfreed_bytes"] == 4_000_000
    assert (rows["early"]["peak_bytes"], rows["spike"]["peak_bytes"]) == peaks


@pytest.mark.slow
def test_a_run_ten_times_as_long_has_as_many_growth_points_and_as_large_a_heap(pex, stages):
    heaps = [
        read_collection(pex.collect(stages, "steady", steps, definition="MEMORY").collection).heap
        for steps in (700, 7000)
    ]
    for heap, steps in zip(heaps, (700, 7000), strict=True):
        [live] = heap.growth.live_bytes(np.where(heap.stacks["allocations"] == steps, 0, -1), 1)
        assert len(live) in (31, 32)
        assert (np.diff(live) >= 0).all() and not (live % 1000).any()
        assert 0 < live[-1] <= steps * 1000
    assert len(heaps[0].stacks) == len(heaps[1].stacks)


def test_two_snapshots_show_the_statement_that_grew_between_them(pex, puppet):
    (pex.cwd / "grows.py").write_text(
        "kept = [None] * 100\n"
        "def grow(start, stop):\n"
        "    for at in range(start, stop):\n"
        "        kept[at] = bytes(100_000)\n"
        "        bytes(900_000)\n"
    )
    puppet.start("SERVER", "MEMORY")
    puppet("__import__('sys').path.append('.')")
    for name, start, stop in (("before", 0, 10), ("after", 10, 40)):
        puppet(f"__import__('grows').grow({start}, {stop})")
        pex("snapshot", "SERVER", "--output", f"{name}.pex")
    found = json.loads(
        pex("compare", "before.pex", "after.pex", "--fail-over", 10, "--format", "json", status=1).stdout
    )
    first, size = found["rows"][0], sys.getsizeof(bytes(100_000))
    assert (found["metric"], first["source"], first["failed"]) == ("unfreed_bytes", "kept[at] = bytes(100_000)", True)
    assert (first["base"], first["new"]) == (10 * size, 40 * size)


def test_a_map_names_the_statements_of_a_stripped_program(pex, stages):
    subprocess.run([need("strip"), "-o", pex.cwd / "stages", stages], check=True)
    collection = pex.collect("./stages", "last", definition="MEMORY").collection
    assert "leak" not in heap_rows(pex, collection)
    pex("index", stages, "--output", "stages.map")
    row = heap_rows(pex, collection, "--map", "stages.map", "--by", "statement")["leak"]
    assert (row["source"], row["unfreed_bytes"]) == ("kept = malloc(size); /* The leak. */", 500)


@pytest.mark.parametrize(("source", "text"), [(True, "kept = malloc(size); /* The leak. */"), (False, None)])
def test_the_text_of_a_statement_is_kept_unless_the_definition_forbids_it(pex, stages, source, text):
    collection = pex.collect(stages, "last", definition=pex.define(heap=True, source=source)).collection
    row = heap_rows(pex, collection, "--by", "statement")["leak"]
    assert (row["line"], row["source"]) == (12, text)
    assert (b"The leak" in collection.read_bytes()) == source


def test_a_running_program_has_its_names_though_its_file_was_deleted(pex, stages):
    program = Path(shutil.copy(stages, pex.cwd / "stages"))
    command = [PEX, "run", "MEMORY", "--name", "POOL", "--quiet", "--", program, "children", "1"]
    with subprocess.Popen(command, cwd=pex.cwd, env=pex.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        assert runner.stdout.readline()
        program.unlink()
        pex("snapshot", "POOL", "--output", "now.pex")
    assert heap_rows(pex, "now.pex")["early"]["bytes"] == 4_000_000


@pytest.mark.parametrize("definition", ['type = "*PROFILE"\nheap = true', 'type = "*STATS"\nheap = true'])
def test_a_static_job_has_no_figures_for_its_heap(pex, built, definition):
    (pex.cwd / "heap.toml").write_text(definition)
    collection = pex.collect(built(SOURCE, "gcc -O0 -static"), "steady", 700, definition="./heap.toml").collection
    for options in ((), ("--type", "heap"), ("--type", "heap", "--tree"), ("--type", "growth")):
        assert " 0 B" not in pex("report", collection, *options).stdout
    assert "heap was not measured" in pex("report", collection, "--type", "heap").stdout
