"""Each thread has its own stack and its own clock."""

import sys

from tests.arch.test_boundary import PACKAGE
from tests.command import PROGRAMS


def test_threads_count_and_sleep_together(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "threads.py")
    assert (outcome["leaf"]["calls"], outcome["leaf"]["calls_made"], outcome.calls("bare")) == (40_000, 0, 1)
    by_thread = outcome.rows("--by", "thread,procedure", "--match", "leaf")
    assert {row["thread"]: row["calls"] for row in by_thread} == {f"counter-{index}": 10_000 for index in range(4)}
    assert 760_000 < outcome["nap"]["inline_wait_us"] < 8 * outcome.header["elapsed_us"]
    assert outcome["nap"]["inline_cpu_us"] < 80_000
    assert outcome["forever"]["unfinished"] == 1
    assert outcome["forever"]["cum_wait_us"] > 95_000
    assert "thread time" in pex.in_process("report", outcome.collection)  # The base of its percentages.
    outcome.assert_whole()


def test_python_called_from_a_key_destructor(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "key_destructor.py")
    assert (outcome.calls("flush"), outcome.calls("leaf")) == (4, 400)
    outcome.assert_whole()


def test_idle_threads_are_charged_wait_only(pex):
    outcome = pex.collect(sys.executable, PROGRAMS / "idle_threads.py")
    assert (outcome.calls("idle"), outcome.calls("f")) == (150, 100_000)
    assert outcome["idle"]["cum_wait_us"] > 150 * 190_000
    assert outcome["idle"]["cum_cpu_us"] < outcome["idle"]["cum_wait_us"] / 100
    assert 180_000 < outcome["burn"]["cum_cpu_us"] < 260_000
    outcome.assert_whole()


def test_threads_that_look_for_room_at_once_take_no_more_memory(pex, compile_c):
    sources = PROGRAMS / "sweeps_together.c", PACKAGE / "agent/core/kernel.c"
    program = compile_c("sweeps", "-pthread", f"-I{PACKAGE}", *sources)
    slots, chunks_added = map(int, pex.plainly(program, check=True).stdout.split())
    assert slots > 8 and chunks_added == 0
