"""Builds the C libraries, the commands and the Python of pex/abi. Everything else is in pyproject.toml."""

import os
import runpy
import shlex
import subprocess
import sysconfig
from glob import glob

from setuptools import Command, Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext


class BuildLibraries(build_ext):
    """Plain shared libraries that serve every Python, so they take nothing from the one that builds them."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + ".so"

    def build_extensions(self) -> None:
        # Python's own link line can carry a run path into its installation, which every job would then search.
        compiler = os.environ.get("CC") or self.compiler.compiler_so[0]
        self.compiler.linker_so = [*shlex.split(compiler), "-shared", *shlex.split(os.environ.get("LDFLAGS", ""))]
        self.compiler.library_dirs = []
        super().build_extensions()


class BuildLaunchers(Command):
    """Compiles the one "script" under each of the command's names."""

    def initialize_options(self) -> None:
        self.build_dir = None

    def finalize_options(self) -> None:
        self.set_undefined_options("build", ("build_scripts", "build_dir"))

    def get_source_files(self) -> list[str]:
        return self.distribution.scripts

    def run(self) -> None:
        self.mkpath(self.build_dir)
        compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
        flags = ["-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-s", *shlex.split(os.environ.get("LDFLAGS", ""))]
        for name in ("pex", "pexplore"):
            subprocess.run([*compiler, *self.get_source_files(), *flags, "-o", f"{self.build_dir}/{name}"], check=True)


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


def sources(*folders: str) -> set[str]:
    return {path for folder in folders for path in glob(f"pex/{folder}/**/*.c", recursive=True)}


HEADERS = sorted(glob("pex/**/*.h", recursive=True))

agent = Extension(
    "pex.agent.libpexagent",
    sources=sorted(
        sources("agent", "runtimes/*/agent", "runtimes/*/common", "arch/x86_64/agent", "arch/x86_64/common")
        | {"pex/runtimes/agent.c"}
    ),
    depends=HEADERS,
    include_dirs=["pex"],
    define_macros=[("_GNU_SOURCE", None)],
    undef_macros=["_FORTIFY_SOURCE"],  # It would replace the C library functions that the agent stands in for.
    extra_compile_args=[
        "-std=gnu11",
        "-O2",
        "-Wall",
        "-Wextra",
        "-fvisibility=hidden",
        "-fno-plt",
        "-fdata-sections",
        "-mgeneral-regs-only",
    ],
    extra_link_args=[
        "-Wl,-z,now,-z,nodelete,-z,defs,-Bsymbolic-functions,--build-id,-soname,libpexagent.so",
        "-Wl,--sort-section=alignment",  # Small variables then share a page or two, which is all that a fork copies.
        "-Wl,-z,noseparate-code",  # Each job then makes two mappings fewer, and takes fewer page faults.
        "-static-libgcc",  # For the unwinder. Loading libgcc_s into every job would change what they load.
        "-pthread",
        "-ldl",
    ],
)

recorder = Extension(
    "pex.recorder.libpexrecorder",
    sources=sorted(
        sources("recorder", "runtimes/*/recorder", "runtimes/*/common", "arch/x86_64/recorder", "arch/x86_64/common")
        | {"pex/runtimes/recorder.c"}
        | {f"pex/agent/events/{name}.c" for name in ("blocks", "window", "writer")}
    ),
    depends=HEADERS,
    include_dirs=["pex"],
    define_macros=[("_GNU_SOURCE", None)],
    extra_compile_args=["-std=gnu11", "-O2", "-Wall", "-Wextra", "-fvisibility=hidden"],
    extra_link_args=["-Wl,-z,defs,-z,nodelete,--build-id", "-pthread"],
)

runpy.run_path("scripts/generate-abi")

setup(
    ext_modules=[agent, recorder],
    scripts=["pex/cli/launcher.c"],
    cmdclass={"build_ext": BuildLibraries, "build_scripts": BuildLaunchers, "bdist_wheel": WheelForAnyPython},
)
