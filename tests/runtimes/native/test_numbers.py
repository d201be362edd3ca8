"""Values pass through the hooks unharmed, the figures are right, and none are lost however the program ends."""

import pytest

from tests.runtimes.native.toolchain import BUILDS

pytestmark = pytest.mark.parametrize("build", BUILDS)


def test_registers_and_errno(profile, built, build):
    figures = profile(built("keeps_registers.c", build, "-lm"))
    figures.assert_calls(doubles=3, long_doubles=3, integers=3, variadic=3, passes_errno=3, changes_nothing=3, powl=3)
    assert figures.calls["avx"] == figures.calls["show_avx"]


def test_computing_and_waiting_for_a_lock(profile, built, build):
    figures = profile(built("computes_and_waits.c", build))
    assert 150_000 < figures["computes"]["cum_cpu_us"] < 400_000
    assert figures["waits"]["cum_wait_us"] > 150_000
    assert figures["waits"]["cum_cpu_us"] < 50_000


def test_recursion(profile, built, build):
    figures = profile(built("recurses.c", build), dtaorg="*HIER" if "-O2" in build else "*FLAT")
    figures.assert_calls(deep=100_001, sleeper=11, later=1)
    assert 99_000 < figures["usleep"]["cum_elapsed_us"] <= figures["sleeper"]["cum_elapsed_us"]
    assert figures["sleeper"]["cum_elapsed_us"] <= figures["main"]["cum_elapsed_us"]
    assert ("deep are cut" in figures.warnings) == ("-O2" in build)


def test_threads(pex, profile, built, build):
    figures = profile(built("threads.c", build))
    assert figures.ending_in("leaf") == {"worker/leaf": 40_000}
    rows = pex.report(figures.path, "--flat", "--by", "thread,procedure")["rows"]
    calls = {row["thread"]: row["calls"] for row in rows if row["procedure"] == "leaf"}
    assert calls == {f"worker-{number}": 10_000 for number in range(4)}


def test_fork(profile, built, build):
    figures = profile(built("forks.c", build), mrgjob="*NO")
    assert sorted(row["calls"] for row in figures.flat if row["procedure"] == "f") == [5, 10, 10]
    assert figures.ending_in("f") == {"main/f": 25}
    figures.assert_calls(main=1, is_child=2, fork=2)
    figures.assert_whole()


def test_every_way_of_ending(profile, built, build):
    script = 'exec 2>/dev/null; for way in SIGSEGV SIGKILL _exit exec; do "$0" $way; echo $?; done'
    figures = profile("sh", "-c", script, built("ends_badly.c", build), mrgjob="*NO")
    assert [row["calls"] for row in figures.flat if row["procedure"] == "f"] == [1000] * 4
    assert [row["unfinished"] for row in figures.flat if row["procedure"] == "g"] == [1] * 4
    figures.assert_paths({"main/after_exec": 1})
    assert not figures.data.intact
