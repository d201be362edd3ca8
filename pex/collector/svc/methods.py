"""The two ways to count system calls, and where each keeps its counts."""

from enum import StrEnum

STORE = "system-calls"
"""The tracepoint's counts, in the session's memory. The file is laid out as the sampler's."""
PRIVILEGE = "Exact counts need root, or CAP_PERFMON and a readable tracefs: run pex with sudo."


class Method(StrEnum):
    TRACEPOINT = "tracepoint"
    AGENT = "agent"
