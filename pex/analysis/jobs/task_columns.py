"""The figures that a table of jobs shows, whether a row is one job or many."""

from pex.analysis.listing.listing import Need, Shown

TIMES = (
    Shown("cpu_us", "CPU", Need.ALWAYS),
    Shown("wait_us", "wait", Need.MEDIUM),
    Shown("elapsed_us", "elapsed", Need.HIGH),
)
RESOURCES = (
    Shown("peak_memory_bytes", "memory", Need.HIGH, hide_if_empty=True),
    Shown("read_bytes", "read", Need.MEDIUM, hide_if_empty=True),
    Shown("write_bytes", "written", Need.MEDIUM, hide_if_empty=True),
    Shown("disk_bytes", "disk", Need.LOW, hide_if_empty=True),
    Shown("faults", "faults", Need.LOW, hide_if_empty=True),
    Shown("svc_calls", "syscalls", Need.HIGH, hide_if_empty=True),
)
