"""The sampler's file. `abi/store.h` explains it, and a test holds the two together."""

from ctypes import Structure, c_char, c_int32, c_uint8, c_uint32, c_uint64
from enum import IntEnum, IntFlag

KERNEL_UNIT, UNSEEN_UNIT, OUTER_UNIT, GENERATED_UNIT, FIRST_UNIT = range(5)
CALL_OF_I386 = 1 << 16


class StoreOption(IntFlag):
    KEEP_MOMENTS = 1
    NATIVE_ONLY = 2
    WHOLE_STACKS = 4


class StoreRemark(IntFlag):
    USED_EVENTS = 1
    USED_TIMERS = 2
    USED_POLLING = 4
    MOMENTS_FULL = 8
    STACKS_FULL = 16
    STORE_FULL = 32
    DISK_FULL = 64
    OUT_OF_MEMORY = 128
    HAS_EVENTS = 256
    SEES_KERNEL = 512
    FEW_DESCRIPTORS = 1024
    RING_FULL = 1 << 16


class TableKind(IntEnum):
    JOB_TABLE = 0
    THREAD_TABLE = 1
    UNIT_TABLE = 2
    NODE_TABLE = 3
    MOMENT_TABLE = 4


TABLE_COUNT = len(TableKind)


class JobRemark(IntFlag):
    NO_MEMORY_ACCESS = 1
    UNKNOWN_PYTHON = 2
    QUICK_PYTHON = 64
    WAS_RUNNING = 1 << 16
    NOT_FOLLOWED = 1 << 17
    LOST_AT_EXEC = 1 << 18
    HAS_EXITED = 1 << 19


class UnitKind(IntEnum):
    IMAGE_UNIT = 1
    PYTHON_UNIT = 2


class Table(Structure):
    _fields_ = (("start", c_uint64), ("used", c_uint64), ("reserved", c_uint64))


class StoreHeader(Structure):
    _fields_ = (
        ("state", c_uint32),
        ("options", c_uint32),
        ("interval_ns", c_uint64),
        ("storage_limit", c_uint64),
        ("origin_ns", c_uint64),
        ("lost", c_uint64),
        ("own_cpu_ns", c_uint64),
        ("remarks", c_uint32),
        ("holder", c_int32),
        ("followed_state", c_uint64),
        ("settled_ns", c_uint64),
        ("tables", Table * TABLE_COUNT),
    )


class JobEntry(Structure):
    _fields_ = (
        ("pid", c_int32),
        ("own_pid", c_int32),
        ("parent", c_int32),
        ("uid", c_uint32),
        ("born", c_uint64),
        ("first_ns", c_uint64),
        ("ended_ns", c_uint64),
        ("remarks", c_uint32),
        ("exit_code", c_uint32),
        ("read_bytes", c_uint64),
        ("write_bytes", c_uint64),
        ("peak_memory_bytes", c_uint64),
        ("name", c_char * 16),
        ("command", c_uint8 * 256),
    )


class ThreadEntry(Structure):
    _fields_ = (
        ("job", c_uint32),
        ("tid", c_int32),
        ("intervals", c_uint64),
        ("cpu_ns", c_uint64),
        ("readings", c_uint64),
        ("discarded", c_uint64),
        ("lost_ns", c_uint64),
        ("faults", c_uint64),
        ("name", c_char * 64),
    )


class UnitEntry(Structure):
    _fields_ = (
        ("size", c_uint32),
        ("kind", c_uint32),
        ("line", c_int32),
        ("descriptor", c_int32),
        ("inode", c_uint64),
        ("file_size", c_uint64),
        ("modified_ns", c_uint64),
        ("seen_ns", c_uint64),
        ("job", c_uint32),
        ("unused", c_uint32),
    )


class NodeEntry(Structure):
    _fields_ = (
        ("parent", c_int32),
        ("thread", c_uint32),
        ("unit", c_uint32),
        ("position", c_uint32),
        ("samples", c_uint64),
        ("wait_samples", c_uint64),
    )


class MomentEntry(Structure):
    _fields_ = (("time_ns", c_uint64), ("node", c_uint32), ("count", c_uint32))
