"""The two ways to count system calls, and where each keeps its counts."""

from enum import StrEnum

from pex.definition.model import Definition
from pex.process.procfs import is_emulated

STORE = "system-calls"
"""The tracepoint's counts, in the session's memory. The file is laid out as the sampler's."""
PRIVILEGE = (
    "Exact counts need tracepoints, which gVisor does not have."
    if is_emulated()
    else "Exact counts need root, or CAP_PERFMON and a readable tracefs: run pex with sudo."
)


class Method(StrEnum):
    TRACEPOINT = "tracepoint"
    AGENT = "agent"


def cure_for(definition: Definition) -> str:
    """What it would take to have exact counts."""
    return "Exact counts need a session without `heap`." if definition.enters_jobs else PRIVILEGE
