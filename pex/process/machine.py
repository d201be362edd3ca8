"""A description of this machine, for the collection."""

import os
import re
from pathlib import Path

import psutil

from pex.model.collection import Machine


def this_machine() -> Machine:
    system = os.uname()
    with Path("/proc/cpuinfo").open() as processors:
        model = re.search(r"^model name\s*: (.*)", processors.read(1024), re.MULTILINE)
    processor = model[1] if model else ""
    return Machine(
        system.nodename, system.release, system.machine, processor, os.cpu_count() or 1, psutil.virtual_memory().total
    )
