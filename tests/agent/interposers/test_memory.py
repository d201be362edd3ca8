"""pex's memory does not starve the job."""

import os
import sys
from pathlib import Path

import pytest

from tests.sanitized import unless_sanitized

PROGRAMS = Path(__file__).with_name("programs")
TYPES = ["CALLTREE", "CALLTRACE", "HEAPEVENTS"]

pytestmark = unless_sanitized("the runtime takes terabytes of addresses")


@pytest.mark.slow
@pytest.mark.parametrize("definition", TYPES)
def test_small_dev_shm_is_left_to_the_job(pex, unshare, definition):
    under = [*unshare, "-m", "sh", "-c", 'mount -t tmpfs -o size=64m none /dev/shm && exec "$@"', "sh"]
    outcome = pex.collect(sys.executable, "-S", PROGRAMS / "uses_shared_memory.py", under=under, definition=definition)
    assert (outcome.process.stdout, outcome.calls("wrap"), outcome.header["lost"]) == ("done\n", 300_000, 0)


@pytest.mark.slow
@pytest.mark.parametrize("definition", TYPES)
@pytest.mark.parametrize(("limit_kb", "said"), [(8192, "locked 1 1 1 1"), (4400, "locked 1 1 1 1"), (2000, "refused")])
def test_mlockall(pex, built, definition, limit_kb, said):
    unprivileged = ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
    outcome = pex.unnoticed(*unprivileged, built(PROGRAMS / "locks_memory.c"), limit_kb, definition=definition)
    assert (outcome.process.stdout, outcome.calls("is_locked")) == (f"{said}\n", 0 if said == "refused" else 4)


@pytest.mark.parametrize("definition", TYPES)
def test_job_keeps_its_address_space(pex, built, definition):
    command = ["sh", "-c", 'ulimit -v 2000000; exec "$0"', built(PROGRAMS / "fills_address_space.c")]
    plain, outcome = pex.plainly(*command), pex.collect(*command, definition=definition)
    assert int(plain.stdout) - int(outcome.process.stdout) <= 5
    assert outcome.calls("mmap") == int(outcome.process.stdout) + 1


@pytest.mark.parametrize("limit_kb", [4000, 6000])
def test_program_starts_without_the_agent_where_there_is_no_room_for_it(pex, limit_kb):
    outcome = pex.unnoticed("bash", "-c", f"ulimit -v {limit_kb}; /bin/echo ran; :")
    assert (outcome.process.stdout, outcome.header["complete"], outcome.header["lost"]) == ("ran\n", False, None)
    [warning] = [line for line in outcome.warnings.splitlines() if "The job" in line]
    assert "echo" in warning and "left no room for pex's agent" in warning


def test_room_for_the_agent_is_reckoned_beside_the_executable(pex, compile_c):
    (pex.cwd / "large.c").write_text("char table[100 << 20];\nint main(void) { return table[7]; }")
    outcome = pex.unnoticed("sh", "-c", 'ulimit -v 107000; exec "$0"', compile_c("large", pex.cwd / "large.c"))
    assert "left no room for pex's agent" in outcome.warnings
