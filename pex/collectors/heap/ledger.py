"""Copying jobs' ledgers and the sites' peaks, which `abi/heap.h` explains. A job may be running, dead, or lying."""

import ctypes
import os
from contextlib import suppress
from dataclasses import dataclass

from pex.abi.heap import LEDGER_FIRST_ROW, LEDGER_ROW_SIZE, PEAK_FILE, PEAK_SLOTS, LedgerHeader, PeakFile
from pex.abi.session import SITE_VERSION
from pex.process.untrusted import read_structure, stored_bytes
from pex.session.process_table import ProcessEntry
from pex.session.site import Site

LARGEST_TICK = 2**62


class DamagedLedger(Exception):
    """The file is not what the agent writes."""


@dataclass
class Ledger:
    """The heap of one program of one job."""

    name: str
    header: LedgerHeader
    rows: bytes
    """With those of the header."""
    process: ProcessEntry
    replaced_tick: int | None = None
    """When an exec ended its program."""
    estimated_bytes: int = 0
    """What has been added to a killed job's figures."""

    @property
    def ended_tick(self) -> int | None:
        return self.replaced_tick or self.process.ended_tick

    def has_part_in(self, peak: PeakFile) -> bool:
        if self.header.peak_slot >= PEAK_SLOTS:
            return False
        slot = peak.slots[self.header.peak_slot]
        return slot.ledger == self.header.began and (not slot.left_at or slot.left_at > peak.peak)


def copy_ledger(site: Site, name: str) -> tuple[LedgerHeader, bytes] | None:
    """None if the job has only just made the file."""
    with site.open(name) as descriptor:
        if not (header := read_structure(LedgerHeader, descriptor)).version:
            return None
        size, stored = header.rows * LEDGER_ROW_SIZE, stored_bytes(descriptor)
        is_sound = header.version == SITE_VERSION and header.pid > 0 and 0 < header.began < LARGEST_TICK
        if not is_sound or header.rows < LEDGER_FIRST_ROW or max(size, header.reserved, ctypes.sizeof(header)) > stored:
            raise DamagedLedger
        return header, os.pread(descriptor, size, 0).ljust(size, b"\0")


def copy_peak(site: Site) -> PeakFile:
    with suppress(OSError), site.open(PEAK_FILE) as descriptor:
        return read_structure(PeakFile, descriptor)
    return PeakFile()
