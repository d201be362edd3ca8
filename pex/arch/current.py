"""The one place where Python picks the architecture: this machine's modules, each imported on first use."""

import os
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Every architecture's folder has these modules, with the same names in them.
    from pex.arch.x86_64 import branches, decoding, elf_abi, machine, patching, registers, signal_frames, syscalls

__all__ = ["branches", "decoding", "elf_abi", "machine", "patching", "registers", "signal_frames", "syscalls"]

_FOLDER = os.uname().machine.replace("i686", "x86_64")  # Under `linux32` a 64-bit kernel calls itself i686.


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return import_module(f"pex.arch.{_FOLDER}.{name}")
