"""Counting and timing the statements of real programs."""

import os
import subprocess
import sys
from glob import glob
from pathlib import Path

import pytest

from tests.collectors.events.test_holders import stuck
from tests.runner.attach.job import stop
from tests.runtimes.native.toolchain import need

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture
def collect(pex):
    def run(*command, status=0, env=None, **keys):
        outcome = pex.collect(*command, definition=pex.define(sql=True, **keys), status=status, env=env)
        assert b"hunter2" not in outcome.collection.read_bytes()
        return outcome

    return run


@pytest.fixture
def ledger(built):
    need("sqlite3")
    return built(PROGRAMS / "ledger.c", "gcc -O0", "-l:libsqlite3.so.0")


def calls(outcome, *options):
    return {(row["statement"], row["procedure"]): row["calls"] for row in outcome.rows("--type", "sql", *options)}


def row_of(outcome, statement):
    [row] = [row for row in outcome.rows("--type", "sql") if row["statement"] == statement]
    return row


def assert_fetching_is_timed(outcome):
    """The program's own figure also has the hooks in it, and any wait for a processor around them."""
    row = row_of(outcome, "select nap() from t")
    assert 30_000 <= row["max_us"] == row["elapsed_us"] <= 1.02 * float(outcome.process.stdout)


@pytest.mark.parametrize("keys", [{}, {"dtaorg": "*HIER"}, {"type": "*TRACE", "jrnevt": "*ALL"}], ids=str)
def test_sqlite_from_c(collect, ledger, keys):
    outcome = collect(ledger, **keys)
    assert calls(outcome) == {
        ("create table t (name)", "create"): 1,
        ("insert into t values (?)", "create"): 1,
        ("select * from t where name = ?", "look_up"): 25,
        ("select nap() from t", "fetch_slowly"): 1,
    }
    assert_fetching_is_timed(outcome)


def test_too_many_statements_and_a_kill_lose_no_call(collect, ledger):
    rows = collect(ledger, 3000, status=137).rows("--type", "sql")
    [other] = [row for row in rows if row["statement"] == "(other statements)"]
    assert (1990 < len(rows) <= 2001, sum(row["calls"] for row in rows)) == (True, 2 + 25 + 3000 + 1)
    assert (other["procedure"], other["unfinished"]) == ("run_many", 1)


def test_libpq_from_c(collect, built, postgresql):
    outcome = collect(built(PROGRAMS / "client.c", "gcc -O0", "-l:libpq.so.5"), address(postgresql))
    assert calls(outcome) == {
        ("select pg_sleep(?), ?", "waits"): 1,
        ("select length(?)", "waits"): 1,
        ("select upper(?)", "prepares"): 3,
        ("select upper(?)", "sends"): 1,
        ("select pg_sleep(?)", "sends"): 1,
        ("select ? as odd", "pipelines"): 20,
        ("select ? as even", "pipelines"): 20,
    }
    assert not any(row["unfinished"] for row in outcome.rows("--type", "sql"))
    waiting_us, sending_us = map(int, outcome.process.stdout.split())
    assert 20_000 <= row_of(outcome, "select pg_sleep(?), ?")["max_us"] <= 1.02 * waiting_us
    assert 30_000 <= row_of(outcome, "select pg_sleep(?)")["max_us"] <= 1.02 * sending_us


@pytest.mark.every_python
@pytest.mark.parametrize("is_hidden", [False, True], ids=["shared", "hidden"])
def test_sqlite3(collect, python, is_hidden, compile_c, tmp_path):
    """Where the library's calls are out of sight, as when Python has it linked in, the module's are counted."""
    (source := tmp_path / "decoy.c").write_text("void sqlite3_step(void) {}")
    decoys = [compile_c("decoy.so", "-shared", source)] if is_hidden else []
    outcome = collect(python, PROGRAMS / "with_sqlite.py", *decoys)
    found = calls(outcome)
    assert found.pop(("BEGIN", "fill"), 1) == 1
    assert found == {
        ("create table t (name)", "fill"): 1,
        ("insert into t values (?)", "fill"): 3,
        ("delete from t where name = ?", "fill"): 5,
        ("update t set name = ? where ?", "fill"): 2,
        ("COMMIT", "fill"): 1,
        ("select * from t where name = ? or ?", "look_up"): 25,
        ("select nap() from t", "fetch_slowly"): 1,
    }
    assert [
        row["calls"] for row in outcome.rows("--type", "sql", "--by", "job", "--match", "look_up", "--sort", "calls")
    ] == [20, 5]
    assert_fetching_is_timed(outcome)


@pytest.mark.every_python
def test_any_driver(collect, python):
    outcome = collect(python, PROGRAMS / "with_own_driver.py", dtaorg="*HIER")
    assert outcome.process.stdout == "SELECT missing execute\n"
    assert calls(outcome) == {
        ("SELECT a FROM t WHERE b = ? AND c = ?", "directly"): 10,
        ("INSERT INTO t VALUES (?)", "directly"): 3,
        ("COMMIT", "directly"): 1,
        ("DELETE FROM t WHERE b = ?", "through_a_layer"): 20,
        ("VACUUM", "in_tasks"): 2,
        ("SELECT missing", "fails"): 1,
    }
    assert (
        40_000
        <= row_of(outcome, "DELETE FROM t WHERE b = ?")["elapsed_us"]
        <= 1.05 * outcome["through_a_layer"]["cum_elapsed_us"]
    )


def address(port):
    return f"host=127.0.0.1 port={port} user=postgres"


@pytest.mark.parametrize("implementation", ["binary", pytest.param("python", marks=pytest.mark.slow)])
def test_psycopg(collect, postgresql, implementation):
    """psycopg's implementation in Python reaches libpq through ctypes, where no tracer is."""
    command = sys.executable, PROGRAMS / "with_postgresql.py", address(postgresql)
    outcome = collect(*command, env={"PSYCOPG_IMPL": implementation})
    assert {key: count for key, count in calls(outcome).items() if key[0] != "BEGIN"} == {
        ("SELECT length(?)", "look_up"): 12,
        ("COMMIT", "look_up"): 1,
        ("SELECT upper(?), ? IN (?)", "with_psycopg2"): 3,
        ("SELECT pg_sleep(?)", "naps"): 6,
        ("SELECT ? AS alone", "together"): 1,
    }
    naps = row_of(outcome, "SELECT pg_sleep(?)")
    assert (naps["unfinished"], naps["elapsed_us"] >= 180_000, naps["max_us"] <= naps["elapsed_us"] - 150_000) == (
        0,
        True,
        True,
    )


def test_requests_that_repeat_a_statement(collect, postgresql):
    outcome = collect(sys.executable, PROGRAMS / "with_django.py", postgresql, requests=True)
    assert outcome.process.stdout == "200 OK\n" * 3
    found = outcome.rows("--type", "sql", "--request", "GET /*", "--sort", "calls")
    assert [(row["procedure"], row["calls"], row["repeats"]) for row in found[:2]] == [
        ("order", 45, 30),
        ("rates", 33, 11),
    ]
    assert {row["statement"]: row["calls"] for row in found[2:]} == dict.fromkeys(
        ("BEGIN", "SAVEPOINT ?", "RELEASE SAVEPOINT ?", "COMMIT"), 3
    )
    assert sorted(row["sql_calls"] for row in outcome.rows("--type", "requests")) == [33, 45 + 4 * 3]
    assert "up to 30 times in one request" in " ".join(outcome.pex.in_process("report", outcome.collection).split())


@pytest.mark.every_python
def test_attached_twice(pex, start_job, python):
    """The interpreter has specialised the calls of both drivers before the first session."""
    script = """if True:
        import sqlite3
        class Cursor:
            def execute(self, text): pass
            def fetchall(self): pass
        def ask(times):
            for _ in range(times):
                Cursor().execute("select 2 as own")
                assert database.execute("select 1").fetchall() == [(1,)]
        database = sqlite3.connect(":memory:")
        ask(500)"""
    job, definition = start_job(python), pex.define(sql=True)
    job(f"exec({script!r}, globals())")
    for session, times in (("FIRST", 3), ("SECOND", 4)):
        job.attach(session, definition)
        job(f"ask({times})")
        assert calls(stop(pex, session)) == {("select ?", "ask"): times, ("select ? as own", "ask"): times}
        job("ask(5)")
    job("database.close()")
    job.finish()


@pytest.mark.slow
def test_a_statement_that_was_prepared_before_the_session(pex, start_job, postgresql):
    job, execute = start_job(), "database.execute('select %s + 1', [2], prepare=True).fetchone()"
    job(f"exec('import psycopg; database = psycopg.connect(\"{address(postgresql)}\")', globals())")
    job(execute)
    job.attach("LOOK", pex.define(sql=True))
    assert job(execute) == job(execute) == [3]
    assert [(key[0], count) for key, count in calls(stop(pex)).items()] == [("select ? + ?", 2)]


@pytest.mark.slow
def test_a_block_of_the_program(pex):
    script = """if True:
        import pex, sqlite3
        def ask(): database.execute("select 1").fetchall()
        database = sqlite3.connect(":memory:")
        ask()
        with pex.collect("SERVICE", output="block.pex"):
            ask(), ask()
        ask()"""
    assert pex.plainly(sys.executable, "-c", script).stderr == ""
    assert calls(pex.outcome("block.pex")) == {("select ?", "ask"): 2}


@pytest.mark.slow
def test_a_suspended_session_counts_nothing(pex, puppet):
    puppet.start("PAUSED", pex.define(sql=True))
    execute = "__import__('sqlite3').connect(':memory:').execute('select 1').fetchall()"
    for command in ("suspend", "resume"):
        puppet(execute)
        pex(command, "PAUSED")
    puppet(execute)
    assert sum(calls(stop(pex, "PAUSED")).values()) == 2


@pytest.mark.slow
@pytest.mark.every_python
def test_interpreters_side_by_side(collect, python):
    if python.minor < 14:
        pytest.skip("concurrent.interpreters came with 3.14")
    assert row_of(collect(python, PROGRAMS / "interpreters.py"), "select ?")["calls"] == 9000


def test_reading_a_connections_state_runs_none_of_its_code(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "watchful_connection.py", definition=pex.define(sql=True))
    assert row_of(outcome, "COMMIT")["calls"] == 1


@pytest.fixture
def linked(built):
    archive = subprocess.run(["gcc", "-print-file-name=libsqlite3.a"], capture_output=True, text=True, check=True)
    if not Path(archive.stdout.strip()).is_absolute():
        pytest.skip("needs SQLite's static library")
    return lambda name: built(PROGRAMS / name, "gcc -O0", "-l:libsqlite3.a", "-lm")


@pytest.mark.parametrize(
    "keys",
    [
        {"dtaorg": "*HIER"},
        pytest.param({"pgm": ["* * create", "* * look_up", "* * fetch_slowly"]}, marks=pytest.mark.slow),
        pytest.param({"type": "*TRACE", "jrnevt": "*ALL"}, marks=pytest.mark.slow),
    ],
    ids=["hooked", "unhooked", "trace"],
)
def test_sqlite_linked_in(collect, linked, keys):
    outcome = collect(linked("ledger.c"), **keys)
    assert calls(outcome) == {
        ("create table t (name)", "create"): 1,
        ("insert into t values (?)", "create"): 1,
        ("select * from t where name = ?", "look_up"): 25,
        ("select nap() from t", "fetch_slowly"): 1,
    }
    assert 30_000 <= row_of(outcome, "select nap() from t")["elapsed_us"] <= 1.02 * float(outcome.process.stdout)
    if "jrnevt" in keys:
        assert len([row for row in outcome.rows("--type", "trace") if row["event"] == "commit"]) == 2
    elif "pgm" not in keys:
        assert outcome.calls("sqlite3_bind_text") == 25


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, {"pgm": ["* * main"]}], ids=["hooked", "unhooked"])
def test_sqlite_linked_in_and_attached_twice(pex, linked, keys):
    def ask(times):
        job.stdin.write(b"\n" * times)
        assert [job.stdout.readline() for _ in range(times)] == [b"done\n"] * times

    with stuck(pex, linked("on_demand.c")) as job:
        for name, times in (("FIRST", 3), ("SECOND", 5)):
            pex("start", name, pex.define(sql=True, **keys), "--pid", job.pid)
            ask(times)
            pex("stop", name)
            ask(2)
            assert calls(pex.outcome(name)) == {("select ?", "main"): times}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lost", "statements", "missing"), [("sqlite3_db_filename", 4, "commits"), ("sqlite3_stmt_busy", 0, "statements")]
)
def test_sqlite_linked_in_without_a_function(pex, collect, linked, lost, statements, missing):
    subprocess.run(["objcopy", "--strip-symbol", lost, linked("ledger.c"), pex.cwd / "lean"], check=True)
    outcome = collect(pex.cwd / "lean", type="*TRACE", jrnevt="*ALL")
    assert f"SQLite {missing} are missing" in outcome.warnings
    assert ("statements are missing" in outcome.warnings) == (not statements)
    assert len(calls(outcome)) == statements


@pytest.mark.slow
def test_sqlite_linked_in_with_unused_sections_dropped(collect, built, linked):
    outcome = collect(built(PROGRAMS / "ledger.c", "gcc -O0", "-Wl,--gc-sections", "-l:libsqlite3.a", "-lm"))
    assert sum(calls(outcome).values()) == 28


@pytest.mark.slow
def test_libpq_linked_in(collect, built, postgresql):
    """The archive needs two more, which Debian has in postgresql-server-dev."""
    folders = [*glob("/usr/lib/postgresql/*/lib"), *os.environ.get("LIBRARY_PATH", "").split(":")]
    if not (parts := [path for folder in folders for path in sorted(glob(f"{folder}/libpg*_shlib.a"))]):
        pytest.skip("needs PostgreSQL's static libraries")
    shared = ["-l:libssl.so.3", "-l:libcrypto.so.3", "-l:libgssapi_krb5.so.2", "-l:libldap-2.5.so.0", "-lm"]
    program = built(PROGRAMS / "asks_postgresql.c", "gcc -O0", "-l:libpq.a", *parts, *shared)
    outcome = collect(program, address(postgresql))
    assert calls(outcome) == {("select ?", "main"): 3}


def test_sqlite_by_dlsym(collect, built):
    assert calls(collect(built(PROGRAMS / "by_dlsym.c", "gcc -O0", "-ldl"))) == {("select ?", "with_sqlite"): 6}


@pytest.mark.slow
def test_libpq_by_dlsym(collect, built, postgresql):
    outcome = collect(built(PROGRAMS / "by_dlsym.c", "gcc -O0", "-ldl"), address(postgresql))
    assert calls(outcome) == {("select ?", "with_libpq"): 6}
