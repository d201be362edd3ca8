"""Probes of what every session relies on: room for data areas, a clock and the library."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator

from pex.collector.data_areas import affordable_bytes, data_areas_directory
from pex.collector.probes.finding import Finding
from pex.collector.probes.trial import DEFINITION
from pex.collector.timeline import Timeline
from pex.library import Library

_ELSEWHERE = "Name another directory with --library or PEXPLORE_LIBRARY."


def data_areas(_library: Library) -> Iterator[Finding]:
    wanted = DEFINITION.max_storage_kb * 1024
    directory = data_areas_directory(wanted)
    free = shutil.disk_usage(directory).free
    found = f"{directory} has {_megabytes(free)} free."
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
        yield Finding(
            "partly",
            "The monotonic clock, which makes each counted call cost more. pex reads the cycle counter where the "
            "kernel's clock source is tsc: boot with clocksource=tsc, if the machine offers it.",
        )


def library(place: Library) -> Iterator[Finding]:
    """It is not made if it is not there."""
    folder = next(path for path in (place.collections, place.root, *place.root.parents) if os.path.exists(path))
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        yield Finding("no", f"Cannot write in {folder}: {error.strerror}. {_ELSEWHERE}")
        return
    folders = (place.definitions, place.sessions, place.collections)
    exposed = [str(path) for path in folders if path.exists() and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]
    if exposed:
        yield Finding("partly", f"{place.root} is open to other users. Close it: chmod 700 {' '.join(exposed)}")
    else:
        yield Finding("yes", f"{place.root} has {_megabytes(shutil.disk_usage(folder).free)} free.")


def _megabytes(count: int) -> str:
    return f"{count / 2**20:,.0f} MB"
