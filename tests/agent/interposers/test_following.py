"""Every way to make a process or start a program is followed, through a change of user or namespace too."""

import errno
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.command import PATIENCE_S, wait_until
from tests.runtimes.native.toolchain import need
from tests.sanitized import unless_sanitized

PROGRAMS = Path(__file__).with_name("programs")
LOADER = "/lib64/ld-linux-x86-64.so.2"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def leaves(built, public):
    """Where any user can run it."""
    return shutil.copy(built(PROGRAMS / "leaves.c"), public)


def parent_of(outcome, job):
    return next(row for row in outcome.jobs if row["pid"] == job["ppid"])


@pytest.mark.slow
@pytest.mark.parametrize("way", ["fork", "_Fork", "clone", "clone-vfork", "syscall", "assembly"])
def test_child_has_counters_of_its_own(pex, built, way):
    program = built(PROGRAMS / "makes_child.c", "gcc -O1")
    outcome = pex.unnoticed(program, way, definition=pex.define(dtaorg="*HIER", mrgjob="*NO"))
    assert [outcome[name]["calls"] for name in ("parent_leaf", "child_leaf", "wait")] == [300_000, 300_000, 1]
    [child] = [job for job in outcome.jobs if job["ppid"]]
    assert (child["pid"], child["exit_status"]) == (outcome["child_leaf"]["pid"], 7)
    assert child["ppid"] == outcome["parent_leaf"]["pid"]
    outcome.assert_whole()


def test_child_that_shares_its_parents_memory(pex, built):
    outcome = pex.unnoticed(built(PROGRAMS / "makes_child.c", "gcc -O1"), "clone-vm")
    assert [outcome.calls(name) for name in ("parent_leaf", "child_leaf", "wait")] == [300_000, 300_000, 1]
    outcome.assert_whole()


@pytest.mark.slow
@pytest.mark.parametrize("way", ["execveat", "syscall-execve", "syscall-execveat"])
def test_program_started_in_an_unusual_way(pex, built, way):
    outcome = pex.unnoticed(built(PROGRAMS / "starts_program.c"), way, built(PROGRAMS / "leaves.c"))
    assert (outcome.calls("leaf"), [job["job"] for job in outcome.jobs]) == (1000, ["leaves"])
    outcome.assert_whole()


@unless_sanitized("the job gets no probe for such an exec")
@pytest.mark.parametrize(
    ("way", "compiler"),
    [("execve", "gcc -O2"), ("execveat", "gcc -O2"), ("at-once", "gcc -O2"), ("execve", "gcc -O0")],
)
def test_exec_by_the_programs_own_instruction(pex, built, way, compiler):
    starter = built(PROGRAMS / "starts_program.c", compiler)
    outcome = pex.unnoticed(starter, f"instruction-{way}", built(PROGRAMS / "leaves.c"))
    assert (outcome.calls("leaf"), [job["job"] for job in outcome.jobs]) == (1000, ["leaves"])
    outcome.assert_whole()


@pytest.mark.parametrize(
    ("shell", "way"),
    [([], "instruction-execve"), (["sh", "-c", '"$@"; true', "sh"], "instruction-execve"), ([], "instruction-fork")],
    ids=["command", "child", "fork"],
)
def test_exec_by_an_instruction_that_is_not_hooked_leaves_lost_unknown(pex, built, shell, way):
    starter, pgm = built(PROGRAMS / "starts_program.c", "gcc -O2"), pex.define(pgm="leaves")
    outcome = pex.unnoticed(*shell, starter, way, built(PROGRAMS / "leaves.c"), definition=pgm)
    assert re.search("a `syscall` instruction that pex had not hooked|a child that no agent saw", outcome.warnings)
    assert (outcome.header["lost"], outcome.header["complete"]) == (None, False)


@pytest.mark.slow
@unless_sanitized("the agent cannot be attached to a program that began without their runtime")
def test_program_from_an_unhooked_instruction_is_joined(pex, built, puppet):
    command = [built(PROGRAMS / "starts_program.c", "gcc -O2"), "instruction-at-once", *puppet.command()]
    run = puppet.run(pex.define(pgm="work"), "--name", "LATE", command=command)

    def is_joined():
        pex("snapshot", "LATE", "--output", "so-far.pex", "--replace")
        return "missing until pex joined it" in " ".join(pex.report("so-far.pex")["warnings"])

    wait_until(is_joined)
    puppet("call_f(3)")
    puppet.finish()
    assert run.wait(PATIENCE_S) == 0
    outcome = pex.outcome("LATE")
    assert (outcome.calls("f"), outcome.header["complete"]) == (3, False)


@pytest.mark.parametrize("way", ["daemon", "quick_exit", "syscall", "no-descriptor"])
def test_unusual_exit_is_not_taken_for_an_exec(pex, built, way):
    pex.unnoticed(built(PROGRAMS / "exits.c"), way).assert_whole()


def test_failed_exec_in_a_child_of_vfork_is_no_loss(pex):
    program = (
        "import os, subprocess\nif os.fork(): os.wait()\nelse:\n try: subprocess.run('missing')\n except OSError: 0"
    )
    assert pex.unnoticed(sys.executable, "-c", program).header["complete"]


@pytest.mark.parametrize("function", ["pidfd_spawn", "pidfd_spawnp"])
def test_pidfd_spawn(pex, built, compile_c, function):
    """The C library has these only since 2.39, so another library stands in for it. `pgm` keeps hooks out of that."""
    library = compile_c("libpidfd.so", "-shared", "-fPIC", "-DLIBRARY", PROGRAMS / "spawns_with_pidfd.c")
    starter = compile_c("starter", f"-DSPAWN={function}", PROGRAMS / "spawns_with_pidfd.c", library)
    outcome = pex.unnoticed(starter, built(PROGRAMS / "leaves.c"), definition=pex.define(pgm="leaves"))
    assert (outcome.calls("leaf"), outcome.job("leaves")["exit_status"]) == (1000, 0)
    outcome.assert_whole()


@pytest.mark.parametrize("way", ["execve", "at-once"])
def test_failed_exec_by_the_programs_own_instruction(pex, built, way):
    starter = built(PROGRAMS / "starts_program.c", "gcc -O2")
    outcome = pex.unnoticed(starter, f"instruction-{way}", "/missing", status=1)
    assert (outcome.process.stdout, outcome.calls("printf")) == (f"{-errno.ENOENT}\n", 1)


@pytest.mark.parametrize("what", ["status", "environment", "variable"])
def test_bad_pointer_comes_back_as_an_error(pex, built, what):
    outcome = pex.unnoticed(built(PROGRAMS / "passes_bad_pointer.c", "gcc -O2 -pthread"), what)
    assert outcome.process.stdout == f"{errno.EFAULT}\n"


def test_command_ignores_no_further_signals(pex):
    assert pex.unnoticed("grep", "SigIgn", "/proc/self/status").process.stdout.startswith("SigIgn")


def test_killed_shell_is_not_charged_the_agents_writes(pex):
    outcome = pex.unnoticed("sh", "-c", "echo four >file; kill -9 $$", status=137)
    assert outcome.job("sh")["write_bytes"] == 5


def test_shells_that_the_c_library_starts(pex, built):
    outcome = pex.unnoticed(built(PROGRAMS / "expands_words.c"), built(PROGRAMS / "leaves.c"))
    assert (outcome.process.stdout.splitlines()[0], outcome.calls("leaf")) == ("2 two", 3000)
    outcome.assert_whole()


@pytest.mark.slow
@pytest.mark.parametrize("starter", [[], ["env"]], ids=["command", "child"])
@pytest.mark.parametrize("options", [[], ["--library-path", "--list"]])
def test_program_started_through_the_loader(pex, built, starter, options):
    outcome = pex.unnoticed(*starter, LOADER, *options, built(PROGRAMS / "leaves.c"))
    assert (outcome.calls("leaf"), len(outcome.jobs)) == (1000, 1)
    outcome.assert_whole()


@pytest.mark.parametrize("asking", ["ldd", f"{LOADER} --list", "env LD_TRACE_LOADED_OBJECTS=1"])
def test_list_of_a_programs_libraries_has_no_agent(pex, built, asking):
    outcome = pex.unnoticed("sh", "-c", f'{asking} "$0" | cut -d "(" -f 1', built(PROGRAMS / "leaves.c"))
    assert "libc.so.6" in outcome.process.stdout
    assert ("libpexagent" in outcome.process.stdout, "static" in outcome.warnings) == (False, False)


@pytest.mark.parametrize("options", ["-pf", "-pf --mount-proc", "-Urpfnmi --mount-proc"])
def test_two_pid_namespaces_at_once(pex, built, unshare, options):
    """Their first processes have one pid, and most often one start time."""
    both = f'for i in 1 2; do {" ".join(unshare)} {options} sh -c \'"$0"; exit 3\' "$0" & done; wait'
    outcome = pex.unnoticed("sh", "-c", both, built(PROGRAMS / "leaves.c"))
    programs = [job for job in outcome.jobs if job["job"] == "leaves"]
    shells = [parent_of(outcome, job) for job in programs]
    assert (outcome.calls("leaf"), len({job["pid"] for job in outcome.jobs})) == (2000, 7)
    assert [(shell["exit_status"], parent_of(outcome, shell)["job"]) for shell in shells] == [(3, "unshare")] * 2
    outcome.assert_whole()


@pytest.mark.parametrize("options", ["-m", "-mn", "-Urmnpf --mount-proc"])
def test_mount_namespace_that_hides_pex(pex, built, unshare, options):
    import pex as package

    hide = f"mount -t tmpfs none /dev/shm && mount -t tmpfs none {Path(package.__file__).parent}"
    script = f'{hide} && "$0" && unshare -n "$0"'
    outcome = pex.unnoticed(*unshare, *options.split(), "sh", "-c", script, built(PROGRAMS / "leaves.c"))
    assert outcome.calls("leaf") == 2000
    outcome.assert_whole()


def test_descriptor_that_hands_the_agent_over_is_not_seen(pex, built, unshare):
    """No path leads to the agent from these namespaces. The loader remembers the name by which it had the library."""
    import pex as package

    hide = f"mount -t tmpfs none /dev/shm && mount -t tmpfs none {Path(package.__file__).parent}"
    library = built(PROGRAMS / "lists_descriptors.c", "gcc -O1 -shared -fPIC -DLIBRARY")
    program = built(PROGRAMS / "lists_descriptors.c", "gcc -O1", "-Wl,--no-as-needed", library)
    outcome = pex.unnoticed(*unshare, "-Urmnpf", "--mount-proc", "sh", "-c", f'{hide} && "$0" && exec "$0"', program)
    assert (outcome.process.stdout, outcome.calls("main") >= 2) == ("0 1 2 \n" * 6, True)
    assert (pex.cwd / "loaded").read_text().count("/proc/self/fd/") == 2


def test_many_programs_at_once_behind_a_mount(pex, built, unshare):
    """All ask the broker for their plan, over and over, while the runner has yet to make it."""
    script = 'mount -t tmpfs none /dev/shm; for i in $(seq 24); do "$0" >/dev/null & done; wait'
    outcome = pex.unnoticed(*unshare, "-m", "sh", "-c", script, built(PROGRAMS / "leaves.c"))
    assert outcome.calls("leaf") == 24_000
    outcome.assert_whole()


def test_program_behind_a_mount_with_no_descriptor_to_spare(pex, built, unshare):
    script = 'mount -t tmpfs none /dev/shm; ulimit -n 4; "$0"; true'
    outcome = pex.unnoticed(*unshare, "-m", "sh", "-c", script, built(PROGRAMS / "leaves.c"))
    assert "no descriptor left" in outcome.warnings
    assert (outcome.header["lost"], outcome.header["complete"]) == (None, False)


def test_sandbox_in_a_sandbox(pex, leaves):
    """bubblewrap makes its namespaces with the bare `clone`, and mounts a /dev/shm of its own."""
    sandbox = [need("bwrap"), "--unshare-all", "--bind", "/", "/", "--dev", "/dev"]
    if pex.plainly(*sandbox, *sandbox, "true").returncode:
        pytest.skip("needs user namespaces")
    outcome = pex.unnoticed(*sandbox, *sandbox, leaves)
    assert (outcome.calls("leaf"), outcome.header["lost"]) == (1000, 0)


def test_network_namespace_ends_with_its_last_job(pex, unshare):
    """One end of a pair of devices goes when the namespace of the other does."""
    script = """
        unshare -n sh -c 'ip link add other type veth peer name inner && ip link set other netns "$0"' $$
        timeout 20 sh -c 'while ip link show other; do sleep 0.05; done' >/dev/null 2>&1
    """
    need("ip")
    outcome = pex.unnoticed(*unshare, "-n", "sh", "-ec", script)
    assert outcome.job("timeout")["exit_status"] == 0


@pytest.mark.parametrize(
    "changing",
    [AS_NOBODY, ["runuser", "-u", "nobody", "--"], ["unshare", "-npf", *AS_NOBODY]],
    ids=["setpriv", "runuser", "unshare"],
)
@pytest.mark.parametrize("definition", ["CALLTREE", "CALLTRACE"])
def test_change_of_user(pex, leaves, changing, definition):
    need(changing[0])
    outcome = pex.unnoticed(*changing, leaves, definition=definition)
    job = outcome.job("leaves")
    assert (outcome.calls("leaf"), job["user"], job["exit_status"]) == (1000, "nobody", 0)
    outcome.assert_whole()


@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_change_of_user_with_pex_where_only_root_can_read(pex, built, leaves, tmp_path, linking):
    import pex as package

    shutil.copytree(Path(package.__file__).parent, tmp_path / "private" / "pex")
    (tmp_path / "private").chmod(0o700)
    starter = built(PROGRAMS / "starts_program.c", "gcc -O2", linking)
    outcome = pex.unnoticed(starter, "as-nobody", leaves, env={"PYTHONPATH": str(tmp_path / "private")})
    assert (outcome.calls("leaf"), outcome.job("leaves")["user"]) == (1000, "nobody")
    outcome.assert_whole()


def test_forks_in_an_empty_root_directory_as_another_user(pex, built, public):
    (public / "empty").mkdir()
    outcome = pex.unnoticed(built(PROGRAMS / "separates_privileges.c"), public / "empty")
    assert (outcome.calls("work"), outcome.calls("serve")) == (1, 3)
    found = sorted((job["user"], job["write_bytes"], job["exit_status"]) for job in outcome.jobs)
    assert found == [*[("nobody", 0, 0)] * 3, ("nobody", 5_000_000, 0), ("root", 0, 0)]
    outcome.assert_whole()


@pytest.fixture
def bare_root(built, public):
    """A program, its loader and its C library."""
    for path in (built(PROGRAMS / "leaves.c"), LOADER, "/lib/x86_64-linux-gnu/libc.so.6"):
        if not os.path.exists(path):
            pytest.skip("needs Debian's paths")
        (public / "root/lib64").mkdir(parents=True, exist_ok=True)
        shutil.copy(path, public / "root/lib64")
    return public / "root"


@unless_sanitized("the agent needs libraries that the root directory lacks")
def test_program_in_a_root_directory_without_proc(pex, bare_root):
    outcome = pex.unnoticed(need("chroot"), bare_root, "/lib64/leaves", env={"LD_LIBRARY_PATH": "/lib64"})
    assert (outcome.calls("leaf"), os.listdir(bare_root)) == (1000, ["lib64"])
    outcome.assert_whole()


def test_nothing_is_left_in_a_root_directory_whose_loader_gives_up(pex, bare_root):
    (bare_root / "lib64/libc.so.6").unlink()
    pex.unnoticed(need("chroot"), bare_root, "/lib64/leaves", status=127)
    assert os.listdir(bare_root) == ["lib64"]


READ_ONLY = ["sh", "-c", 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"']
IN_ROOT = """
import os, subprocess, sys, threading
os.chroot(sys.argv[1]), os.chdir("/")
command = ["/lib64/leaves"]
try: os.execv(command[0], ["x" * 200_000])
except OSError: pass
for _ in range(2):
    os.waitpid(os.posix_spawn(command[0], command, os.environ), 0)
    subprocess.run(command)
threading.Thread(target=os.execv, args=(command[0], command)).start()
"""


@unless_sanitized("the agent needs libraries that the root directory lacks")
@pytest.mark.parametrize(
    ("options", "starter", "runs"),
    [
        ("-m", ["chroot"], 1),
        pytest.param("-mpf", ["chroot", "--userspec=65534:65534"], 1, marks=pytest.mark.slow),
        pytest.param("-m", [sys.executable, "-c", IN_ROOT], 5, marks=pytest.mark.slow),
    ],
    ids=["exec", "user", "spawn"],
)
def test_program_in_a_read_only_root_directory(pex, bare_root, unshare, options, starter, runs):
    command = [*unshare, options, *READ_ONLY, bare_root, *starter, bare_root, "/lib64/leaves"]
    outcome = pex.unnoticed(*command, env={"LD_LIBRARY_PATH": "/lib64"})
    assert outcome.calls("leaf") == 1000 * runs
    outcome.assert_whole()


def test_calls_that_cannot_be_counted_leave_lost_unknown(pex, bare_root, unshare):
    """A job can have only one tracer."""
    command = [*unshare, "-m", *READ_ONLY, bare_root, need("strace"), "-o/dev/null", "chroot", bare_root]
    outcome = pex.unnoticed(*command, "/lib64/leaves", env={"LD_LIBRARY_PATH": "/lib64"})
    assert "no /proc and no writable folder" in outcome.warnings
    assert (outcome.header["lost"], outcome.header["complete"]) == (None, False)


def test_renamed_workers_have_their_own_names(pex):
    pytest.importorskip("setproctitle")
    outcome = pex.unnoticed(sys.executable, PROGRAMS / "renames_workers.py")
    assert sorted(job["job"].split()[0] for job in outcome.jobs) == ["shop-billing", "shop-mail", "shop-master"]
    assert any("--queue billing" in job["command"] for job in outcome.jobs)
