"""The probe of a managed runtime's engines on PATH."""

import os
from collections.abc import Iterator
from contextlib import suppress

from pex.doctor.trial import Finding, collect_calls, require_exact_calls
from pex.library import Library
from pex.model.errors import PexError
from pex.runtimes.runtime import ManagedRuntime
from pex.runtimes.trials import Engine, Program


def on_path(runtime: ManagedRuntime, _library: Library) -> Iterator[Finding]:
    seen = set()
    for command in _commands(runtime):
        if (engine := runtime.trials().identify(command)) and engine.executable not in seen:
            seen.add(engine.executable)
            yield _try(runtime, engine, f"{engine.title}, {command}")
    if not seen:
        yield Finding("no", f"There is none on PATH. pex counts the calls of {runtime.language.supported}.")


def _commands(runtime: ManagedRuntime) -> list[str]:
    """In the order of PATH, with each file once."""
    commands: dict[str, str] = {}
    for folder in os.get_exec_path():
        with suppress(OSError):
            for name in sorted(filter(runtime.is_engine, os.listdir(folder))):
                commands.setdefault(os.path.realpath(os.path.join(folder, name)), os.path.join(folder, name))
    return list(commands.values())


def _try(runtime: ManagedRuntime, engine: Engine, title: str) -> Finding:
    if not engine.is_supported:
        return Finding("no", f"{title}: only whole jobs are measured. For functions, use {runtime.language.supported}.")
    try:
        require_exact_calls(collect_calls(runtime.trials().command(Program.CALLING, engine.executable)))
    except (PexError, OSError) as error:
        return Finding("no", f"{title}: {error}")
    return Finding("yes", title)
