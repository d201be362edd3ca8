"""Sessions that come and go while a busy program with many threads runs."""

import psutil
import pytest

from tests.command import PEX, wait_until
from tests.footprint import footprint
from tests.runtimes.native.server import Server
from tests.runtimes.native.toolchain import compile_to

RELOADING_HOST = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    char line[64], first = 0;
    void *library = NULL;
    int (*rate)(int) = NULL;
    setlinebuf(stdout);
    for (puts("ready"); fgets(line, sizeof line, stdin);) {
        if (*line == 'o') {
            if (library)
                dlclose(library);
            rate = dlsym(library = dlopen("./librate.so", RTLD_NOW), "rate");
            first = *(char *)rate;
        }
        if (*line == 'c')
            puts(first == *(char *)rate ? "same" : "changed");
        else
            puts(*line == 'o' || rate(1) == atoi(line) ? "done" : "wrong");
    }
}
"""


@pytest.mark.parametrize("build", ["gcc -O2", "clang -O0"])
def test_attaching(pex, serve, build):
    compile_to(pex.cwd / "libplugin.so", "plugin.c", f"{build} -shared -fPIC")
    server = serve(build=build)
    server(5)
    server.attach("LOOK")
    server(1000)
    server("open")
    wanted = {"spinner/spin/check/half", "sleeper", "short_lived/check"}
    wait_until(lambda: wanted <= server.figures("snapshot", "LOOK").paths.keys())
    figures = server.figures("stop", "LOOK")
    figures.assert_paths({"main": 0, "main/serve": 0, "main/serve/f": 1000, "spinner/spin": 0})
    figures.assert_paths({"main/serve/plugin_work/plugin_leaf": 10, "main/serve/dlopen/plugin_begins": 1})
    assert figures["sleeper"]["cum_wait_us"] > 0
    figures.assert_whole()
    wait_until(lambda: server("code") == "same")
    assert server.finish() == 0


@pytest.mark.slow
def test_attaching_again_and_again_while_threads_start(serve):
    server = serve(arguments=["hurry"])
    for cycle in range(1, 7):
        server.attach(f"LOOK{cycle}")
        server(cycle)
        assert server.figures("stop", f"LOOK{cycle}").ending_in("f") == {"main/serve/f": cycle}
        wait_until(lambda: server("code") == "same" and not footprint(server.popen.pid).holds_session_files)
    assert server.finish() == 0


@pytest.mark.slow
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_library_that_is_rebuilt_between_sessions(pex, build_id):
    """The two builds differ only in the sixth byte of `rate`, which is moved but not overwritten."""
    build = f"gcc -O2 -shared -fPIC -fcf-protection=none -Wl,--build-id={build_id}"
    (pex.cwd / "host.c").write_text(RELOADING_HOST)
    compile_to(pex.cwd / "host", str(pex.cwd / "host.c"))
    server = Server(pex, ["./host"])
    with server.popen:
        for session, rate in ("OLD", 1000), ("NEW", 1000 + 2**24):
            (pex.cwd / "rate.c").write_text(f"int rate(int x) {{ return x * {rate}; }}")
            compile_to(pex.cwd / "librate.so", str(pex.cwd / "rate.c"), build)
            server("open")
            server.attach(session)
            server(rate)
            assert server.figures("stop", session).ending_in("rate") == {"main/rate": 1}
            wait_until(lambda: server("code") == "same")
        assert server.finish() == 0


@pytest.mark.parametrize("definition", ["CALLTREE", "CALLTRACE"])
def test_child_whose_list_of_libraries_is_locked_for_good(pex, serve, definition):
    server = serve(PEX, "run", definition, "--quiet", "--name", "RUN", source="forks_during_walk.c")
    server(3)
    server("open")
    assert server.figures("stop", "RUN").ending_in("f") == {"main/serve/f": 3}
    server(4)
    [child] = [grandchild for each in psutil.Process(server.popen.pid).children() for grandchild in each.children()]
    pex("start", "AGAIN", definition, "--pid", child.pid)
    server(5)
    assert "list of libraries is locked" in server.figures("stop", "AGAIN").warnings
    server(6)
    assert server.finish() == 0


def test_suspend_and_resume(pex, serve):
    server = serve(PEX, "run", "CALLTREE", "--quiet", "--name", "RUN")
    for command, calls in ("suspend", 1), ("resume", 20), ("suspend", 300), ("resume", 4000):
        server(calls)
        pex(command, "RUN")
    server(50_000)
    figures = server.figures("snapshot", "RUN")
    assert figures.ending_in("f") == {"main/serve/f": 50_301}
    assert figures.ending_in("triple").keys() <= {"spinner/spin/check/triple", "short_lived/check/triple"}
    figures.assert_calls(main=1, serve=1)
    assert server.finish() == 0


def test_killed_runner(pex, serve):
    compile_to(pex.cwd / "libplugin.so", "plugin.c", "gcc -O2 -shared -fPIC")
    server = serve(PEX, "run", "CALLTREE", "--quiet", "--name", "RUN")
    server(3)
    server.popen.kill()
    server.popen.wait()
    server(40)
    server("open")
    figures = server.figures("stop", "RUN")
    assert figures.ending_in("f") == {"main/serve/f": 43}
    assert "libplugin.so: no runner answered" in figures.warnings
    server(1)
    server.finish()
