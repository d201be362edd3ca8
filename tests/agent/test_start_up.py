"""The program must not notice how it was started."""

import os
import shutil
import signal
import sys

import pytest

from tests.command import PROGRAMS

LOOKS_AROUND = PROGRAMS / "looks_around.py"
WAYS = {
    "-m": ["-m", "looks_around", "an argument", ""],
    "-c": ["-c", LOOKS_AROUND.read_text(), "--quiet"],
    "-I": ["-I", LOOKS_AROUND],
    "-S": ["-S", LOOKS_AROUND],
    "-E": ["-E", LOOKS_AROUND],
    "stdin": ["-"],
    "directory": ["folder"],
}


def test_script_in_development_mode(pex, python):
    outcome = pex.unnoticed(python, "-X", "dev", "-W", "error", LOOKS_AROUND, "--", "-x")
    assert outcome.calls("look") == 1
    assert outcome.job("looks_around.py")["runtime"].startswith(f"CPython 3.{python.minor}.")
    outcome.assert_whole()


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_other_ways_to_start(pex, way):
    (pex.cwd / "folder").mkdir()
    shutil.copy(LOOKS_AROUND, pex.cwd / "folder" / "__main__.py")
    shutil.copy(LOOKS_AROUND, pex.cwd)
    assert pex.unnoticed(sys.executable, *WAYS[way], input=LOOKS_AROUND.read_text()).calls("look") == 1


def test_own_sitecustomize_preload_and_module_named_pex(pex, python, compile_c):
    (pex.cwd / "sitecustomize.py").write_text("import os; print('customised', os.getppid())")
    (pex.cwd / "pex.py").write_text("raise SystemExit('another tool')")
    library = compile_c("own.so", "-shared", "-fPIC", PROGRAMS / "own_preload.c")
    outcome = pex.unnoticed("env", f"PYTHONPATH={pex.cwd}", python, LOOKS_AROUND, env={"LD_PRELOAD": str(library)})
    assert outcome.process.stdout.startswith("customised 4711\n")
    assert outcome.calls("look") == 1


def test_inherited_signal_state_and_descriptors(pex):
    def prepare():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        os.umask(0o027)

    with LOOKS_AROUND.open() as file:
        outcome = pex.unnoticed(sys.executable, LOOKS_AROUND, preexec_fn=prepare, pass_fds=[file.fileno()])
    assert outcome.calls("look") == 1


def ignore_children():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)


def test_an_ignored_sigchld_is_inherited_and_the_status_is_kept(pex):
    command = "grep", "-E", "Sig(Ign|Blk)", "/proc/self/status", "missing"
    outcome = pex.unnoticed(*command, preexec_fn=ignore_children, status=2)
    assert int(outcome.process.stdout.split()[-1], 16) >> signal.SIGCHLD - 1 & 1
    assert outcome.job("grep")["exit_status"] == 2


def test_a_background_command_inherits_an_ignored_sigchld(pex):
    said = pex("start", "BACK", "CALLTREE", "--", "grep", "SigIgn", "/proc/self/status", preexec_fn=ignore_children)
    assert int(said.stdout.partition("SigIgn:")[2].split()[0], 16) >> signal.SIGCHLD - 1 & 1


@pytest.mark.parametrize("closed", [[0], [1], [2], [0, 1, 2]], ids=str)
def test_closed_standard_streams(pex, closed):
    def close():
        for descriptor in closed:
            os.close(descriptor)

    script = f"for n in {' '.join(map(str, closed))}; do test -e /proc/$$/fd/$n && exit 9; done; exit 3"
    pex("run", "MYSTATS", "--", "sh", "-c", script, preexec_fn=close, status=3)
    assert [job["exit_status"] for job in pex.report("--type", "task")["rows"]] == [3]


def test_pickle_and_spawn_find_the_main_module(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "pickles_own_class.py")
    assert outcome.process.stdout.endswith("[7, 7]\n")
    assert outcome["weigh"]["calls"] == 2


@pytest.mark.slow
def test_odd_names_under_the_c_locale(pex, python):
    script = pex.cwd / os.fsdecode("папка ".encode() + b"\xff") / os.fsdecode("счёт".encode() + b"\xff.py")
    script.parent.mkdir()
    script.write_text("import os\ndef привет(): print(ascii(__file__), sorted(os.environ))\nпривет()", "utf-8")
    outcome = pex.unnoticed(python, script, env={"LC_ALL": "C", "ODD": os.fsdecode(b"\xff")})
    assert outcome["привет"]["file"].endswith("папка \\xff/счёт\\xff.py")
    assert outcome.job("счёт\\xff.py")["exit_status"] == 0
    for form in ("table", "csv", "markdown"):
        text = pex("report", outcome.collection, "--all", "--format", form, env={"LC_ALL": "C"}).stdout
        assert "привет".encode() in text.encode("utf-8", "strict")


def test_tracing_is_forbidden_as_in_a_container(pex, forbidden):
    outcome = pex.collect(sys.executable, LOOKS_AROUND, under=forbidden)
    assert outcome.calls("look") == 1
    assert outcome.job("looks_around.py")["method"] == "hooks"
