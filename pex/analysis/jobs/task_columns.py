"""The figures that a table of jobs shows, whether a row is one job or many."""

from pex.analysis.listing.listing import Priority, TableColumn

TIMES = (
    TableColumn("cpu_us", "CPU", Priority.ALWAYS),
    TableColumn("wait_us", "wait", Priority.MEDIUM),
    TableColumn("elapsed_us", "elapsed", Priority.HIGH),
)
RESOURCES = (
    TableColumn("peak_memory_bytes", "memory", Priority.HIGH, hide_if_empty=True),
    TableColumn("read_bytes", "read", Priority.MEDIUM, hide_if_empty=True),
    TableColumn("write_bytes", "written", Priority.MEDIUM, hide_if_empty=True),
    TableColumn("disk_bytes", "disk", Priority.LOW, hide_if_empty=True),
    TableColumn("faults", "faults", Priority.LOW, hide_if_empty=True),
    TableColumn("svc_calls", "syscalls", Priority.HIGH, hide_if_empty=True),
)
