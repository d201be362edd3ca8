"""Jobs that the kernel guards: with PR_SET_MDWE, a shadow stack, a seccomp filter or Yama."""

import psutil
import pytest

from tests.command import PEX
from tests.footprint import footprint
from tests.runtimes.native.server import Server
from tests.runtimes.native.toolchain import PROGRAMS, compile_to

UNSUPPORTED = 77


@pytest.fixture
def hardened(pex, built):
    def program(hardening):
        path = built("large_server.c", "gcc -O2", PROGRAMS / "hardens_itself.c")
        pex.env["HARDENING"] = hardening
        if pex.plainly(path, input="").returncode == UNSUPPORTED:
            pytest.skip(f"the kernel does not support {hardening}")
        return path

    return program


@pytest.mark.parametrize("is_launched", [True, False], ids=["launched", "attached"])
def test_calls_are_counted_under_mdwe_and_a_filter_of_known_calls(pex, hardened, is_launched):
    under = [PEX, "run", "CALLTREE", "--quiet", "--name", "LOOK"] * is_launched
    server = Server(pex, [*under, hardened("mdwe known-calls")])
    with server.popen:
        process = psutil.Process(server.popen.pid)
        [job] = [each for each in (process, *process.children()) if each.name() == "large_server"]
        if not is_launched:
            server.attach("LOOK")
        server(3)
        assert not [each for each in job.memory_maps(grouped=False) if "wx" in each.perms]
        figures = server.figures("stop", "LOOK")
        assert (figures.calls["on_last_byte"], figures.warnings) == (3, "")
        assert (footprint(job.pid).copied_code, server(1), server.finish()) == (0, "done", 0)


@pytest.mark.parametrize(("hardening", "cause"), [("mdwe no-pwrite", "PR_SET_MDWE"), ("shadow-stack", "shadow stack")])
def test_job_that_cannot_be_hooked_runs_on_and_the_cause_is_named(pex, hardened, hardening, cause):
    outcome = pex.unnoticed(hardened(hardening), input="1\ncode\n")
    assert cause in outcome.warnings


def test_late_patching_is_traced_by_the_jobs_parent(pex, built):
    """Yama's scope 1 lets nobody else."""
    compile_to(pex.cwd / "libplugin.so", "plugin.c", "gcc -O2 -shared -fPIC -nostartfiles")
    outcome = pex.collect(built("names_its_tracer.c"))
    assert ((pex.cwd / "told").read_text(), outcome.calls("plugin_leaf")) == ("1\n", 10)
