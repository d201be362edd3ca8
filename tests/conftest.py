"""Fixtures that every part of the suite uses."""

import signal
import subprocess

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.postgresql", "tests.running", "tests.users"]
pytest.register_assert_rewrite(
    "tests.runner.attach.job",
    "tests.books",
    "tests.command",
    "tests.damage",
    "tests.outcome",
    "tests.puppet",
)

from tests.command import PROGRAMS, Pex  # noqa: E402
from tests.puppet import Puppet  # noqa: E402
from tests.pythons import old_python, pytest_generate_tests  # noqa: E402, F401
from tests.runtimes.native.toolchain import Toolchain, need  # noqa: E402

# A shell starts a background command with this signal ignored, which the tests' programs would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Every run draws the same examples, and none fails for being slow.
settings.register_profile("pex", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck])
settings.load_profile("pex")


@pytest.fixture
def pex(tmp_path):
    """The installed `pex` command, with an empty library and working directory of its own."""
    runner = Pex(tmp_path)
    yield runner
    runner.clean_up()
    runner.check_books()


@pytest.fixture
def puppet(pex):
    """A job that does as it is told, and ends with the test."""
    job = Puppet(pex)
    yield job
    job.close()


@pytest.fixture
def compile_c(tmp_path):
    """Builds a file of that name from C sources and options, and returns its path."""
    compiler = need("cc")

    def build(name, *arguments):
        subprocess.run([compiler, "-D_GNU_SOURCE", "-o", tmp_path / name, *arguments], check=True)
        return tmp_path / name

    return build


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Builds a program that all tests share, and so none may change."""
    return Toolchain(tmp_path_factory.mktemp("built"))


@pytest.fixture
def forbidden(built):
    """The start of a command that runs with perf events and ptrace forbidden."""
    return [built(PROGRAMS / "forbids_tracing.c")]


@pytest.fixture
def small_disk(pex):
    """Gives the words that run a script with a tmpfs of that size at ./small, which nobody else sees."""
    (pex.cwd / "small").mkdir()

    def words(size, script='exec "$@"'):
        mount = f"mount -t tmpfs -o size={size} none small || exit 99"
        return ["unshare", "--map-root-user", "--mount", "sh", "-c", f"{mount}\n{script}", "sh"]

    if subprocess.run(["env", *words("4k"), "true"], cwd=pex.cwd, capture_output=True).returncode:
        pytest.skip("needs to mount a tmpfs in a namespace of its own")
    return words
