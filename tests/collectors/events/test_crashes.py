"""A fatal signal is listed under the thread that it struck, and the job cannot tell that it was watched."""

import struct
import sys
from signal import SIGABRT, SIGBUS, SIGFPE, SIGPIPE, SIGSEGV, SIGTERM

import pytest

from tests.collectors.events.traced import PROGRAMS

CRASHING_THREAD = """
import ctypes, signal, threading, time
def culprit():
    print(signal.getsignal(signal.SIGSEGV), flush=True)
    ctypes.string_at(24)
threading.Thread(target=culprit).start()
time.sleep(60)
"""


def assert_struck_in_culprit(trace, signal):
    death = trace.of("signal")[-1]
    assert (death.object, "culprit" in death.stack, death.tid != death.pid) == (signal.name, True, True)


@pytest.mark.parametrize(
    ("way", "signal"),
    [
        ("store", SIGSEGV),
        ("once", SIGSEGV),
        ("overflow", SIGSEGV),
        ("divide", SIGFPE),
        ("truncated", SIGBUS),
        ("abort", SIGABRT),
        ("handled", SIGABRT),
        ("pipe", SIGPIPE),
        ("killed", SIGTERM),
    ],
)
def test_a_native_thread(traced, built, way, signal):
    trace = traced(built(PROGRAMS / "crashes.c", "gcc -O1"), way, status=128 + signal, pgmevt="*CALL")
    assert_struck_in_culprit(trace, signal)


@pytest.mark.parametrize("way", ["blocked", "recovered"])
def test_a_fault_that_its_thread_blocks_is_put_on_no_other(pex, traced, built, way):
    trace = traced(built(PROGRAMS / "crashes.c", "gcc -O1"), way, status=128 + SIGSEGV, pgmevt="*CALL")
    death = trace.of("signal")[-1]
    assert (death.object, death.pid, death.tid, death.stack) == ("SIGSEGV", trace.collection.jobs[0].pid, None, [])
    assert "None" not in pex.in_process("report", trace.path)


def test_a_blocked_fault_in_a_thread_that_wrote_no_event_is_put_on_no_other(traced):
    """The new thread inherits the mask, and starts at an address that has no code."""
    script = """import ctypes, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGSEGV])
ctypes.CDLL(None).pthread_create(ctypes.byref(ctypes.c_long()), None, ctypes.c_long(24), None)
time.sleep(60)"""
    death = traced(sys.executable, "-c", script, status=128 + SIGSEGV, pgmevt="*CALL").of("signal")[-1]
    assert (death.object, death.tid, death.stack) == ("SIGSEGV", None, [])


def test_a_fault_that_the_first_thread_blocks(traced):
    script = """import ctypes, signal, threading, time
threading.Thread(target=time.sleep, args=[60]).start()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGSEGV])
def culprit(): ctypes.string_at(24)
culprit()"""
    death = traced(sys.executable, "-c", script, status=128 + SIGSEGV, pgmevt="*CALL").of("signal")[-1]
    assert (death.object, death.tid, "culprit" in death.stack) == ("SIGSEGV", death.pid, True)


def test_a_python_thread(traced, python):
    assert_struck_in_culprit(traced(python, "-c", CRASHING_THREAD, status=128 + SIGSEGV, pgmevt="*CALL"), SIGSEGV)


def cause_in_core(folder):
    """The signal, its code and address, and the instruction at which the dumping thread stands."""
    (core,) = folder.glob("core*")
    notes = core.read_bytes()
    core.unlink()
    about = notes.index(b"IGISCORE") + 12
    status = notes.index(b"\1\0\0\0CORE") + 12
    return struct.unpack_from("<i4xi4xQ", notes, about), struct.unpack_from("<Q", notes, status + 112 + 16 * 8)


def test_the_core_dump_is_the_same(pex, built):
    dumping = ["sh", "-c", 'ulimit -c unlimited && exec "$0" store', built(PROGRAMS / "crashes.c", "gcc -O1 -no-pie")]
    pex.plainly(*dumping)
    if not list(pex.cwd.glob("core*")):
        pytest.skip("needs core dumps in the working directory")
    plain = cause_in_core(pex.cwd)
    pex.collect(*dumping, definition="CALLTRACE", status=128 + SIGSEGV)
    assert cause_in_core(pex.cwd) == plain
    assert plain[0] == (SIGSEGV, 1, 24)


@pytest.mark.parametrize("naming", [[], ["prctl"]])
def test_overflow_far_down_is_listed_under_the_renamed_thread(pex, built, naming):
    program = built(PROGRAMS / "overflows_far_down.c", "gcc -O0 -pthread")
    outcome = pex.unnoticed(program, *naming, definition="CALLTRACE", status=139)
    [signal] = [row for row in outcome.rows("--type", "trace", "--event", "signal") if row["event"] == "signal"]
    assert (signal["object"], signal["thread"]) == ("SIGSEGV", "victim")
