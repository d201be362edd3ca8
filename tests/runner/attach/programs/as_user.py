"""Runs pex as the user whose id is the first argument, who need not be able to read this installation."""

import ctypes
import encodings.utf_8_sig  # noqa: F401
import importlib
import os
import pkgutil
import sys

import capstone  # noqa: F401

import pex
from pex.cli.main import main

PR_SET_DUMPABLE = 4

for module in pkgutil.walk_packages(pex.__path__, "pex."):
    if module.name != "pex.__main__" and not module.name.startswith(("pex.agent.", "pex.recorder.lib")):
        importlib.import_module(module.name)
pex.process.agent.agent_library()
pex.abi.libraries.recorder_library()

user = int(sys.argv.pop(1))
os.setgroups([])
os.setgid(user)
os.setuid(user)
ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
main()
