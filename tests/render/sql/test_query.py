"""`pex query`: it only reads, and says how to mend a query."""

import json

import pytest

from pex.model.errors import PexError
from pex.records.writer import write_collection
from pex.render.sql.query import answer
from tests.analysis.build import call, collection
from tests.analysis.fleet import on, payroll


def ask(sql):
    with answer(payroll(), sql) as found:
        return list(found.rows)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select SUM(Calls) from PROCEDURES;", 31),
        ('-- all\r\n/* of it */ SELECT sum("calls") FROM [procedures]', 31),
        ("SELECT count(*) FROM paths", 3),
        ("SELECT count(*) FROM (SELECT DISTINCT * FROM paths)", 3),
        ("SELECT count(*) FROM paths JOIN procedures USING (calls)", 3),
        ("SELECT count(*) FROM paths NATURAL JOIN procedures", 0),
        ("SELECT count(*) FROM collections NATURAL JOIN (SELECT 'x' AS y)", 1),
        ("SELECT sum(value) FROM json_each('[1, 2]')", 3),
        ("SELECT name FROM pragma_table_info('jobs') LIMIT 1", "host"),
        ("SELECT name FROM sqlite_master LIMIT 1", "procedures"),
        ("PRAGMA table_info(warnings)", 0),
    ],
)
def test_a_query_gets_all_that_it_reads(sql, expected):
    assert ask(sql)[0][0] == expected


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM procedures",
        "UPDATE procedures SET calls = 0 RETURNING calls",
        "WITH one AS (SELECT 1) INSERT INTO jobs (pid) SELECT * FROM one",
        "UPDATE sqlite_master SET name = 'x'",
        "DROP TABLE jobs",
        "CREATE TEMP TABLE copy AS SELECT 1",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "VACUUM",
        "PRAGMA query_only = OFF",
        "EXPLAIN PRAGMA writable_schema = ON",
        "SELECT load_extension('none')",
        "BEGIN",
        " ; -- nothing",
    ],
)
def test_anything_but_reading_is_refused(sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PexError, match="only reads"):
        ask(sql)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT 1 FROM procedure", "Did you mean procedures? Its tables are procedures, thread_procedures, paths,"),
        ("SELECT 1 FROM events", "RUN is a *STATS collection that has no table events. Its tables are"),
        ("SELECT p.cpu FROM paths p", "Did you mean inline_cpu_us or cum_cpu_us?\npaths has: host, collection,"),
        ("SELECT exit_status FROM paths", "It is in jobs."),
        ("SELEC 1", 'near "SELEC": syntax error'),
        ("SELECT 1; DROP TABLE jobs", "several statements"),
        ("SELECT '\udcff'", "not UTF-8"),
        ("SELECT abs(-9223372036854775807 - depth) FROM paths", "integer overflow"),
    ],
)
def test_a_mistake_is_explained(sql, said):
    with pytest.raises(PexError) as mistake:
        ask(sql)
    assert said in str(mistake.value)


def test_the_formats(pex):
    write_collection(collection(call("=cmd", cpu=0.1), warnings=["Odd."]), pex.cwd / "a.pex", replace=False)
    sql = "SELECT procedure, inline_cpu_us / 3 AS n, NULL AS n FROM procedures"

    def printed(*options):
        pex.in_process("query", "a.pex", *options, "--output", "out", "--replace")
        return (pex.cwd / "out").read_text()

    assert printed(sql).splitlines() == ["! Odd.", "", "procedure       n  n_2", "=cmd       33.333    -"]
    assert printed(sql, "--format", "csv") == f"procedure,n,n_2\n'=cmd,{100 / 3},\n"
    assert "| =cmd      | 33.333 |" in printed(sql, "--format", "markdown")
    data = json.loads(printed(sql, "--format", "json"))
    assert (data["collection"]["name"], data["warnings"]) == ("RUN", ["Odd."])
    assert data["rows"] == [{"procedure": "=cmd", "n": 100 / 3, "n_2": None}]
    assert printed().startswith("procedures: a row is a procedure\n  host, collection, started, program,")


def test_merging_and_querying_as_a_user_does(pex):
    for host in ("web1", "web2"):
        write_collection(on(host, payroll()), pex.cwd / f"{host}.pex", replace=False)
    pex.in_process("merge", "web1.pex", "web2.pex", "--output", "all.pex")
    sql = "\ufeffSELECT host, sum(calls) AS calls\r\nFROM procedures GROUP BY host;\r\n"
    assert pex("query", "all.pex", "-", "--format", "csv", input=sql).stdout == "host,calls\nweb1,31\nweb2,31\n"
