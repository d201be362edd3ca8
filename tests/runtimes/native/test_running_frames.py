"""The frames that threads are already in when counting begins."""

from subprocess import PIPE, Popen

import pytest

from tests.command import wait_until
from tests.runtimes.native.figures import Figures


@pytest.fixture
def host(built):
    library = built("plugin.c", "gcc -O2 -shared -fPIC", name="libplugin.so")
    with Popen([built("busy_host.c", "gcc -O2", library)], stdin=PIPE, stdout=PIPE, bufsize=0) as job:
        job.stdout.readline()
        yield job
        job.kill()


def snapshot(pex):
    pex("snapshot", "LOOK", "--output", "look.pex", "--replace")
    return Figures(pex.cwd / "look.pex")


def test_attaching(pex, host):
    pex("start", "LOOK", "CALLTREE", "--pid", host.pid)
    wanted = {"main/plugin_work", "spinner/spin", "in_cold_part/rarely", "deep/descend", "listener/await_line"}
    wait_until(lambda: wanted <= snapshot(pex).paths.keys())
    assert snapshot(pex).ending_in("plugin_work").keys() == {"main/plugin_work"}


def test_resuming(pex, host):
    pex("start", "LOOK", "CALLTREE", "--pid", host.pid)
    pex("suspend", "LOOK")
    host.stdin.write(b"\n")
    host.stdout.readline()
    before = sum(row["cum_wait_us"] for row in snapshot(pex).flat if row["procedure"] == "await_line")
    pex("resume", "LOOK")
    wait_until(
        lambda: (
            sum(row["cum_wait_us"] for row in snapshot(pex).flat if row["procedure"] == "await_line") > before + 100_000
        )
    )
