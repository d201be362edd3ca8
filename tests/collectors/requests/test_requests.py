"""Requests under hooks: which calls are requests, their names, and what counts for them."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from pex.records.reader import read_collection
from tests.runtimes.native.toolchain import need

PROGRAMS = Path(__file__).with_name("programs")
slow = partial(pytest.param, marks=pytest.mark.slow)
WORK_OF_BODY = {"list": 1, "failing": 1, "closing": 3}


def requests_of(outcome, *options):
    return {row["request"]: row for row in outcome.rows("--type", "requests", *options)}


def counts(outcome):
    return {name: row["calls"] for name, row in requests_of(outcome).items()}


def calls_in(outcome, request, procedure):
    return sum(row["calls"] for row in outcome.rows("--flat", "--request", request) if row["procedure"] == procedure)


@pytest.mark.every_python
@pytest.mark.parametrize(
    "keys", [{"dtaorg": "*HIER"}, slow({"pgm": ["* * work", "* * idle", "* * serve"]})], ids=["all", "pgm"]
)
def test_a_wsgi_request_lasts_to_the_end_of_its_body(pex, python, keys):
    outcome = pex.collect(python, PROGRAMS / "wsgi_bodies.py", definition=pex.define(requests=True, **keys))
    measured, rows = json.loads(outcome.process.stdout), requests_of(outcome)
    assert counts(outcome) == {f"GET /{kind}/{{id}}": 3 for kind in measured}
    for kind, milliseconds in measured.items():
        if kind == "mapped" and "pgm" in keys:  # Only the end of the server's own function tells of this body's.
            continue
        row, works = rows[f"GET /{kind}/{{id}}"], WORK_OF_BODY.get(kind, 2)
        assert calls_in(outcome, f"/{kind}/*", "work") == 3 * works, kind
        assert works * 10_000 <= row["p50_us"] <= row["max_us"] <= max(milliseconds) * 1000, kind
        # Unlike the latencies, elapsed time includes the estimates of short calls, which err to either side.
        assert 3 * works * 9_900 <= row["elapsed_us"] <= sum(milliseconds) * 1010, kind
        assert (row["unfinished"], row["latency_us"]) == (0, pytest.approx(3 * row["mean_us"]))
        assert row["elapsed_us"] * 0.95 <= row["latency_us"] <= sum(milliseconds) * 1040
    assert (calls_in(outcome, "*", "idle"), outcome.calls("idle")) == (0, 3 * len(measured))
    assert {row["kind"] for row in outcome.flat} == {"python"}
    assert "pgm" not in keys or {row["procedure"] for row in outcome.flat} == {"work", "idle", "serve"}
    assert b"hunter" not in Path(outcome.collection).read_bytes()
    outcome.assert_whole()


@pytest.mark.every_python
@pytest.mark.parametrize("keys", [{}, slow({"pgm": ["* * pause", "* * blocking"]})], ids=["all", "pgm"])
def test_an_asgi_request_has_its_tasks_and_its_pools_work(pex, python, keys):
    outcome = pex.collect(python, PROGRAMS / "asgi_calls.py", definition=pex.define(requests=True, **keys))
    measured, rows = json.loads(outcome.process.stdout), requests_of(outcome)
    assert counts(outcome) == {"WEBSOCKET /chat/{id}": 1} | {f"POST /{k}/{{id}}": 4 for k in ("one", "both", "pool")}
    for kind, least_ms in {"one": 30, "both": 30, "pool": 20}.items():
        row = rows[f"POST /{kind}/{{id}}"]
        assert row["max_us"] >= max(measured[kind]) * 990
        assert 4 * least_ms * 900 <= row["await_us"] <= row["latency_us"] * 1.04
    assert [calls_in(outcome, f"POST /{kind}/*", "pause") for kind in ("one", "both", "pool")] == [4, 8, 0]
    assert (calls_in(outcome, "/pool/*", "blocking"), outcome.calls("blocking")) == (4, 5)
    assert rows["POST /pool/{id}"]["wait_us"] >= 4 * 19_000
    assert "pgm" not in keys or {row["procedure"] for row in outcome.flat} == {"pause", "blocking"}


@pytest.mark.parametrize(
    ("flood", "crowd"),
    [("missing", "(not found)"), slow("slugs", "GET /articles/{id}"), slow("scattered", "(other requests)")],
)
def test_a_flood_crowds_out_no_route_and_loses_no_count(pex, flood, crowd):
    found = counts(pex.collect(sys.executable, PROGRAMS / "flood.py", flood, definition="SERVICE"))
    assert [found[f"GET {path}"] for path in ("/early", "/late", "/orders/{id}/lines")] == [6, 5, 5]
    assert sum(found.values()) == 5016
    assert len(found) < 300
    assert found[crowd] > 4700


@pytest.mark.parametrize("framework", ["django", slow("fastapi"), slow("asgi")])
def test_a_framework_gives_its_routes(pex, framework):
    outcome = pex.collect(sys.executable, PROGRAMS / "frameworks.py", framework, definition="SERVICE")
    found = counts(outcome)
    routes = {name.removeprefix("GET /shop"): calls for name, calls in found.items() if "/shop" in name}
    assert routes == {"/tags/{id}": 40, "/tags/all": 2, "/slow/{id}": 2, "/stream": 1}
    assert (found["(not found)"], len(found)) == (125 - 8, 4 + 8 + 1)
    assert [calls_in(outcome, f"/shop/{route}", "work") for route in ("slow/*", "stream")] == [2, 1]


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["fastapi", "django"])
def test_no_parameter_of_a_frameworks_is_stored(pex, framework):
    outcome = pex.collect(sys.executable, PROGRAMS / "parameters.py", framework, definition="SERVICE")
    assert counts(outcome) == {
        "GET /tenants/{id}/users/{id}": 1,
        "GET /shops/{id}/cart": 1,
        "GET /invites/{path}": 1,
        "(not found)": 1,
    }
    assert not [each for each in read_collection(outcome.collection).symbols if "hunter" in each.procedure]
    assert b"hunter" not in outcome.collection.read_bytes()


@pytest.mark.every_python
def test_reading_a_request_runs_no_code_of_the_job(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "prying.py", definition="SERVICE")
    assert counts(outcome) == {"GET /café": 1, "OTHER /": 1, "GET /a/{id}": 1}


def test_each_call_of_a_named_procedure_is_a_request(pex, python):
    definition = pex.define(requests=["messages * handle*"], pgm=["* * store"])
    outcome = pex.collect(python, PROGRAMS / "messages.py", definition=definition)
    rows = requests_of(outcome)
    assert counts(outcome) == {"handle": 300, "handle_later": 5}
    assert rows["handle"]["p50_us"] < 10_000 <= rows["handle"]["p99_us"]
    assert rows["handle_later"]["await_us"] >= 5 * 9000
    assert (calls_in(outcome, "handle", "store"), outcome.calls("store"), outcome.calls("handle")) == (3, 4, 300)


@pytest.mark.parametrize(
    "keys", [{}, slow({"pgm": ["* * stall"]}), slow({"type": "*TRACE"})], ids=["all", "pgm", "trace"]
)
def test_each_call_of_a_native_function_is_a_request(pex, compile_c, keys):
    program = compile_c("ledger", "-O2", "-pthread", PROGRAMS / "transactions.c")
    outcome = pex.collect(program, definition=pex.define(requests=["ledger * post"], **keys))
    row = requests_of(outcome)["post"]
    assert (row["calls"], row["unfinished"], calls_in(outcome, "post", "stall")) == (10_000, 0, 20)
    assert row["p50_us"] < 10_000 <= row["max_us"]
    assert row["wait_us"] >= 20 * 9000
    assert (outcome.calls("post"), outcome.calls("stall")) == (10_000, 21)


@pytest.mark.slow
def test_request_narrows_a_traces_events(pex):
    definition = pex.define(type="*TRACE", requests=True)
    outcome = pex.collect(sys.executable, PROGRAMS / "wsgi_bodies.py", definition=definition)
    events = outcome.rows("--type", "trace", "--request", "/closing/*", "--event", "call")
    assert [sum(event["procedure"] == name for event in events) for name in ("work", "idle")] == [9, 0]
    assert counts(outcome)["GET /closing/{id}"] == 3


def test_a_collection_with_no_requests_refuses_their_options(pex):
    collection = pex.collect(sys.executable, "-c", "pass").collection
    for options in (["--type", "requests"], ["--request", "GET *"]):
        assert "did not look for any" in pex.refusal_in_process("report", collection, *options)


@pytest.mark.slow
def test_each_call_of_a_cobol_program_is_a_request(pex):
    program = pex.cwd / "batch"
    subprocess.run([need("cobc"), "-x", "-free", "-o", program, PROGRAMS / "batch.cob"], check=True)
    assert counts(pex.collect(program, definition=pex.define(requests=["batch * POSTING"]))) == {"POSTING": 40}


def test_a_killed_job_keeps_its_requests_and_the_one_in_progress(pex, python):
    outcome = pex.collect(python, PROGRAMS / "killed.py", definition="SERVICE", status=137)
    rows = requests_of(outcome)
    assert {name: (row["calls"], row["unfinished"]) for name, row in rows.items()} == {
        "GET /fine": (7, 0),
        "GET /forking": (1, 0),
        "GET /fatal": (1, 1),
    }
    assert (rows["GET /fatal"]["max_us"], calls_in(outcome, "/forking", "in_child")) == (None, 1)


def test_requests_are_merged_queried_and_exported(pex):
    collection = pex.collect(sys.executable, PROGRAMS / "wsgi_bodies.py", definition="SERVICE").collection
    other = pex.collect(sys.executable, PROGRAMS / "flood.py", "slugs", definition="SERVICE").collection
    pex.in_process("merge", collection, other, "--output", "both.pex")
    assert sum(counts(pex.outcome("both.pex")).values()) == 24 + 5016
    question = "select calls from requests where request = 'GET /early'"
    assert pex.in_process("query", "both.pex", question, "--format", "csv").split() == ["calls", "6"]
    pex.in_process(
        "export", "both.pex", "--to", "folded", "--metric", "calls", "--request", "/list/*", "-o", "list.txt"
    )
    lines = (pex.cwd / "list.txt").read_text().splitlines()
    assert all(line.startswith("GET /list/{id}") for line in lines)
    assert [line.split()[-1] for line in lines if "work" in line.rpartition(";")[2]] == ["3"]
    assert "does not apply" in pex.refusal_in_process("export", other, "--to", "sqlite", "--request", "*", "-o", "a.db")

    screen = pex.in_process("report", collection)
    assert screen.index("Requests.") < screen.index("Call tree.")
    assert " --request 'GET /" in screen.partition("More:")[2]


@pytest.mark.slow
@pytest.mark.parametrize("kilobytes", [200, 1500])
def test_no_request_is_lost_when_storage_runs_out(pex, kilobytes):
    definition = pex.define(requests=True, maxstg=kilobytes)
    outcome = pex.collect(sys.executable, PROGRAMS / "frameworks.py", "django", definition=definition)
    assert "The tree was full" in outcome.warnings
    assert sum(counts(outcome).values()) == 170


@pytest.mark.every_python
def test_functions_of_one_name_may_differ_in_their_parameters(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "shapes.py", definition="SERVICE")
    assert outcome.calls("respond") == 6
