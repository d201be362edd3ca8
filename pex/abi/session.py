"""The files that a job and the runner share. `abi/session.h` explains them, and a test holds the two together."""

from ctypes import Structure, c_char, c_int32, c_int64, c_uint8, c_uint32, c_uint64
from enum import IntEnum, IntFlag

LAYOUT_VERSION = 2
MAX_DEPTH = 10_000
CONTROL_SIZE = 65_536
SHARED_CALIBRATIONS, NATIVE_COST_WORDS = 3, 8
CELL_SIZE, CHUNK_SIZE, CHUNKS_IN_GROUP = 32, 256, 256
NAME_BUCKETS = 2048
ROOT_PROCEDURE, FOLDED_PROCEDURE, OTHER_PROCEDURE = 1, 2, 3
CALL_SLOT_SIZE, CALL_FRAMES, CALL_NUMBERS, FIRST_CALL_SLOT = 256, 26, 1024, 48
CODE_PARTS = 4


class SessionState(IntEnum):
    COLLECTING = 1
    SUSPENDED = 2
    STOPPED = 3


class SessionOption(IntFlag):
    KEEP_PATHS = 1
    COUNT_BUILTINS = 2
    USE_CYCLE_COUNTER = 4
    WITHOUT_HOOKS = 8
    SAMPLE_BY_TIMER = 16
    COUNT_SYSTEM_CALLS = 32
    TRACE_EVENTS = 64


class Trouble(IntFlag):
    TROUBLE_NO_SPACE = 1
    TROUBLE_TREE_FULL = 2
    TROUBLE_TOO_DEEP = 4
    TROUBLE_TABLE_FULL = 8
    TROUBLE_NO_ACCESS = 16
    TROUBLE_FILE_LIMIT = 32
    TROUBLE_UNTIMED = 64
    TROUBLE_NO_MEMORY = 128


class JournalKind(IntEnum):
    JOB_BEGAN = 1
    JOB_LAUNCHED = 2
    JOB_EXECUTING = 3
    JOB_EXITING = 4
    JOB_REAPED = 5
    JOB_NOTE = 6
    JOB_FORKED = 7
    JOB_MOVED = 8
    JOB_JOINED = 9


class ChunkKind(IntEnum):
    THREADS = 1
    PATHS = 2
    DETAILS = 3
    FOLDS = 4
    TALLIES = 5


class AttachOutcome(IntEnum):
    ATTACH_WAITING = 0
    ATTACH_DONE = 1
    ATTACH_BUSY = 2
    ATTACH_NO_SITE = 3
    ATTACH_NO_THREAD = 4
    ATTACH_NOT_LOADED = 5


class RequestKind(IntEnum):
    WANT_PLAN = 1
    WANT_PATCHES = 2
    WANT_VISITS = 3
    WANT_SITES = 4
    WANT_PLAN_WITHOUT_STUBS = 5


class BrokerWish(IntEnum):
    WISH_FILE = 0
    WISH_COPY = 1
    WISH_LISTEN = 2


class SlotKind(IntEnum):
    SLOT_CALLS = 1
    SLOT_OBJECT = 2
    SLOT_COUNTING = 3
    SLOT_PYTHON = 4


class PatchAnswer(IntEnum):
    PATCHES_WRITTEN = 1
    PATCHES_REFUSED = 2


class Control(Structure):
    _fields_ = (
        ("version", c_uint32),
        ("epoch", c_uint32),
        ("state", c_uint32),
        ("options", c_uint32),
        ("paused_at", c_uint64),
        ("skipped", c_uint64),
        ("tick_rate", c_uint64),
        ("storage_limit", c_uint64),
        ("storage_released", c_uint64),
        ("sample_interval_ns", c_uint64),
        ("pid_namespace", c_uint64),
        ("site_uid", c_uint64),
        ("storage_used", c_uint64),
        ("trouble", c_uint64),
        ("lost_calls", c_uint64),
        ("speed_readings", c_uint64),
        ("speed_ticks", c_uint64),
        ("speed_rates", c_uint64),
        ("calibrations_begun", c_uint32),
        ("calibrations_done", c_uint32),
        ("native_costs", c_int32 * NATIVE_COST_WORDS * SHARED_CALIBRATIONS),
    )


class FileIo(Structure):
    _fields_ = (("sync_io", c_int64), ("async_io", c_int64), ("read_bytes", c_int64), ("write_bytes", c_int64))


class JournalEntry(Structure):
    _fields_ = (
        ("size", c_uint32),
        ("kind", c_uint32),
        ("pid", c_int32),
        ("local_pid", c_int32),
        ("parent", c_int32),
        ("pid_namespace", c_uint32),
        ("uid", c_uint32),
        ("status", c_int32),
        ("born", c_uint64),
        ("ticks", c_uint64),
        ("cpu_ns", c_int64),
        ("faults", c_int64),
        ("disk_bytes", c_int64),
        ("peak_memory_bytes", c_int64),
        ("io", FileIo),
        ("name", c_char * 16),
    )


class AreaHeader(Structure):
    _fields_ = (
        ("version", c_uint32),
        ("pid", c_int32),
        ("born", c_uint64),
        ("parked", c_uint32),
        ("site_uid", c_uint32),
        ("used", c_uint64),
        ("reserved", c_uint64),
        ("set_up_ns", c_int64),
        ("io", FileIo),
        ("runtime", c_char * 64),
    )


class Figures(Structure):
    _fields_ = (("elapsed", c_int64), ("wait", c_int64), ("io", FileIo), ("disk_bytes", c_int64), ("faults", c_int64))


class Node(Structure):
    _fields_ = (
        ("parent", c_uint32),
        ("procedure", c_uint32),
        ("calls", c_uint64),
        ("elapsed", c_int64),
        ("detail", c_uint32),
        ("next", c_uint32),
    )


class Fold(Structure):
    _fields_ = (("node", Node), ("entries", c_uint64), ("unused", c_uint64 * 3))


class Tally(Structure):
    _fields_ = (
        ("node", Node),
        ("thread", c_uint32),
        ("active", c_uint32),
        ("outermost", c_uint32),
        ("anchor", c_uint32),
        ("calls_made", c_uint64),
        ("calls_on_entry", c_uint64),
        ("changes", c_uint64),
        ("next_of_thread", c_uint64),
        ("unused", c_uint64 * 6),
        ("cumulative", Figures),
        ("on_entry", Figures),
    )


class ThreadRecord(Structure):
    _fields_ = (
        ("last", c_uint64),
        ("overhead", c_int64),
        ("current", c_uint32),
        ("root", c_uint32),
        ("tallied_calls", c_uint64),
        ("totals", Figures),
        ("skipped", c_uint64),
        ("mark_ticks", c_uint64),
        ("mark_cpu_ns", c_uint64),
        ("end_ticks", c_uint64),
        ("end_cpu_ns", c_uint64),
        ("tid", c_int32),
        ("pooled", c_uint32),
        ("anchor", c_uint32),
        ("has_evicted", c_uint32),
        ("changes", c_uint64),
        ("name", c_char * 96),
    )


class ProcedureTotals(Structure):
    _fields_ = (("calls", c_uint64), ("calls_made", c_uint64), ("inline_figures", Figures), ("cumulative", Figures))


class ProceduresHeader(Structure):
    _fields_ = (
        ("used", c_uint64),
        ("has_totals", c_uint64),
        ("other", ProcedureTotals),
        ("buckets", c_uint32 * NAME_BUCKETS),
    )


class NameRecord(Structure):
    _fields_ = (
        ("text_size", c_uint32),
        ("next", c_uint32),
        ("kind", c_uint32),
        ("line", c_int32),
        ("totals", ProcedureTotals),
    )


class BrokerRequest(Structure):
    _fields_ = (("wish", c_uint32), ("name", c_char * 64))


class BrokerAnswer(Structure):
    _fields_ = (
        ("pid", c_int32),
        ("pid_namespace", c_uint32),
        ("born", c_uint64),
        ("owns_site", c_uint64),
        ("site", c_char * 512),
        ("agent_path", c_char * 1024),
    )


class AttachRequest(Structure):
    _fields_ = (
        ("errno_location", c_uint64),
        ("pthread_create", c_uint64),
        ("pthread_detach", c_uint64),
        ("dlopen", c_uint64),
        ("dlsym", c_uint64),
        ("dlerror", c_uint64),
        ("thread", c_uint64),
        ("tid", c_int32),
        ("outcome", c_uint32),
        ("fork_delay", c_int64),
        ("entry", c_char * 16),
        ("library", c_char * 1024),
        ("site", c_char * 512),
    )


class RunnerRequest(Structure):
    _fields_ = (
        ("kind", c_uint32),
        ("pid", c_int32),
        ("address", c_uint64),
        ("number", c_uint64),
        ("answer", c_uint64),
        ("name", c_char * 224),
    )


class Patch(Structure):
    _fields_ = (("address", c_uint64), ("size", c_uint8), ("bytes", c_uint8 * 7))


class CallsHeader(Structure):
    _fields_ = (("slots_used", c_uint64), ("homeless", c_uint64 * CALL_NUMBERS))


class CallFrame(Structure):
    _fields_ = (("unit", c_uint32), ("position", c_uint32))


class CallSlot(Structure):
    _fields_ = (
        ("kind", c_uint32),
        ("number", c_uint32),
        ("count", c_uint64),
        ("pid", c_int32),
        ("tid", c_int32),
        ("ticks", c_uint64),
        ("hash", c_uint64),
        ("depth", c_uint32),
        ("is_whole", c_uint32),
        ("frames", CallFrame * CALL_FRAMES),
    )


class UnitSlot(Structure):
    _fields_ = (("kind", c_uint32), ("text_size", c_uint32), ("inode", c_uint64))


class CodeSlot(Structure):
    _fields_ = (
        ("kind", c_uint32),
        ("first_line", c_int32),
        ("sizes", c_uint32 * CODE_PARTS),
        ("widths", c_uint32 * CODE_PARTS),
    )


FILE_IO = tuple(field[0] for field in FileIo._fields_)
FIGURES = ("elapsed", "wait", *FILE_IO, "disk_bytes", "faults")
"""The numbers of `Figures` in order, by the names of their metrics."""
