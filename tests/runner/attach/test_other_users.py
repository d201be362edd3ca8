"""Another user can neither read nor steer a session, and root trusts nothing that such a user's job writes."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import pex as package
from pex.abi.session import Control, SessionState
from tests.runner.attach.job import stop
from tests.users import NOBODY, pex_as_nobody

pytestmark = pytest.mark.usefixtures("public")


@pytest.fixture
def their_job(job):
    job(f"become({NOBODY})")
    return job


def as_nobody(*command):
    return subprocess.run(command, user=NOBODY, group=NOBODY, extra_groups=[], cwd="/", capture_output=True, text=True)


@pytest.mark.slow
def test_other_user_can_neither_read_nor_control(pex, start_job, public):
    ours, theirs = start_job(), start_job()
    theirs(f"become({NOBODY})")
    pex("start", "LOOK", "CALLTREE", "--pid", ours.pid, "--pid", theirs.pid, umask=0)
    ours.await_hooks()
    theirs.await_hooks()
    pex("snapshot", "LOOK", "--output", public / "so-far.pex", umask=0)

    own_site = Path(theirs("site()"))
    private = [path for path in public.rglob("*") if own_site not in (path, *path.parents) and path != pex.library]
    within_reach = 'for path; do test -r "$path" -o -w "$path" && echo "$path"; done'
    reached = as_nobody("sh", "-c", within_reach, "sh", *private).stdout.split()
    assert len(private) > 10
    assert [path for path in reached if not path.endswith("libpexagent.so")] == []

    for command in ("suspend", "stop", "report"):
        result = pex_as_nobody(pex, command, "LOOK")
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), result.stderr
    with (own_site / "control").open("r+b") as control:  # As its own job could.
        os.pwrite(control.fileno(), bytes([SessionState.STOPPED]), Control.state.offset)
    ours("wanted(1)")
    assert pex.session_state("LOOK") == "collecting"
    assert stop(pex).calls("wanted") == 1


def test_no_permission_names_the_setting_and_the_cure(pex, job, public):
    (public / "any.toml").write_text('type = "*STATS"')
    result = pex_as_nobody(pex, "start", "LOOK", public / "any.toml", "--pid", job.pid, "--library", public / "theirs")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    assert all(words in result.stderr for words in ("belongs to root", "kernel.yama.ptrace_scope", "Run pex"))
    assert job.is_untouched()


@pytest.mark.parametrize("installed", ["as it is", "where only root can read"])
def test_root_attaches_to_another_users_job(pex, their_job, public, tmp_path, installed):
    if installed != "as it is":
        shutil.copytree(Path(package.__file__).parent, tmp_path / "private" / "pex")
        (tmp_path / "private").chmod(0o700)
        pex.env["PYTHONPATH"] = str(tmp_path / "private")
    their_job.attach(umask=0o077)
    assert their_job("call_f(3), forked(10), os.system('exit 3') >> 8") == [None, 0, 3]
    outcome = stop(pex)
    assert (outcome.calls("f"), len(outcome.jobs), len({row["user"] for row in outcome.jobs})) == (13, 3, 1)
    outcome.assert_whole()
    assert (their_job("is_hooked()"), list(public.glob("pexplore-*"))) == (False, [])


MISCHIEF = {
    "links": 'for name in control journal 1-1.area; do ln -sf "$1" $name; done; ln -s "${1%/*}" folder',
    "pipes": "rm control journal; mkfifo control journal 1-1.area",
    "holes": "head -c 4096 *.area > 1-1.area; truncate -s 1T journal 1-1.area 2-2.area",
    "garbage": "seq 99999 >> journal; seq 99999 > 1-1.area; : > \"$(printf '\\377\\033-x.area')\"",
    "deep folders": "mkdir -p $(seq -s / 1500 | tr -d 0-9 | sed s,/,d/,g); mkdir 1-1.area; chmod 0 d .",
}


@pytest.mark.slow
@pytest.mark.parametrize("mischief", MISCHIEF)
def test_root_is_not_misled_by_the_site(pex, their_job, public, mischief):
    (public / "secrets").mkdir(mode=0o700)
    secret = public / "secrets" / "secret"
    secret.write_text("for root alone")
    their_job.attach()
    their_job("call_f(3)")
    spoiler = as_nobody("sh", "-ec", f"cd {their_job('site()')}; {MISCHIEF[mischief]}", "sh", secret)
    assert spoiler.returncode == 0, spoiler.stderr
    pex("suspend", "LOOK")
    pex("resume", "LOOK")
    assert pex.session_state("LOOK") == "collecting"
    outcome = stop(pex)
    assert (secret.read_text(), secret.stat().st_uid) == ("for root alone", 0)
    assert b"for root alone" not in (pex.library / "collections" / "LOOK.pex").read_bytes()
    assert outcome.calls("f") == 3
    assert [*public.glob("pexplore-*"), *pex.library.glob("sessions/*")] == []


def test_job_cannot_speak_for_another_users(pex, start_job):
    """It leaves a copy of its own area under the other's pid and start time."""
    ours, theirs = start_job(), start_job()
    theirs(f"become({NOBODY})")
    pex("start", "LOOK", pex.define(mrgjob="*NO"), "--pid", ours.pid, "--pid", theirs.pid)
    ours.await_hooks()
    theirs.await_hooks()
    theirs("wanted(1)")
    [real], [own] = (list(Path(job("site()")).glob("*.area")) for job in (ours, theirs))
    forged = own.with_name(real.name)
    subprocess.run(["cp", "-a", "--sparse=auto", own, forged], check=True)
    with real.open("rb") as original, forged.open("r+b") as copy:
        copy.write(original.read(16))
    assert [row["pid"] for row in stop(pex).named("wanted")] == [theirs.pid]
