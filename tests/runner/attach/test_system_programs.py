"""A program in the system's folders that a session has chosen stays chosen when it is run again."""

import shutil
import subprocess

import pytest

from pex.definition.toml import from_toml
from pex.session.selection_rules import encode_rules
from pex.session.site import LONGEST_RULES
from tests.runner.attach.job import PROGRAMS, stop


@pytest.mark.usefixtures("start_job")
@pytest.mark.parametrize(
    ("order", "is_upgraded", "calls"),
    [
        ("e/usr/libexec/server", False, 3),
        ("e/usr/libexec/other", False, 3),
        ("f/usr/libexec/server", False, 3),
        ("f/proc/self/exe", False, 3),
        ("f/usr/libexec/server", True, 3),
        ("f/usr/libexec/other", False, 1),
    ],
)
def test_an_attached_server_runs_a_system_program(pex, unshare, built, order, is_upgraded, calls):
    (folder := pex.cwd / "libexec").mkdir()
    for name in ("server", "other"):
        shutil.copy(built(PROGRAMS / "restarts.c"), folder / name)
    command = [*unshare, "-m", "sh", "-c", 'mount --bind "$0" /usr/libexec && exec /usr/libexec/server', folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        assert server.stdout.readline() == b"ready\n"
        if is_upgraded:
            (folder / "server").rename(folder / "server.old")
            (folder / "other").rename(folder / "server")
        assert "Joined" in pex("start", "LOOK", "CALLTREE", "--pid", server.pid).stderr
        for line in ("", order, ""):
            server.stdin.write(f"{line}\n".encode())
            assert server.stdout.readline() == b"ready\n"
    outcome = stop(pex)
    assert (outcome.calls("work"), outcome.header["complete"]) == (calls, True)


def test_a_joined_job_starts_a_system_program_that_job_names(pex, start_named, built):
    (folder := pex.cwd / "libexec").mkdir()
    shutil.copy(built(PROGRAMS / "restarts.c"), folder / "payroll_server")
    job = start_named("payroll.py", under=["unshare", "-m"])
    job(f"os.system('mount --bind {folder} /usr/libexec')")
    pex("start", "LOOK", pex.define(job="payroll*"))
    job.await_hooks()
    assert job("os.system('echo | /usr/libexec/payroll_server >/dev/null')") == 0
    assert stop(pex).calls("work") == 2


def test_a_name_for_which_the_rules_have_no_room_is_reported(pex, start_named):
    job = start_named("payroll.py")
    threads = ["p*", *(f"{number:03}".ljust(80, "x") for number in range(700))]
    used = len(encode_rules(from_toml(f"task = {threads}", origin="test", default_name="FULL"), pids=[job.pid]))
    more, rest = divmod(LONGEST_RULES - used, len("T\0\0\0\0") + 80)
    threads += [f"{number:03}".ljust(80, "y") for number in range(more)]
    threads[-1] += "y" * rest
    pex("start", "LOOK", pex.define(task=threads), "--pid", job.pid)
    assert "left no room for the name of python" in stop(pex).warnings
