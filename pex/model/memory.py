"""What a job's memory was for at its peak, as the kernel counts that."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MemoryUse:
    """In bytes. Less `other_time` and `untouched`, and with all the others, `heap` adds up to `kernel_peak`."""

    heap: int
    """The most that the job's own call paths held at one time."""
    other_time: int
    """The part of that which it did not hold at the kernel's peak."""
    untouched: int
    """The part of the rest which was allocated, but not resident."""
    slack: int
    """What the allocators held besides: their headers and free blocks."""
    before: int
    """The heap from before the attach, the fork or the script's start."""
    files: int
    """Code, static variables and mapped files."""
    stacks: int
    shared: int
    """Shared memory that another process made, or that has a name."""
    pex: int
    earlier_peak: int
    """By how much a peak from before the attach was higher."""
    unexplained: int
    """Negative if the other parts come to more than the kernel counted."""

    @property
    def parts(self) -> dict[str, int]:
        return {**vars(self), "other_time": -self.other_time, "untouched": -self.untouched}

    @property
    def kernel_peak(self) -> int:
        return sum(self.parts.values())
