"""The exports that hold tables, read by SQLite and DuckDB, against the reports."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pex.analysis.tables.columns import ORIGIN
from pex.analysis.tables.schema import TABLES, tables_of
from pex.model.errors import PexError
from pex.model.job import Method
from pex.render.exports import parquet
from pex.render.exports.request import Request
from pex.render.exports.table import export
from pex.render.sql.query import answer
from tests.analysis.build import call, collection, coverage, job, pick
from tests.analysis.fleet import events_of, fleet, on, payroll
from tests.analysis.heaps import held, with_heap
from tests.analysis.profiles import profiled
from tests.analysis.traces import event, rows, traced
from tests.zos.made import MQ, NIGHT, imported

DOCS = Path(__file__).parents[3] / "docs"
ALLOCATIONS = (event("alloc", "f", "malloc", address=16, bytes=7), event("exit", object="process", value=3))
COLLECTIONS = {
    "tree": lambda: payroll(**coverage("tiny")),
    "flat": lambda: collection(flat={0: [call("f", cpu=1.5, cum={"cpu": 4})]}, merge_jobs=False),
    "outside": lambda: collection(jobs=[job(method=Method.OUTSIDE, usage={"cpu": 1234})], threads=[]),
    "profile": lambda: profiled(svc={("main:4 sleep", "nanosleep"): 3}),
    "trace": lambda: traced(*ALLOCATIONS, kinds="alloc free exit", roots=[call("f", cpu=1)]),
    "memory": lambda: with_heap(held("main@1 load@2", 9, live=range(0, 10**7, 10**6)), held("main@3", 4, live=(0, 4))),
    "imported": lambda: on("SYSA", imported(*MQ)),
    "empty trace": lambda: traced(kinds="open"),
}
REPORTS = {
    "procedures": {"type": "stats"},
    "thread_procedures": {"type": "stats", "by": ("thread", "procedure")},
    "paths": {"type": "stats", "view": "tree"},
    "callers": {"type": "callers"},
    "samples": {"type": "profile"},
    "thread_samples": {"type": "profile", "by": ("thread", "procedure")},
    "statements": {"type": "profile", "by": ("statement",)},
    "instructions": {"type": "profile", "by": ("instruction",)},
    "sample_paths": {"type": "profile", "view": "tree"},
    "svc": {"type": "svc", "by": ("procedure",)},
    "events": {"type": "trace"},
    "heap": {"type": "heap"},
    "heap_statements": {"type": "heap", "by": ("statement",)},
    "heap_growth": {"type": "growth"},
    "jobs": {"type": "task"},
    "threads": {"type": "task", "by": ("thread",)},
    "skipped": {"type": "skipped"},
}


@pytest.fixture(scope="module")
def duckdb():
    pytest.importorskip("pyarrow")
    settings = {"threads": 1, "autoinstall_known_extensions": False}
    with pytest.importorskip("duckdb").connect(config=settings) as connection:
        yield connection


def exported(made, path, table=None):
    export(path.suffix[1:], Request(made, path, table=table))
    return path


def in_sqlite(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def compared(made, table):
    """The columns that the table shares with its report, and the report's rows."""
    expected = rows(made, **REPORTS[table.name])
    names = [name for name in table.columns if expected and name in expected[0]] or ["host"]
    assert not expected or len(names) >= len(table.columns) - 12
    return ", ".join(f'"{name}"' for name in names), pick(expected, *names)


@pytest.mark.parametrize("name", COLLECTIONS)
def test_sqlite_has_the_rows_of_the_reports(name, tmp_path):
    made = COLLECTIONS[name]()
    path = exported(made, tmp_path / "out.sqlite")
    assert in_sqlite(path, "PRAGMA integrity_check") == [("ok",)]
    for table in tables_of(made):
        if table.name in REPORTS:
            columns, expected = compared(made, table)
            assert in_sqlite(path, f"SELECT {columns} FROM {table.name}") == expected, table.name
        origins = in_sqlite(path, f"SELECT DISTINCT host, collection, datetime(started) FROM {table.name}")
        assert origins in ([], [(made.machine.host, "RUN", f"{made.started:%F %T}")])
    assert [each.name for each in tmp_path.iterdir()] == ["out.sqlite"]


@pytest.mark.parametrize("name", COLLECTIONS)
def test_parquet_has_the_rows_of_the_reports(name, tmp_path, duckdb):
    made = COLLECTIONS[name]()
    for table in tables_of(made):
        path = exported(made, tmp_path / f"{table.name}.parquet", table.name)
        assert duckdb.sql(f"FROM '{path}'").columns == list(table.columns)
        if table.name in REPORTS:
            columns, expected = compared(made, table)
            assert duckdb.sql(f"SELECT {columns} FROM '{path}'").fetchall() == expected, table.name


@pytest.mark.parametrize(
    ("name", "column"),
    [("tree", "calls"), ("flat", "calls"), ("outside", "cpu_us"), ("profile", "samples"), ("trace", "bytes")],
)
def test_a_folder_of_parquet_files_is_one_table(name, column, tmp_path, duckdb):
    make = COLLECTIONS[name]
    exported(on("alone", make()), tmp_path / "a.parquet")
    exported(fleet(make(), make()), tmp_path / "b.parquet")
    total = sum(row[column] or 0 for row in rows(make()))
    sql = f"SELECT host, collection, sum({column}) FROM '{tmp_path}/*.parquet' GROUP BY ALL ORDER BY ALL"
    assert duckdb.sql(sql).fetchall() == [("alone", "RUN", total), ("host0", "RUN0", total), ("host1", "RUN1", total)]


def test_events_go_on_across_batches(tmp_path, duckdb):
    made = traced(*(event("read", "f", f"/{n % 3}", bytes=n) if n % 2 else event("open") for n in range(200)), pack=5)
    expected = [(n, *row) for n, row in enumerate(pick(rows(made), "object", "bytes"), 1)]
    assert in_sqlite(exported(made, tmp_path / "t.sqlite"), "SELECT id, object, bytes FROM events") == expected
    path = exported(made, tmp_path / "t.parquet")
    assert duckdb.sql(f"SELECT id, object, bytes FROM '{path}'").fetchall() == expected


def test_names_stay_text(tmp_path, duckdb):
    made = collection(call("'); DROP TABLE jobs; --", cpu=2), call("caf\udce9\0\n", cpu=1))
    expected = [("'); DROP TABLE jobs; --",), ("caf\\xe9\\x00\n",)]
    assert in_sqlite(exported(made, tmp_path / "t.sqlite"), "SELECT procedure FROM procedures") == expected
    assert duckdb.sql(f"SELECT procedure FROM '{exported(made, tmp_path / 't.parquet')}'").fetchall() == expected


def test_each_system_of_a_dump_is_a_host(tmp_path, duckdb):
    made = imported(*NIGHT)
    systems = sorted(pick(rows(made, by=("system",)), "procedure", "cum_cpu_us", "cum_ziip_us"))
    sums = "SELECT host, sum({0}cpu_us), sum({0}ziip_us) FROM {1} GROUP BY host ORDER BY host"
    assert len(systems) == 2
    assert in_sqlite(exported(made, tmp_path / "z.sqlite"), sums.format("inline_", "procedures")) == systems
    path = exported(made, tmp_path / "z.parquet", "jobs")
    assert [row[:2] for row in duckdb.sql(sums.format("", f"'{path}'")).fetchall()] == [row[:2] for row in systems]


def test_misses_are_counted_for_each_origin():
    with answer(fleet(profiled(), profiled({"main:2": 1})), "SELECT misses, interval_us FROM collections") as found:
        assert list(found.rows) == [(100, 1000), (0, 1000)]


def test_what_cannot_be_exported_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    with pytest.raises(PexError, match=r"RUN has no table events\. Its tables are procedures"):
        exported(payroll(), tmp_path / "t.parquet", "events")
    with pytest.raises(PexError, match="--table does not apply to sqlite"):
        exported(payroll(), tmp_path / "t.sqlite", "jobs")
    monkeypatch.setattr(parquet, "find_spec", lambda name: None)
    with pytest.raises(PexError, match=r"pexplore\[parquet\]"):
        exported(payroll(), tmp_path / "t.parquet")
    assert not list(tmp_path.iterdir())


def queries(heading):
    section = (DOCS / "sql.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```sql\n(.*?)```", section, re.DOTALL)


def test_the_manuals_queries_give_what_it_says():
    branched = collection(call("main", call("a", call("b", cpu=1), cpu=9), call("c", call("d", cpu=7), calls=10)))
    firsts = []
    for sql in queries("Useful queries"):
        made = events_of() if "events" in sql else branched
        with answer(made, sql) as found:
            firsts.append(list(found.rows)[:2])
    assert firsts == [
        [("main > a", 9000), ("main > c > d", 7000)],
        [("/a", 1, 9, 2000)],
        [(0, "main", "/src/app.py", 1), (1, "load", "/src/app.py", 1)],
    ]


def test_the_manuals_queries_on_a_fleet(tmp_path, duckdb):
    for number in (1, 2):
        exported(on(f"web{number}", payroll(number)), tmp_path / f"{number}.parquet")
    examples = queries("A folder of parquet files")
    (hottest,) = (duckdb.sql(sql.replace("fleet/", f"{tmp_path}/")).fetchall() for sql in examples)
    assert hottest[0] == ("web2", "pay", 20, 0.02)


def test_the_manual_has_the_schema():
    lines = [line.split("|")[1:-1] for line in (DOCS / "sql.md").read_text().splitlines() if line.startswith("| ")]
    groups = {cells[0].strip(): cells[1] for cells in lines if cells[0].strip().startswith("*")}
    documented = {}
    for name, row, columns in (cells for cells in lines if cells[0].strip().startswith("`")):
        spelled = re.sub(r"\*\w+\*", lambda found: groups[found.group()], "*origin*" + columns)
        documented[name.strip(" `")] = (row.strip(), tuple(re.findall(r"`(\w+)`", spelled)))
    assert documented == {table.name: (table.row, ORIGIN + table.columns) for table in TABLES.values()}


def test_the_heap_has_its_paths_and_its_history(tmp_path):
    path = exported(COLLECTIONS["memory"](), tmp_path / "out.sqlite")
    paths = in_sqlite(path, "SELECT parent_id, procedure, line, cum_bytes FROM heap_paths")
    assert paths == [(None, "main", 1, 9), (1, "load", 2, 9), (None, "main", 3, 4)]
    history = in_sqlite(path, "SELECT line, live_bytes FROM heap_history WHERE time_us = 2e6 ORDER BY line")
    assert history == [(2, 2 * 10**6), (3, 4)]
