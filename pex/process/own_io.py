"""A job's own I/O, from kernel counters that also take in every child that the job has reaped."""

from dataclasses import dataclass, field

from pex.model.job import Usage
from pex.process.procfs import IO_METRICS, io_counters, read_stat


@dataclass
class OwnIo:
    """A process's counters hold its live threads, its ended threads and its reaped children. A thread's hold it alone.

    So between two readings with no child reaped, all growth is the job's own. Otherwise only that of its threads is.
    """

    own: Usage = field(default_factory=dict)
    with_children: Usage = field(default_factory=dict)
    threads: dict[str, Usage] = field(default_factory=dict)
    """Each thread's counters, by its tid as a string, which JSON needs."""
    children_usage: int = 0
    """`Stat.children_usage` just before the last reading."""

    def read(self, pid: int, tids: list[int], children_usage: int) -> Usage:
        """Totals since the job started, or none if we may not read them. `children_usage` is from a fresh `Stat`."""
        threads = {str(tid): counters for tid in tids if (counters := io_counters(pid, tid))}
        with_children, stat = io_counters(pid), read_stat(pid)
        if not with_children or stat is None:
            return {}
        self.advance(with_children, threads, stat.children_usage)
        self.children_usage = children_usage
        return self.own

    def advance(self, with_children: Usage, threads: dict[str, Usage], children_usage_after: int) -> None:
        for name in IO_METRICS:
            if children_usage_after == self.children_usage:
                growth = with_children[name] - self.with_children.get(name, 0)
            else:
                growth = sum(max(0, now[name] - self.threads.get(tid, {}).get(name, 0)) for tid, now in threads.items())
            self.own[name] = self.own.get(name, 0) + growth
        self.with_children, self.threads = with_children, threads
