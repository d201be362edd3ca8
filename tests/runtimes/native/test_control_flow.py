"""Programs that leave a function otherwise than by returning from it."""

import pytest

from tests.runtimes.native.toolchain import BUILDS
from tests.sanitized import unless_sanitized

ONE_OF_EACH = ["gcc -O2", "clang -O0"]
WITHOUT_STUBS = "gcc -O2 -fsanitize=undefined -Wl,--no-as-needed"
LINKINGS = [
    "gcc -O2 -fno-pie -no-pie",
    "gcc -O2 -fno-plt -Wl,-z,now",
    "gcc -O2 -fcf-protection=full -Wl,-z,ibtplt",
    "clang -O2 -fuse-ld=lld",
    "gcc -O2 -static-libgcc -static-libstdc++",
    "gcc -O2 -fsanitize=address",
]


@pytest.mark.parametrize(
    "build",
    [
        *BUILDS,
        *LINKINGS,
        "gcc -O2 -static-libgcc",
        pytest.param("clang -O2 -fsanitize=address", marks=unless_sanitized("a job cannot have clang's runtime too")),
    ],
)
def test_exceptions(profile, built, build):
    figures = profile(built("throws.cpp", build))
    figures.assert_paths({"main/outer/middle/inner": 10})
    assert figures.ending_in("noticed") == {"main/outer/middle/noticed": 10}
    assert figures.ending_in("later") == {"main/later": 10}
    assert figures.ending_in("released") == {
        "main/outer/released": 10,
        "main/outer/middle/released": 10,
        "main/outer/middle/inner/released": 10,
    }
    assert figures["long payroll::twice<long>(long)"]["calls"] == 1
    assert not any(row["unfinished"] for row in figures.flat)
    figures.assert_whole()


@pytest.mark.parametrize("build", [*ONE_OF_EACH, "gcc -O2 -fno-plt"])
def test_backtraces(profile, built, build):
    figures = profile(built("reads_its_stack.c", build))
    figures.assert_paths({"main/outer/inner/backtrace": 2, "main/later": 1})


@pytest.mark.parametrize("build", [*ONE_OF_EACH, "gcc -O2 -fexceptions"])
def test_threads_that_exit_or_are_cancelled(profile, built, build):
    figures = profile(built("exits_threads.c", build))
    figures.assert_paths({"worker/outer/inner": 6, "worker/outer/clean_up": 6, "main/later": 6})
    assert figures["worker"]["unfinished"] == 0


@pytest.mark.parametrize("build", [*BUILDS, *LINKINGS[:4], LINKINGS[-1]])
def test_longjmp(profile, built, build):
    fortify = ["-D_FORTIFY_SOURCE=2"] * ("-O2" in build and "sanitize" not in build)
    figures = profile(built("jumps.c", build, *fortify))
    figures.assert_paths({"main/attempt/outer/inner": 100, "main/attempt/later": 100, "main/puts": 1})


@pytest.mark.parametrize("build", ONE_OF_EACH)
def test_swapcontext(profile, built, build):
    figures = profile(built("swaps_contexts.c", build))
    figures.assert_paths({"first": 1, "first/in_first": 10, "first/yield": 10, "main/resume/later": 22})
    figures.assert_paths({"second": 1, "second/in_second": 10, "second/yield": 10, "main/puts": 1})


@pytest.mark.parametrize("build", ONE_OF_EACH)
def test_vfork(profile, built, build):
    figures = profile(built("vforks.c", build))
    figures.assert_paths({"main/spawn": 6, "main/spawn/become": 6, "main/spawn/later": 6, "main/printf": 6})
    figures.assert_whole()


@pytest.mark.parametrize("build", [*BUILDS, *LINKINGS[1:3], WITHOUT_STUBS])
def test_tail_calls(profile, built, build):
    figures = profile(built("tail_calls.c", build))
    figures.assert_paths({"main/first/second/third": 100, "main/say/puts": 1, "main/later": 1})
    figures.assert_calls(is_even=501, is_odd=500)


@pytest.mark.parametrize("build", [*ONE_OF_EACH, WITHOUT_STUBS])
def test_handler_on_its_own_stack(profile, built, build):
    figures = profile(built("signal_stack.c", build))
    assert figures.ending_in("in_handler") == {"main/attempt/interrupted/raise/handler/in_handler": 20}
    figures.assert_paths({"main/attempt/interrupted/resumed": 10, "main/attempt/later": 20})


@pytest.mark.parametrize("build", [*ONE_OF_EACH, WITHOUT_STUBS])
def test_fast_timer(pex, profile, built, build):
    figures = profile(built("timer_signal.c", build))
    figures.assert_calls(handler=2000, in_handler=2000)
    assert figures.ending_in("step") == {"main/work/step": int((pex.cwd / "told").read_text())}
    figures.assert_paths({"main/later": 1})
    figures.assert_whole()


@pytest.mark.parametrize(("way", "cut_short"), [("busy", 0), ("jump", 200), ("switch", 1)])
def test_handler_that_interrupts_hooks(pex, profile, built, way, cut_short):
    """A call that a signal cuts short is counted, though its step may never be made."""
    figures = profile(built("interrupted_hooks.c"), way)
    figures.assert_calls(in_handler=200_000, later=1000)
    assert 0 <= sum(figures.ending_in("step").values()) - int((pex.cwd / "told").read_text()) <= cut_short


@unless_sanitized("a jump out of a hook leaves the marks of its frames' bounds on the stack")
@pytest.mark.parametrize("way", ["busy", "jump"])
def test_handler_whose_signal_cannot_be_deferred(profile, built, way):
    profile(built("interrupted_hooks.c"), way, "reset").assert_calls(in_handler=200_000, later=1000)


def test_handler_while_a_library_is_being_hooked(pex, profile, built):
    library = built("plugin.c", "gcc -O2 -shared -fPIC", name="libplugin.so")
    figures = profile(built("timer_while_loading.c"), library)
    signals = int((pex.cwd / "told").read_text())
    assert signals > 0
    figures.assert_calls(handler=signals, in_handler=signals)


def test_contexts_that_are_switched_in_the_middle_of_hooks(pex, built):
    """If the job ends with one still there, the calls since then are lost."""
    outcome = pex.collect(built("interrupted_hooks.c"), "switch", "reset")
    assert outcome.process.returncode == 0
    assert 0 <= 200_000 - outcome.calls("in_handler") <= outcome.header["lost"]
    assert ("lost in signal handlers" in outcome.warnings) == bool(outcome.header["lost"])


@unless_sanitized("a jump out of a hook leaves the marks of its frames' bounds on the stack")
@pytest.mark.parametrize("build", BUILDS[:2])
def test_fast_timer_whose_handler_jumps_out(pex, profile, built, build):
    figures = profile(built("timer_signal.c", build), "jump")
    figures.assert_calls(handler=2000, in_handler=2000)
    assert 0 <= figures.paths["main/work/step"] - int((pex.cwd / "told").read_text()) <= 2000
    figures.assert_paths({"main/later": 1})
