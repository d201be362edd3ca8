"""What functions are called in the report, and where they are said to be."""

import shutil
import subprocess

import pytest

from tests.runtimes.native.figures import Figures
from tests.runtimes.native.toolchain import BUILDS, PROGRAMS, compile_to, need


def addresses(program):
    lines = subprocess.check_output([need("nm"), "--defined-only", program], text=True).splitlines()
    return {name: int(address, 16) for address, _, name in map(str.split, lines)}


def strip(program, *, debug_file):
    subprocess.run([need("objcopy"), "--only-keep-debug", program, debug_file], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program], check=True)


@pytest.mark.parametrize("build", BUILDS)
def test_stripped_with_and_without_its_debug_file(pex, profile, built, build):
    program = shutil.copy(built("forks.c", build), pex.cwd)
    symbols = addresses(program)
    strip(program, debug_file=pex.cwd / "forks.debug")
    named = profile(program)["is_child"]
    assert (named["calls"], named["file"], named["line"]) == (2, str(PROGRAMS / "forks.c"), 9)
    (pex.cwd / "forks.debug").unlink()
    nameless = profile(program)[f"forks+{symbols['f']:#x}"]
    assert (nameless["calls"], nameless["module"], nameless["file"]) == (25, "forks", None)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_file_of_another_build(pex, profile, build_id):
    program, debug_file = pex.cwd / "forks", pex.cwd / "forks.debug"
    strip(compile_to(program, "forks.c", f"gcc -O2 -Wl,--build-id={build_id}"), debug_file=debug_file)
    other = compile_to(pex.cwd / "other", "forks.c", f"gcc -O2 -Wl,--build-id={build_id} -Df=impostor")
    strip(other, debug_file=debug_file)
    calls = profile(program).calls
    assert [name.partition("+")[0] for name in calls if calls[name] == 25] == ["forks"]


def test_rebuilt_between_runs_and_before_the_report(pex, profile):
    first = profile(compile_to(pex.cwd / "forks", "forks.c"))
    second = profile(compile_to(pex.cwd / "forks", "forks.c", "gcc -O2 -Df=g"))
    Figures(first.path).assert_calls(f=25, g=0)
    second.assert_calls(f=0, g=25)


def test_split_parts_belong_to_their_function(pex, profile, built):
    program = shutil.copy(built("split_parts.c"), pex.cwd)
    symbols = addresses(program)
    if not {"has_cold_part.cold", "has_part.part.0", "has_copy.constprop.0.isra.0"} <= symbols.keys():
        pytest.skip("this gcc splits functions differently")
    figures = profile(program)
    figures.assert_paths({"main/has_cold_part": 100, "main/has_cold_part/complain": 20, "main/has_copy": 100})
    figures.assert_paths({"main/has_part": 100, "main/has_part/printf": 250, "main/inlines_the_start/has_part": 1})
    assert figures["has_part"]["calls"] == 101
    assert not [name for name in figures.calls if "." in name]

    subprocess.run([need("strip"), program], check=True)
    main, hot, complain = (f"split_parts+{symbols[name]:#x}" for name in ("main", "has_cold_part", "complain"))
    profile(program).assert_paths({f"{main}/{hot}": 100, f"{main}/{hot}/{complain}": 20})


def test_odd_bytes_in_the_path(pex, profile, built):
    program = shutil.copy(built("forks.c"), pex.cwd / "счёт \udcff")
    figures = profile(program, env={"LC_ALL": "C"})
    assert (figures["f"]["calls"], figures["f"]["program"][:4]) == (25, "счёт")
