"""Which objects get hooks: own and system libraries, `pgm`, dlopen, and programs that cannot have any."""

import os
import shutil
import subprocess

import pytest

from tests.runtimes.native.toolchain import BUILDS, PROGRAMS, compile_to, need


def build_application(folder, build="gcc -O2"):
    """Only the library's run path leads to the plugin."""
    plugins = folder / "lib" / "plugins"
    plugins.mkdir(parents=True)
    shared = f"{build} -shared -fPIC"
    compile_to(plugins / "libplugin.so", "plugin.c", shared)
    compile_to(folder / "lib" / "libown.so", "opens_sibling.c", shared, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/plugins")
    linking = f"-L{folder}/lib", "-lown", "-lm", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib"
    return compile_to(folder / "application", "reopens_plugin.c", build, *linking)


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    return build_application(tmp_path_factory.mktemp("application"))


@pytest.mark.parametrize("build", [*BUILDS, "gcc -O2 -fno-plt"])
def test_plugin_is_opened_closed_and_opened_again(pex, profile, build):
    figures = profile(build_application(pex.cwd, build))
    assert figures.programs == {"application", "libown.so", "libplugin.so"}
    figures.assert_paths({"main/open_plugin/dlopen/plugin_begins/plugin_leaf": 3, "main/dlclose/plugin_ends": 3})
    figures.assert_paths({"main/plugin_work/plugin_leaf": 30, "main/later": 3})
    assert (figures["dlopen"]["program"], figures["dlopen"]["calls"]) == ("libplugin.so", 3)
    assert figures["dlopen"]["cum_cpu_us"] > 100_000
    assert (figures["tgamma"]["program"], figures["tgamma"]["calls_made"]) == ("libm.so.6", 0)
    figures.assert_whole()


@pytest.mark.parametrize("start_files", ["", "-nostartfiles"])
def test_threads_race_to_open_and_close_libraries(pex, profile, built, start_files):
    library = built("small_plugin.c", f"gcc -O2 -shared -fPIC {start_files}")
    copies = [shutil.copy(library, pex.cwd / f"lib{number}.so") for number in range(3)]
    copies += copies[: not start_files]  # With no start files, a library is hooked only as its first dlopen ends.
    figures = profile(built("races_to_load.c"), *copies)
    assert figures.ending_in("small_work") == {"cycle/small_work": 50 * len(copies)}
    figures.assert_whole()


def test_function_at_a_librarys_entry_point_is_counted(profile, built):
    """Older linkers give every library an entry point: whatever begins its code."""
    library = built("small_plugin.c", "gcc -O2 -shared -fPIC -Wl,--entry=small_work")
    assert profile(built("races_to_load.c"), library).ending_in("small_work") == {"cycle/small_work": 50}


def test_pgm_widens(profile, application):
    figures = profile(application, pgm=["application", "libm"])
    assert figures.programs == {"application", "libm.so.6"}
    assert sum(row["calls_made"] for row in figures.flat if row["program"] == "libm.so.6") > 0


def test_pgm_narrows_to_a_library(profile, application):
    figures = profile(application, pgm="libplugin")
    assert figures.programs == {"libplugin.so"}
    figures.assert_paths({"plugin_work/plugin_leaf": 30})


def test_pgm_narrows_to_modules_and_procedures(profile, application):
    figures = profile(application, pgm=["* plugin.c *_leaf", "application * main"])
    assert figures.paths == {"main": 1, "main/plugin_leaf": 33}


def test_trigger(profile, application):
    figures = profile(application, trigger="* * plugin_work")
    assert figures.paths == {"plugin_work": 3, "plugin_work/plugin_leaf": 30}


def assert_only_job_figures(pex, figures):
    [job] = pex.report(figures.path, "--type", "task")["rows"]
    assert (job["exit_status"], figures.programs) == (0, set())
    assert job["cpu_us"] > 0
    assert "*PROFILE" in figures.warnings


@pytest.mark.parametrize("linking", ["-static", "-static-pie"])
def test_static_program(pex, profile, built, linking):
    assert_only_job_figures(pex, profile(built("jumps.c", "gcc -O2", linking)))


def test_setuid_program(pex, profile, built):
    if os.geteuid() != 0 or os.statvfs(pex.cwd).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a file system that honours setuid")
    program = shutil.copy(built("jumps.c"), pex.cwd)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    assert_only_job_figures(pex, profile(program))


@pytest.mark.parametrize("options", [[], ["-buildmode=pie"]], ids=["static", "dynamic"])
def test_go_program(pex, profile, options):
    command = [need("go"), "build", *options, "-o", pex.cwd / "walker", PROGRAMS / "walks_its_stack.go"]
    subprocess.run(command, cwd=pex.cwd, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
    assert_only_job_figures(pex, profile(pex.cwd / "walker"))
