"""COBOL, Fortran, Rust, and C under Python. File I/O however a program makes it."""

import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.runtimes.native.toolchain import PROGRAMS, compile_to


@pytest.mark.parametrize("build", ["cobc", "cobc -g", "cobc -O2", "cobc -O2 -g"])
def test_cobol(pex, profile, build):
    compile_to(pex.cwd / "PAYTAX.so", "paytax.cob", f"{build} -m")
    compile_to(pex.cwd / "TAX-RATE.so", "tax_rate.cob", f"{build} -m")
    figures = profile(compile_to(pex.cwd / "payroll", "payroll.cob", f"{build} -x"))
    figures.assert_paths({"main/PAY-ROLL": 1, "main/PAY-ROLL/PAYTAX": 50, "main/PAY-ROLL/PAYTAX/TAX-RATE": 100})
    figures.assert_paths({"main/PAY-ROLL/SIGN-OFF": 1, "main/PAY-ROLL/cob_write": 50})
    places = {row["procedure"]: (row["program"], row["file"]) for row in figures.flat if row["file"]}
    places.pop("main", None)
    assert places == {
        "PAY-ROLL": ("payroll", str(PROGRAMS / "payroll.cob")),
        "SIGN-OFF": ("payroll", str(PROGRAMS / "payroll.cob")),
        "PAYTAX": ("PAYTAX.so", str(PROGRAMS / "paytax.cob")),
        "TAX-RATE": ("TAX-RATE.so", str(PROGRAMS / "tax_rate.cob")),
    }
    assert {row["program"] for row in figures.flat if row["procedure"] == "dlopen"} >= {"PAYTAX.so", "TAX-RATE.so"}
    assert (figures["cob_write"]["cum_write_bytes"], figures["cob_read_next"]["cum_read_bytes"]) == (5000, 5000)
    figures.assert_whole()


@pytest.mark.parametrize("build", ["gfortran -g -O0", "gfortran -g -O2 -fno-inline"])
def test_fortran(profile, built, build):
    figures = profile(built("relaxes.f90", build))
    relax, keep = figures["grid::relax"], figures["keep_"]
    assert (relax["calls"], relax["module"], relax["line"]) == (25, "relaxes.f90", 4)
    assert (keep["calls"], keep["cum_write_bytes"], keep["cum_read_bytes"]) == (1, 8000, 8000)
    figures.assert_whole()


@pytest.mark.parametrize("build", ["rustc -g", "rustc -O -C symbol-mangling-version=v0"])
def test_rust(profile, built, build):
    figures = profile(built("panics.rs", build))
    assert sum(figures.ending_in("panics::outer/panics::inner").values()) == 10
    assert list(figures.ending_in("panics::main/panics::later").values()) == [10]
    assert figures["<panics::Guard as core::ops::drop::Drop>::drop"]["calls"] == 20
    assert figures["panics::save"]["cum_write_bytes"] == 5000
    figures.assert_whole()


def test_file_io(profile, built):
    figures = profile(built("file_io.cpp"))
    for way in ("by_descriptor", "by_stdio", "by_iostreams"):
        assert (figures[way]["cum_write_bytes"], figures[way]["cum_read_bytes"]) == (100_000, 100_000), way
    assert (figures["write"]["inline_async_io"], figures["pread"]["inline_sync_io"]) == (1000, 1000)
    assert 0 < figures["by_stdio"]["cum_async_io"] < 1000
    assert figures["to_a_pipe"]["cum_write_bytes"] == 0


@pytest.fixture
def headers():
    folder = sysconfig.get_path("include")
    return folder if Path(folder, "Python.h").exists() else pytest.skip("needs Python's headers")


def test_program_that_embeds_python_is_c_if_pgm_names_it(profile, built, headers):
    library = Path(*sysconfig.get_config_vars("LIBDIR", "INSTSONAME"))
    if ".so" not in library.suffixes or not library.exists():
        pytest.skip("needs a shared libpython")
    program = built("embeds_python.c", "gcc -O2", f"-I{headers}", library, f"-Wl,-rpath,{library.parent}")
    figures = profile(program, pgm="embeds_python", env={"PYTHONHOME": sys.base_prefix})
    figures.assert_paths({"main/before_python": 1})


def test_extension_under_its_python_caller(pex, profile, headers):
    compile_to(pex.cwd / "extension.so", "extension.c", "gcc -O2 -shared -fPIC", f"-I{headers}")
    figures = profile(sys.executable, shutil.copy(PROGRAMS / "uses_extension.py", pex.cwd), pgm="extension")
    assert figures.ending_in("c_leaf") == {"<module>/caller/c_apply/c_leaf": 20}
    assert figures.ending_in("callback") == {"<module>/caller/c_apply/callback": 10}
    assert figures.ending_in("later") == {"<module>/later": 1}
    assert figures.paths["<module>"] == 1  # It was called before the extension was loaded.
    figures.assert_whole()
