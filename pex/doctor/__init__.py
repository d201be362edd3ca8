"""The table of probes that `pex doctor` runs. A probe tries something for real, and yields what it found."""

from collections.abc import Callable, Iterator
from functools import partial

from pex.doctor import collecting, engines, surroundings
from pex.doctor.trial import Finding
from pex.library import Library
from pex.model.errors import PexError
from pex.runtimes.table import MANAGED

PROBES: dict[str, Callable[[Library], Iterator[Finding]]] = {
    "launch": collecting.launching,
    "attach": collecting.attaching,
    "native": collecting.hooking,
    "sample": collecting.sampling,
    "trace": collecting.tracing,
    "outside": collecting.measuring_from_outside,
    "svc": collecting.counting,
    "data areas": surroundings.data_areas,
    "clock": surroundings.clock,
    "library": surroundings.library,
    **{runtime.language.title.lower(): partial(engines.on_path, runtime) for runtime in MANAGED},
}


def run_probes(library: Library) -> Iterator[tuple[str, Finding]]:
    """An error is a finding too: its message names the cause and the cure."""
    for name, probe in PROBES.items():
        try:
            for finding in probe(library):
                yield name, finding
        except (PexError, OSError) as error:
            yield name, Finding("no", str(error))
