"""The probe of counting system calls, by the method that a session would choose."""

import sys
from collections.abc import Iterator

from pex.definition.toml import from_toml
from pex.doctor.finding import Finding
from pex.doctor.trial import CALLS, trial
from pex.library import Library
from pex.model.errors import PexError
from pex.session.session import Request

_DEFINITION = from_toml('type = "*PROFILE"\nsvc = true', origin="pex doctor", default_name="PROBE")
_WORK = f"import posix\nfor _ in range({CALLS}): posix.getppid()"


def counting(_library: Library) -> Iterator[Finding]:
    with trial(Request([sys.executable, "-I", "-S", "-c", _WORK]), _DEFINITION) as running:
        running.run()
        profile = running.finish().profile
    assert profile
    calls = profile.system_calls
    rows = zip(calls.name, calls.count, strict=True)
    if (counted := sum(int(count) for name, count in rows if calls.names[name] == "getppid")) != CALLS:
        raise PexError(f"{counted} of {CALLS} system calls were counted. {running.notice}".strip())
    if running.notice:
        yield Finding("partly", running.notice)
    else:
        yield Finding("yes", "Counted a command's system calls exactly: set `svc = true` in a *PROFILE definition")
