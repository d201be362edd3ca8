"""What `abi/thread_start.h` declares. A test holds the two together."""

from ctypes import Structure, c_int32, c_int64, c_uint32, c_uint64

THREAD_STACK_SIZE = 524288
ARENA_LAST_BIN, ARENA_THREAD_COUNT = 2128, 2176


class ThreadStart(Structure):
    _fields_ = (
        ("attributes", c_uint64 * 8),
        ("mapping", c_uint64),
        ("mapping_size", c_uint64),
        ("work", c_uint64),
        ("argument", c_uint64),
        ("arena", c_uint64),
        ("arena_slot", c_int64),
        ("next", c_uint64),
        ("tid", c_int32),
        ("was_single_threaded", c_uint32),
    )
