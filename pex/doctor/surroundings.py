"""Probes of what every session relies on: room for data areas, a clock and the library."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pex.arch.current import machine
from pex.doctor.trial import DEFINITION, Finding
from pex.library import Library
from pex.process.procfs import is_emulated
from pex.session.shared_memory import affordable_bytes, data_areas_directory
from pex.session.timeline import Timeline

_ELSEWHERE = "Name another directory with --library or PEXPLORE_LIBRARY."
_BOUNDLESS_BYTES = 2**62
"""gVisor's file systems in memory claim nearly 2**63 bytes."""


def data_areas(_library: Library) -> Iterator[Finding]:
    wanted = DEFINITION.max_storage_kb * 1024
    directory = data_areas_directory(wanted)
    free = shutil.disk_usage(directory).free
    found = _room(directory, free)
    if affordable_bytes(directory) >= wanted:
        yield Finding("yes", found)
    else:
        cure = "Make room (docker run --shm-size), or set PEXPLORE_DATA_AREAS to another directory."
        need = f"A session takes at most a quarter of that, and may want {_megabytes(wanted)}."
        yield Finding("partly" if free else "no", f"{found} {need} {cure}")


def clock(_library: Library) -> Iterator[Finding]:
    timeline = Timeline.begin()
    if timeline.uses_cycles:
        yield Finding("yes", f"The cycle counter, at {timeline.ticks_per_ns:.2f} GHz.")
    else:
        source = machine.CYCLE_CLOCK_SOURCE
        cure = "gVisor names none" if is_emulated() else f"boot with clocksource={source}, if the machine offers it"
        yield Finding(
            "partly",
            "The monotonic clock, which makes each counted call cost more. pex reads the cycle counter where the "
            f"kernel's clock source is {source}: {cure}.",
        )


def library(located: Library) -> Iterator[Finding]:
    """The probe does not create a library that is not there."""
    folder = next(path for path in (located.collections, located.root, *located.root.parents) if os.path.exists(path))
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        yield Finding("no", f"Cannot write in {folder}: {error.strerror}. {_ELSEWHERE}")
        return
    folders = (located.definitions, located.sessions, located.collections)
    exposed = [str(path) for path in folders if path.exists() and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]
    if exposed:
        yield Finding("partly", f"{located.root} is open to other users. Close it: chmod 700 {' '.join(exposed)}")
    else:
        yield Finding("yes", _room(located.root, shutil.disk_usage(folder).free))


def _room(directory: Path, free: int) -> str:
    if free >= _BOUNDLESS_BYTES:
        return f"{directory} can be written to. Its file system does not tell how much room it has."
    return f"{directory} has {_megabytes(free)} free."


def _megabytes(count: int) -> str:
    return f"{count / 2**20:,.0f} MB"
