"""Building native programs. A source is a path, or the name of one in programs/."""

import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")
BUILDS = ["gcc -O0", "gcc -O2", "clang -O0", "clang -O2"]
_FOR_CXX = {"gcc": "g++", "clang": "clang++"}


def need(tool):
    return shutil.which(tool) or pytest.skip(f"needs {tool}")


class Toolchain:
    def __init__(self, folder):
        self._folder = folder
        self._built = {}

    def __call__(self, source, build="gcc -O2", *options, name=None):
        """`build` is a compiler and its flags. Each result has a directory to itself."""
        key = source, build, options, name
        if key not in self._built:
            folder = self._folder / str(len(list(self._folder.iterdir())))
            folder.mkdir()
            self._built[key] = compile_to(folder / (name or Path(source).stem), source, build, *options)
        return self._built[key]


def compile_to(output, source, build="gcc -O2", *options):
    compiler, *flags = build.split()
    if compiler in _FOR_CXX:
        flags = ["-g", "-D_GNU_SOURCE", "-pthread", *flags]
        compiler = _FOR_CXX[compiler] if Path(source).suffix == ".cpp" else compiler
    if "-fuse-ld=lld" in flags:
        need("ld.lld")
    command = [need(compiler), *flags, "-o", output, PROGRAMS / source, *options]
    result = subprocess.run(command, cwd=output.parent, capture_output=True, text=True)
    if result.returncode and "libclang_rt" in result.stderr:
        pytest.skip("needs clang's sanitizer libraries")
    assert result.returncode == 0, result.stderr
    return output
