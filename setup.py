"""Builds the C libraries. Everything else about the package is in pyproject.toml."""

import os
import shlex
from glob import glob

from setuptools import Extension, setup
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


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


agent = Extension(
    "pex.agent.libpexagent",
    sources=sorted(glob("pex/agent/**/*.c", recursive=True)),
    depends=sorted(glob("pex/agent/**/*.h", recursive=True)),
    include_dirs=["pex/agent"],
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
        "-static-libgcc",  # For the unwinder. Loading libgcc_s into every job would change what they load.
        "-pthread",
        "-ldl",
    ],
)


def runner_library(name: str, sources: set[str]) -> Extension:
    return Extension(
        f"pex.sampler.{name}",
        sources=sorted(sources),
        depends=sorted(glob("pex/**/*.h", recursive=True)),
        include_dirs=["pex/sampler", "pex/agent"],
        define_macros=[("_GNU_SOURCE", None)],
        extra_compile_args=["-std=gnu11", "-O2", "-Wall", "-Wextra", "-fvisibility=hidden"],
        extra_link_args=["-Wl,-z,defs,-z,nodelete,--build-id", "-pthread"],
    )


def in_sampler(*patterns: str) -> set[str]:
    return {path for pattern in patterns for path in glob(f"pex/sampler/{pattern}.c")}


common = in_sampler("base", "maps", "store")
unwinding = in_sampler("native/*", "memory", "tree")
writing = in_sampler("trace/pool") | {f"pex/agent/trace/{name}.c" for name in ("blocks", "window", "writer")}
sampler = runner_library("libpexsampler", in_sampler("*", "python/*") | unwinding | writing)
counter = runner_library("libpexcounter", in_sampler("svc/*", "perf/*") | common | unwinding)
follower = runner_library("libpexfollower", in_sampler("trace/*", "perf/*") | common | writing)

setup(
    ext_modules=[agent, sampler, counter, follower],
    cmdclass={"build_ext": BuildLibraries, "bdist_wheel": WheelForAnyPython},
)
