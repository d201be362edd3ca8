"""Sanitizers and unwinders inside a job see the stacks that they would see without pex."""

import re
import sys
from ctypes.util import find_library

import pytest

from tests.collectors.events.traced import Traced
from tests.runtimes.native.figures import Figures
from tests.sanitized import unless_sanitized

pytestmark = unless_sanitized("a job cannot have another runtime too")

FRAME_POINTERS = "-fno-omit-frame-pointer"
# Offsets in place of names: they tell more, and are far quicker to print.
UNNAMED = {f"{name}SAN_OPTIONS": "symbolize=0:print_stacktrace=1:exitcode=9" for name in ("A", "L", "T", "UB")}
EVERY_EVENT = {"type": "*TRACE", "basevt": ["*FORK", "*EXIT", "*LOAD", "*SIGNAL"], "stgevt": "*ALLOC"}
EVERY_EVENT |= dict.fromkeys(["pgmevt", "dskevt", "syncevt", "cmnevt"], "*ALL")


def frames(report):
    return re.findall(r"^ +(#\d+) .*?\(([^()]*\+0x\w+)\)", report, re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("build", "definition", "mistake"),
    [
        ("gcc -O1 -fsanitize=address", "CALLTREE", "use_after_free"),
        ("gcc -O1 -fsanitize=address", "CALLTRACE", "overrun"),
        ("gcc -O1 -fsanitize=address", "HEAPEVENTS", "use_after_free"),
        ("gcc -O0 -fsanitize=address -static-libasan", "CALLTREE", "wild"),
        ("gcc -O2 -fsanitize=leak", "HEAPEVENTS", "leak"),
        ("gcc -O2 -fsanitize=thread", "CALLTREE", "race"),
        ("gcc -O2 -fsanitize=undefined -fno-sanitize-recover", "CALLTREE", "overflow"),
        ("clang -O1 -fsanitize=address", "HEAPEVENTS", "use_after_free"),
        ("clang -O2 -fsanitize=thread", "CALLTRACE", "race"),
    ],
)
def test_reports_have_the_same_stacks(pex, built, build, definition, mistake):
    program = built("misbehaves.c", f"{build} {FRAME_POINTERS}")
    plain = pex.plainly(program, mistake, env=UNNAMED)
    outcome = pex.collect(program, mistake, definition=definition, status=plain.returncode, env=UNNAMED)
    assert plain.returncode == 9
    assert len(frames(plain.stderr)) >= 3
    assert frames(outcome.process.stderr) == frames(plain.stderr)
    Figures(outcome.collection).assert_paths({f"main/dispatch/{mistake}": 1})


@pytest.mark.parametrize("way", ["leave", "leave_by_alias"])
def test_an_exit_through_a_sanitizers_stand_in(pex, built, way):
    program = built("misbehaves.c", f"gcc -O1 -fsanitize=address {FRAME_POINTERS}")
    outcome = pex.collect(program, way, status=3, env=UNNAMED)
    assert "Sanitizer" not in outcome.process.stderr
    assert [job["exit_status"] for job in outcome.jobs] == [3]


@pytest.mark.parametrize(
    ("function", "keys"),
    [
        ("waitpid", {"type": "*STATS"}),
        *(
            pytest.param(name, {"type": "*STATS"}, marks=pytest.mark.slow)
            for name in ("wait", "wait3", "wait4", "waitid", "spawn")
        ),
        *(pytest.param(name, EVERY_EVENT, marks=pytest.mark.slow) for name in ("wait4", "fopen", "send")),
    ],
)
def test_a_report_on_a_call_that_the_agent_watches(pex, built, function, keys):
    command = built("misbehaves.c", f"gcc -O1 -fsanitize=address {FRAME_POINTERS}"), f"short_{function}"
    env = {"ASAN_OPTIONS": UNNAMED["ASAN_OPTIONS"] + ":strict_string_checks=1"}
    plain = pex.plainly(*command, env=env)
    outcome = pex.collect(*command, definition=pex.define(**keys), status=plain.returncode, env=env)
    assert frames(outcome.process.stderr) == frames(plain.stderr)
    assert len(frames(plain.stderr)) >= 3


def test_a_child_is_followed_below_a_sanitizer(pex, built):
    outcome = pex.unnoticed(built("misbehaves.c", f"gcc -O1 -fsanitize=address {FRAME_POINTERS}"), "reap")
    assert outcome.job("sh")["exit_status"] == 137


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_locks_and_threads_are_traced_below_a_sanitizer(pex, built, compiler):
    command = built("misbehaves.c", f"{compiler} -O2 -fsanitize=thread {FRAME_POINTERS}"), "inversion", "race"
    plain = pex.plainly(*command, env=UNNAMED)
    outcome = pex.collect(*command, definition=pex.define(**EVERY_EVENT), status=9, env=UNNAMED)
    assert ("lock-order-inversion" in plain.stderr, "data race" in plain.stderr) == (True, True)
    assert frames(outcome.process.stderr) == frames(plain.stderr)
    trace = Traced(outcome.collection)
    assert [len(trace.of(kind)) for kind in ("lock", "unlock")] == [4, 4]
    assert trace.of("call", procedure="racer")[0].tid in [each.value for each in trace.of("fork")]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_suppression_holds_and_the_heap_is_traced(pex, built, compiler):
    program = built("misbehaves.c", f"{compiler} -O1 -fsanitize=address {FRAME_POINTERS}")
    outcome = pex.collect(program, "known_cache", definition="HEAPEVENTS")
    assert re.search(r"10 +10000 known_cache", outcome.process.stderr)
    Figures(outcome.collection).assert_paths({"main/dispatch/known_cache/malloc": 10})
    blocks = Traced(outcome.collection).of("alloc", procedure="known_cache")
    assert [(block.object, block.bytes) for block in blocks] == [("malloc", 1000)] * 10


@pytest.mark.parametrize("build", ["gcc -O0", "gcc -O2"])
def test_times_are_true_without_stubs(pex, built, build):
    outcome = pex.collect(built("takes_turns.c", f"{build} -fsanitize=address"), definition="CALLTRACE")
    figures = Figures(outcome.collection)
    figures.assert_paths({"main/loops": 5, "main/loops/brief/getppid": 5, "main/loops/naps/usleep": 5})
    assert figures["loops"]["inline_cpu_us"] == pytest.approx(int(outcome.process.stdout), rel=0.1)
    assert figures["usleep"]["cum_wait_us"] > 45_000
    assert not Traced(outcome.collection).of("exception")


@pytest.mark.parametrize("unwinder", ["libgcc", "libunwind"])
def test_a_library_with_no_hooks_walks_the_stack(profile, built, unwinder):
    if unwinder == "libunwind" and not find_library("unwind"):
        pytest.skip("needs libunwind")
    options = ["-Wl,--no-as-needed", "-l:libunwind.so.8"] * (unwinder == "libunwind")
    library = built("walks_stack.c", "gcc -O2 -shared -fPIC", *options, name="libwalks.so")
    profile(built("shows_callers.c", "gcc -O2", library), pgm="shows_callers").assert_paths({"main/inner": 1})


@pytest.mark.slow
def test_a_python_jobs_locks_are_traced_below_a_sanitizer(pex, built):
    """The interpreter's own mutexes pass through the sanitizer too, and are still told from the library's."""
    library = built("misbehaves.c", f"gcc -O2 -shared -fPIC -fsanitize=thread {FRAME_POINTERS}")
    runtime = pex.plainly("gcc", "-print-file-name=libtsan.so").stdout.strip()
    code = f"import ctypes, time; time.sleep(0.001); ctypes.CDLL({str(library)!r}).inversion()"
    command = "env", f"LD_PRELOAD={runtime}", sys.executable, "-S", "-c", code
    plain = pex.plainly(*command, env=UNNAMED)
    outcome = pex.collect(*command, definition=pex.define(type="*TRACE", syncevt="*ALL"), status=9, env=UNNAMED)
    assert "lock-order-inversion" in plain.stderr
    assert "libpexagent" not in outcome.process.stderr
    assert frames(outcome.process.stderr) == frames(plain.stderr)
    trace = Traced(outcome.collection)
    assert [len(trace.of(kind, object="mutex")) for kind in ("lock", "unlock")] == [4, 4]
