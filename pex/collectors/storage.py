"""Sharing `maxstg` between the jobs' data areas and the sampler. A trace's events have what these leave."""

from pex.definition.model import Definition

_SMALL_AREAS_BYTES = 4 << 20
_HEAP_AREAS_BYTES = 60 << 20
"""Enough for the call paths, and those of the heap by line, of a program that imports pandas."""


def areas_bytes(definition: Definition) -> int:
    """The storage for the jobs' data areas. In a trace they hold the call stacks."""
    limit = definition.max_storage_kb * 1024
    if definition.type == "*PROFILE" and definition.tracks_heap:
        return limit // 2
    wanted = _HEAP_AREAS_BYTES if definition.tracks_heap else _SMALL_AREAS_BYTES
    return max(limit // 5, min(limit // 2, wanted)) if definition.type == "*TRACE" else limit


def samples_bytes(definition: Definition) -> int:
    """The storage for the sampler's stacks. In a profile it has as much as the data areas may."""
    if not definition.takes_samples:
        return 0
    return definition.max_storage_kb * 1024 // 6 if definition.uses_hooks else areas_bytes(definition)
