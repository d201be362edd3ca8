"""LOCKTRACE on real programs: the names of locks, who waited for them, and who held them."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.collectors.events.traced import PROGRAMS, Traced
from tests.command import PEX

SCRIPT = PROGRAMS / "contends.py"


def line_of(text, after=""):
    source = SCRIPT.read_text()
    return source[: source.index(text, source.index(after))].count("\n") + 1


def locks(pex, collection):
    """The rows by the names of their locks, in order. Contention comes first."""
    rows = pex.report(collection, "--type", "locks")["rows"]
    assert [row["idle"] for row in rows] == sorted(row["idle"] for row in rows)
    return {row["lock"]: row for row in reversed(rows) if row["lock"]}


def parties(row):
    return tuple(name and name.partition("(")[0] for name in (row["procedure"], row["holder"]))


def waiters(pex, collection):
    """The innermost frame of each thread that waits."""
    frames = pex.report(collection, "--type", "stacks")["rows"]
    return list({row["tid"]: row for row in reversed(frames) if row["cause"] == "lock"}.values())


@contextmanager
def stuck(pex, *command):
    """Once the command has deadlocked."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(list(map(str, command)), cwd=pex.cwd, env=pex.env, start_new_session=True, **pipes) as job:
        try:
            assert job.stdout.readline() == b"stuck\n"
            yield job
        finally:
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGKILL)


def deadlocked(pex, how, *command):
    """The collection of a command that pex launches and sees killed, or that it attaches to."""
    if how == "attached":
        with stuck(pex, *command, "deadlock") as job:
            pex("start", "HUNG", "LOCKTRACE", "--pid", job.pid)
            pex("stop", "HUNG", "--output", "hung.pex")
    else:
        run = (PEX, "run", "LOCKTRACE", "--quiet", "--output", "hung.pex", "--")
        with stuck(pex, *run, "sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *command, "deadlock") as job:
            os.kill(int((pex.cwd / "pid").read_text()), signal.SIGKILL)
            assert job.wait() == 137
    return pex.cwd / "hung.pex"


@pytest.mark.parametrize("build", ["gcc -O0", pytest.param("gcc -O2", marks=pytest.mark.slow)])
def test_native_locks(pex, built, build):
    outcome = pex.collect(built(PROGRAMS / "contends.cpp", build), definition="LOCKTRACE")
    rows = locks(pex, outcome.collection)
    assert {name: parties(row) for name, row in rows.items() if name != "quiet"} == {
        "shop::ledger": ("pay", "audit"),
        "prices+0x8": ("quote", "reprice"),
        "made in open_till()": ("count_coins", "outer_turn"),
        "news": ("idle", None),
    }
    ledger = rows["shop::ledger"]
    assert 39_000 < ledger["held_us"] <= int(outcome.process.stdout) * 1.01
    assert 39_000 < ledger["duration_us"] == ledger["contended_us"] <= int(outcome.process.stdout) * 1.01
    assert (rows["news"]["idle"], rows["news"]["contended_us"], rows["news"]["held_us"]) == (True, 0, None)
    assert Traced(outcome.collection).trace.event_count < 20


def test_futexes_of_rust(pex, built):
    rows = locks(pex, pex.unnoticed(built(PROGRAMS / "contends.rs", "rustc -O"), definition="LOCKTRACE").collection)
    ledger, idle = rows["contends::LEDGER"], rows["used in contends::idle"]
    assert (ledger["object"], ledger["idle"], *parties(ledger)) == ("futex", False, "contends::pay", "contends::audit")
    assert ledger["held_us"] > 39_000
    assert (idle["idle"], idle["holder"]) == (True, None)


@pytest.mark.every_python
def test_python_locks(pex, python):
    rows = locks(pex, pex.collect(python, SCRIPT, definition="LOCKTRACE").collection)
    expected = {
        f"ledger (contends.py:{line_of('ledger =')})": (False, "pay", "audit"),
        f"Till.guard (contends.py:{line_of('self.guard =')})": (False, "Till.count", "Till.outer_turn"),
        f"Till.seats (contends.py:{line_of('self.seats =')})": (False, "sit", "occupy"),
        f"shared (contends.py:{line_of('shared =')})": (False, "read_shared", "write_shared"),
        f"made at contends.py:{line_of('hand_over(threading')}": (False, "take", "hand_over"),
        f"orders (contends.py:{line_of('orders, simple')})": (True, "idle", None),
        f"simple (contends.py:{line_of('orders, simple')})": (True, "idle", None),
    }
    assert {name: (row["idle"], *parties(row)) for name, row in rows.items() if name in expected} == expected
    assert all(rows[name]["held_us"] > 39_000 for name, (is_idle, *_) in expected.items() if not is_idle)
    assert (rows["GIL"]["idle"], rows["GIL"]["holder"]) == (False, "compute")


@pytest.mark.slow
def test_a_pool_of_gevents_that_waits_for_work_is_idle(pex):
    script = "import gevent, time\nfor _ in range(2): gevent.get_hub().threadpool.apply(int); time.sleep(0.2)"
    rows = locks(pex, pex.collect(sys.executable, "-c", script, definition="LOCKTRACE").collection)
    assert max((row for row in rows.values() if row["object"] != "GIL"), key=lambda row: row["duration_us"])["idle"]


@pytest.mark.every_python
@pytest.mark.parametrize("how", ["attached", pytest.param("killed", marks=pytest.mark.slow)])
def test_a_deadlock_in_python(pex, python, how):
    collection = deadlocked(pex, how, python, SCRIPT)
    by_name = {row["thread"]: row for row in waiters(pex, collection)}
    one, other = by_name["one_way"], by_name["other_way"]
    assert (one["current_line"], one["holder_tid"]) == (line_of("waits here", "def one_way"), other["tid"])
    assert (other["current_line"], other["holder_tid"]) == (line_of("waits here", "def take"), one["tid"])
    assert (one["line"], by_name["idle"]["holder_tid"]) == (line_of("def one_way"), None)
    rows = {name.split()[0]: row for name, row in locks(pex, collection).items()}
    assert (*parties(rows["left"]), rows["left"]["unfinished"]) == ("take", "one_way", 1)
    assert (*parties(rows["ledger"]), rows["orders"]["idle"]) == ("pay", "deadlock", True)
    assert f"held by one_way [{one['tid']}], in one_way" in pex.in_process("report", collection, "--type", "stacks")


REPLACES_THE_TYPES = """
import _queue, _thread, sys, threading, time
ledger, locked = _thread.allocate_lock(), threading.Event()
_thread.LockType, _thread.RLock, _queue.SimpleQueue = type("_thread.lock", (), {}), print, None
def hold():
    with ledger:
        locked.set()
        time.sleep(0.2)
def pay():
    with ledger:
        print("paid", flush=True)
print("stuck", flush=True)
sys.stdin.readline()
threading.Thread(target=hold).start()
locked.wait()
pay()
sys.stdin.readline()
"""


@pytest.mark.every_python
def test_a_job_that_has_replaced_the_types_of_locks_as_gevent_does(pex, python):
    with stuck(pex, python, "-c", REPLACES_THE_TYPES) as job:
        pex("start", "GREEN", "LOCKTRACE", "--pid", job.pid)
        job.stdin.write(b"\n")
        assert job.stdout.readline() == b"paid\n"
        pex("stop", "GREEN", "--output", "green.pex")
    assert ("pay", "hold") in map(parties, locks(pex, "green.pex").values())


def test_a_wait_from_before_the_attach_that_ends(pex, python):
    row = ended_wait(pex, python, SCRIPT, "deadlock")
    assert parties(row) == ("pay", "deadlock")
    assert {row["thread"] for row in waiters(pex, "hung.pex")} == {"one_way", "other_way", "idle"}


def test_a_native_wait_from_before_the_attach_that_ends(pex, built):
    assert parties(ended_wait(pex, built(PROGRAMS / "pays_late.c", "gcc -O0", "-pthread"))) == ("pay", "main")


def ended_wait(pex, *command):
    """The row of `ledger`, for which a thread waits until the job gets a line."""
    with stuck(pex, *command) as job:
        before = time.monotonic()
        pex("start", "HUNG", "LOCKTRACE", "--pid", job.pid)
        attached = time.monotonic()
        time.sleep(0.1)
        released = time.monotonic()
        job.stdin.write(b"\n")
        assert job.stdout.readline() == b"paid\n"
        paid = time.monotonic()
        pex("stop", "HUNG", "--output", "hung.pex")
    [row] = [row for name, row in locks(pex, "hung.pex").items() if name.startswith("ledger")]
    assert (row["count"], row["unfinished"]) == (1, 0)
    for figure in ("duration_us", "held_us"):
        assert 0.99 * (released - attached) < row[figure] / 1e6 < paid - before
    return row


@pytest.mark.parametrize("how", ["attached", pytest.param("killed", marks=pytest.mark.slow)])
def test_a_native_deadlock(pex, built, how):
    collection = deadlocked(pex, how, built(PROGRAMS / "contends.cpp", "gcc -O0"))
    by_lock = {row["lock"]: row for row in waiters(pex, collection)}
    left, right, quiet = by_lock["left"], by_lock["right"], by_lock["quiet"]
    assert (left["holder_tid"], right["holder_tid"]) == (right["tid"], left["tid"])
    assert quiet["holder"] == "inherits()"
    if how == "killed":
        rows = locks(pex, collection)
        assert (parties(rows["left"]), parties(rows["right"])) == (
            ("take", "left_then_right"),
            ("take", "right_then_left"),
        )


@pytest.mark.slow
def test_a_merged_trace_keeps_names_lines_and_holders(pex, python):
    collection = deadlocked(pex, "attached", python, SCRIPT)
    other = pex.collect(python, SCRIPT, definition="LOCKTRACE").collection
    pex("merge", other, collection, "--output", "both.pex")
    assert locks(pex, "both.pex").keys() == locks(pex, other).keys() | locks(pex, collection).keys()
    merged, alone = (
        {(row["tid"], row["current_line"], row["holder_tid"]) for row in waiters(pex, each)}
        for each in ("both.pex", collection)
    )
    assert merged == alone
