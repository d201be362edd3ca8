"""Copying a site's pool into arrays. Its jobs may be running, dead, or lying."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.abi.pool import BLOCK_SIZE, BLOCK_WORDS, BlockHeader, PoolHeader
from pex.collectors.events.config import wanted_blocks
from pex.definition.model import Definition
from pex.model.columns import Column
from pex.process.untrusted import read_structure
from pex.session.site import AREA_SUFFIX, POOL, Site

BLOCK = np.dtype([("header", np.dtype(BlockHeader)), ("words", np.int64, BLOCK_WORDS)])
_BLOCKS_AT_ONCE = 64


@dataclass
class Pool:
    site: Site
    header: PoolHeader
    blocks: NDArray[Any]
    """A block that is not in use has the sequence 0."""

    def field(self, name: str) -> Column:
        """One field of every block's header. A figure that no job could have is cut down."""
        return np.asarray(np.minimum(self.blocks["header"][name], np.uint64(2**62)), np.int64)

    def block_header(self, block: int) -> BlockHeader:
        return BlockHeader.from_buffer_copy(self.blocks[block].tobytes())


def read_pool(site: Site, definition: Definition, *, is_changing: bool) -> Pool:
    """Raises OSError if a job has taken the file away."""
    with site.open(POOL) as descriptor:
        header = read_structure(PoolHeader, descriptor)
        count = min(header.taken, header.block_count, wanted_blocks(definition))
        blocks = np.zeros(count, BLOCK)
        for start in range(0, count, _BLOCKS_AT_ONCE):
            part = blocks[start : start + _BLOCKS_AT_ONCE]
            os.preadv(descriptor, [part.view(np.uint8).data], (1 + start) * BLOCK_SIZE)
            if is_changing and definition.wrap:  # A block may have been reused in mid-copy.
                again = np.zeros(len(part), BLOCK)
                os.preadv(descriptor, [again.view(np.uint8).data], (1 + start) * BLOCK_SIZE)
                part["header"]["sequence"][part["header"]["sequence"] != again["header"]["sequence"]] = 0
        return Pool(site, header, blocks)


def areas_in_use(site: Site, definition: Definition) -> set[str]:
    """The names of the data areas that the site's events point into."""
    try:
        headers = read_pool(site, definition, is_changing=False).blocks["header"]
    except OSError:
        return set()
    return {area_name(*owner) for owner in set(headers[["pid", "area"]].tolist())}


def area_name(pid: int, number: int) -> str:
    return f"{pid}-{number}{AREA_SUFFIX}"
