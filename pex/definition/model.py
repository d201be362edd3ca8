"""A definition: what a session is to collect, checked and with its defaults filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pex.definition.events import CATEGORIES
from pex.definition.selection import JobPattern, ProgramPattern

__all__ = ["Definition", "JobPattern", "ProgramPattern"]

MIN_INTERVAL_MS, MAX_INTERVAL_MS = 0.1, 200
MIN_STORAGE_KB, MAX_STORAGE_KB = 64, 16 * 1024 * 1024
MAX_TEXT = 1000
TRACE_STORAGE_KB = 500_000

EVENT_ATTRIBUTES = (
    "base_events",
    "program_events",
    "storage_events",
    "disk_events",
    "fault_events",
    "lock_events",
    "network_events",
    "journal_events",
    "java_events",
)


@dataclass(frozen=True)
class Definition:
    """An attribute that the type has no use for keeps its default. A field's metadata are its limits, for pydantic."""

    name: str
    text: str = field(default="", metadata={"max_length": MAX_TEXT})
    type: Literal["*STATS", "*PROFILE", "*TRACE"] = "*STATS"

    jobs: tuple[JobPattern, ...] = ()
    """Empty for *ALL."""
    threads: tuple[str, ...] = ()
    """Patterns of thread names. Empty for all."""
    programs: tuple[ProgramPattern, ...] = ()
    """Empty for all."""
    trigger: ProgramPattern | None = None
    """Collect only while this procedure is on the stack."""
    merge_jobs: bool = True
    max_storage_kb: int = field(default=100_000, metadata={"ge": MIN_STORAGE_KB, "le": MAX_STORAGE_KB})

    hierarchical: bool = False
    builtins: bool = False

    whole_stacks: bool = False
    """A job profile, which keeps each sample's stack and time, rather than a program profile's counters."""
    interval_ms: float = field(default=1.0, metadata={"ge": MIN_INTERVAL_MS, "le": MAX_INTERVAL_MS})
    system_calls: bool = False
    embed_source: bool = True
    min_cpu_percent: float = field(default=5.0, metadata={"ge": 0, "le": 100})
    """A program with a smaller share of the samples is not indexed."""

    wrap: bool = False
    """Whether a full trace drops its oldest events rather than stopping."""
    categories: tuple[str, ...] = ()
    """Keys of `events.CATEGORIES`."""
    select_events: bool = False
    base_events: tuple[str, ...] = ()
    program_events: tuple[str, ...] = ()
    storage_events: tuple[str, ...] = ()
    disk_events: tuple[str, ...] = ()
    fault_events: tuple[str, ...] = ()
    lock_events: tuple[str, ...] = ()
    network_events: tuple[str, ...] = ()
    journal_events: tuple[str, ...] = ()
    java_events: tuple[str, ...] = ()

    @property
    def keeps_paths(self) -> bool:
        """A trace does, as they are its events' call stacks."""
        return self.hierarchical or self.type == "*TRACE"

    @property
    def takes_samples(self) -> bool:
        return self.type == "*PROFILE" or "sample" in self.events

    @property
    def uses_hooks(self) -> bool:
        """Samples alone need none, so then the agent enters no job that is running."""
        return self.type != "*PROFILE" and self.events != {"sample"}

    @cached_property
    def events(self) -> frozenset[str]:
        """All that a trace records, by category or one by one. Java's events are no part of it."""
        groups = [CATEGORIES[category] for category in self.categories]
        groups += [getattr(self, attribute) for attribute in EVENT_ATTRIBUTES if attribute != "java_events"]
        return frozenset().union(*groups)


def with_trace_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the attributes whose defaults are different for a trace."""
    if given.get("type") != "*TRACE":
        return dict(given)
    selected = any(given.get(attribute) for attribute in EVENT_ATTRIBUTES)
    return {
        "max_storage_kb": TRACE_STORAGE_KB,
        "categories": ("*SLTEVT",) if selected else ("*CALLRTN",),
        "select_events": selected,
        **given,
    }
