"""The table of runtimes, by the kind of code that each records."""

from pex.abi.store import CodeKind
from pex.runtimes.native.runtime import Native
from pex.runtimes.python.runtime import Python
from pex.runtimes.runtime import ManagedRuntime, Runtime

OWN = Python()
"""The runtime in which pex itself runs. Its engine is `sys.executable`."""
RUNTIMES: dict[int, Runtime] = {CodeKind.MAPPED_FILE: Native(), CodeKind.PYTHON_FUNCTION: OWN}
MANAGED = [runtime for runtime in RUNTIMES.values() if isinstance(runtime, ManagedRuntime)]
BY_SYMBOL_KIND = {runtime.language.kinds[0]: runtime for runtime in MANAGED}


def is_system_image(path: str) -> bool:
    return any(runtime.is_system_image(path) for runtime in RUNTIMES.values())
