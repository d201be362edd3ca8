"""Which events a trace records, how much storage they get, and creating the pool's file."""

import resource
from collections.abc import Iterable
from pathlib import Path

from pex.abi.pool import BLOCK_SIZE, FREE_LOCKS_BIT, PARTS_OF_ALLOWANCE, PoolHeader
from pex.collectors.storage import areas_bytes, samples_bytes
from pex.definition.model import Definition
from pex.model.events.kinds import ENTRIES, EventKind
from pex.session.shared_memory import affordable_bytes

JOBS = "traced-jobs"
"""In the session's memory: the jobs that the kernel's events are of. The file is laid out as the sampler's."""
OF_KERNEL = frozenset({"switch", "fault"})
OF_PROCESSES = frozenset({"fork", "exec", "exit", "load"})
"""The events of a process's lifetime, which the kernel reports for a job that has no agent."""
_KEPT_BACK = 0.1
"""A collection takes a little more room than the pool and the areas that it is made from."""


def wanted_kinds(definition: Definition) -> list[EventKind]:
    """Generators' steps come with calls and returns. A heap starts afresh at each `exec`. Holds come with
    locks, and bring the locks that had to wait."""
    kinds = {EventKind[name.upper()] for name in definition.events}
    kinds |= {EventKind.RESUME} if EventKind.CALL in kinds else set()
    kinds |= {EventKind.YIELD} if EventKind.RETURN in kinds else set()
    kinds |= {EventKind.EXEC} if EventKind.ALLOC in kinds else set()
    kinds |= {EventKind.LOCK, EventKind.HOLD} if kinds & {EventKind.LOCK, EventKind.HOLD} else set()
    return sorted(kinds)


def jobs_bytes(definition: Definition) -> int:
    """The storage for the file JOBS."""
    return max(2 * BLOCK_SIZE, definition.max_storage_kb * 1024 // 50) if needs_kernel_events(definition) else 0


def needs_kernel_events(definition: Definition) -> bool:
    return bool(definition.events & (OF_KERNEL | OF_PROCESSES))


def wanted_blocks(definition: Definition) -> int:
    others = areas_bytes(definition) * definition.uses_hooks + samples_bytes(definition) + jobs_bytes(definition)
    return max(1, int(definition.max_storage_kb * 1024 * (1 - _KEPT_BACK) - others) // BLOCK_SIZE - 1)


def create_pool(path: Path, definition: Definition) -> None:
    """The pool leaves the jobs most of the free space, and is no larger than the runner can hold under `ulimit -v`."""
    allowance = resource.getrlimit(resource.RLIMIT_AS)[0] % 2**64
    room = min(affordable_bytes(path.parent), allowance // PARTS_OF_ALLOWANCE)
    kinds = wanted_kinds(definition)
    has_free_locks = "lock" in definition.events or "hold" not in definition.events
    header = PoolHeader(
        wanted=_bits(kinds),
        recorded=_bits([*kinds, *(ENTRIES if EventKind.RETURN in kinds else ())]) | has_free_locks << FREE_LOCKS_BIT,
        wraps=definition.wrap,
        block_count=min(wanted_blocks(definition), max(0, room // BLOCK_SIZE - 1)),
    )
    with path.open("xb") as file:
        file.write(bytes(header).ljust(BLOCK_SIZE, b"\0"))
        file.truncate((1 + header.block_count) * BLOCK_SIZE)


def _bits(kinds: Iterable[EventKind]) -> int:
    return sum(1 << kind for kind in set(kinds))
