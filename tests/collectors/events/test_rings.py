"""Perf rings on a machine with many processors, for a user whose locked memory is limited."""

import os
from pathlib import Path

import pytest

from pex.collectors.samples.collector import has_events
from pex.collectors.syscalls.collector import best_method
from pex.collectors.syscalls.methods import Method
from tests.collectors.events.traced import Traced
from tests.collectors.syscalls.counts import counted
from tests.command import PROGRAMS
from tests.runtimes.native.toolchain import need
from tests.sanitized import unless_sanitized

pytestmark = [
    pytest.mark.skipif(not has_events(), reason="needs perf events"),
    unless_sanitized("the runtime must be the first preloaded library"),
]
REAL = os.cpu_count()
ALLOWANCE = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) * 1024 * REAL if has_events() else 0


class Machine:
    """Its processors from 1 to `offline` are offline, as are 200 after the last. The real ones come last."""

    def __init__(self, pex, library, online, offline=0):
        first_real = max(online - REAL, 1) + offline
        self.online = [0, *range(1 + offline, first_real + REAL)]
        (pex.cwd / "online").write_text(f"0,{self.online[1]}-{self.online[-1]}\n")
        self._log = pex.cwd / "rings"
        env = {"LD_PRELOAD": library, "POSSIBLE": self.online[-1] + 200, "FIRST_REAL": first_real}
        env |= {"ONLINE": pex.cwd / "online", "RINGS": self._log}
        dropping = [need("setpriv"), "--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock"] if os.geteuid() == 0 else []
        self.under = [need("prlimit"), f"--memlock={8 << 20}", *dropping, "env", *(f"{k}={v}" for k, v in env.items())]

    @property
    def ring_sizes(self):
        """Of each processor's last ring."""
        return dict(self.rings)

    @property
    def rings(self):
        """The processor and the size of each ring that was tried."""
        return [tuple(map(int, line.split())) for line in self._log.read_text().splitlines()]


@pytest.fixture
def machine(pex, built):
    library = built(PROGRAMS / "many_processors.c", "gcc -O2", "-shared", "-fPIC", "-ldl")
    return lambda *counts: Machine(pex, library, *counts)


@pytest.mark.parametrize(("online", "offline"), [(8, 0), (64, 30)])
def test_switches_and_faults_are_traced_with_equal_rings(pex, machine, outside, online, offline):
    mocked = machine(online, offline)
    definition = pex.define(type="*TRACE", trctype="*TASKSWT", faultevt="*ALL")
    outcome = pex.collect(outside, "fault", 100, "nap", 5, definition=definition, under=mocked.under)
    trace = Traced(outcome.collection)
    assert (trace.collection.warnings, trace.collection.lost) == ([], 0)
    assert len(trace.of("fault", procedure="touches")) >= 100
    assert len(trace.of("switch", object="blocked", procedure="naps")) == pytest.approx(5, abs=1)
    assert list(mocked.ring_sizes) == mocked.online
    (size,) = set(mocked.ring_sizes.values())
    assert 1 << 20 <= size * len(mocked.online) <= (8 << 20) + ALLOWANCE


def test_system_calls_are_counted_and_the_sampler_still_gets_its_rings(pex, machine, built):
    if best_method() is not Method.TRACEPOINT:
        pytest.skip("needs the privilege for the kernel's tracepoints")
    program = built(Path(__file__).parents[1] / "syscalls" / "programs" / "two_callers.c")
    command = "sh", "-c", f"{program}; i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"
    mocked = machine(8)
    outcome = pex.collect(*command, definition=pex.define(type="*PROFILE", svc=True), under=mocked.under)
    counts, callers, endings = (size for _, size in mocked.rings[-3:])
    assert counts == 4 * callers >= endings
    assert outcome.header["svc_method"] == "the kernel's tracepoint"
    assert counted(outcome)["write"] == 200
    assert "perf events" in outcome.header["method"] and "(not seen)" not in outcome.warnings
