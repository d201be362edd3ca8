"""Creating the sampler's store, whose header holds the sampler's configuration."""

from pathlib import Path

from pex.abi.store import StoreOption
from pex.collectors.storage import samples_bytes
from pex.definition.model import Definition
from pex.recorder.control import create_store
from pex.runtimes.table import MANAGED
from pex.session.timeline import Timeline

STORE = "samples"
"""The store's name in the session's memory."""


def interval_ns(definition: Definition) -> int:
    return round(definition.interval_ms * 1e6)


def create_samples(memory: Path, definition: Definition, timeline: Timeline) -> None:
    is_job_profile = definition.whole_stacks or definition.type == "*TRACE"
    options = StoreOption.KEEP_TIMED_SAMPLES | StoreOption.WHOLE_STACKS if is_job_profile else StoreOption(0)
    options |= StoreOption.NAME_WEB_REQUESTS if definition.web_requests and definition.type == "*PROFILE" else 0
    programs = [pattern.program.rpartition("/")[2].lower() for pattern in definition.programs]
    if any(runtime.language.title.lower() in program for program in programs for runtime in MANAGED):
        options |= StoreOption.NATIVE_ONLY
    limit = samples_bytes(definition)
    create_store(memory / STORE, timeline, options=options, interval_ns=interval_ns(definition), storage_limit=limit)
