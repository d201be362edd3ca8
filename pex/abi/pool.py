"""The pool of events. `abi/pool.h` explains it, and a test holds the two together."""

from ctypes import Structure, c_char, c_int32, c_uint32, c_uint64
from enum import IntEnum

GAP_BITS, CELL_BITS, SLOT_BITS, ADDRESS_BITS = 25, 28, 3, 47
CELL_SHIFT, SLOT_SHIFT, FLAG_SHIFT, KIND_SHIFT = 25, 53, 56, 57
BLOCK_SIZE, BLOCK_WORDS = 4096, 472
PARTS_OF_ALLOWANCE = 8


class AsideKind(IntEnum):
    ASIDE_MARK = 60
    ASIDE_TEXT = 61
    ASIDE_FOLD = 62
    ASIDE_TIME = 63


class Outsider(IntEnum):
    FROM_SAMPLER = 1
    FROM_KERNEL = 2


class PoolHeader(Structure):
    _fields_ = (
        ("wanted", c_uint64),
        ("recorded", c_uint64),
        ("wraps", c_uint64),
        ("block_count", c_uint64),
        ("unused", c_uint64 * 4),
        ("taken", c_uint64),
        ("homeless", c_uint64),
        ("full_at", c_uint64),
        ("is_out_of_space", c_uint64),
        ("lacked_addresses", c_uint64),
    )


class Pending(Structure):
    _fields_ = (
        ("since", c_uint64),
        ("address", c_uint64),
        ("kind", c_uint32),
        ("cell", c_uint32),
        ("object", c_char * 72),
    )


class BlockHeader(Structure):
    _fields_ = (
        ("probe", c_uint64),
        ("owner", c_uint64),
        ("sequence", c_uint64),
        ("words", c_uint32),
        ("events", c_uint32),
        ("pid", c_int32),
        ("tid", c_int32),
        ("born", c_uint64),
        ("area", c_uint64),
        ("chain", c_uint64),
        ("before", c_uint64),
        ("began", c_uint64),
        ("earliest", c_uint64),
        ("lost", c_uint64),
        ("lost_since", c_uint64),
        ("is_from_outside", c_uint32),
        ("has_threads", c_uint32),
        ("name", c_char * 16),
        ("pending", Pending * 2),
    )
