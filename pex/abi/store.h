/* A store: the file in which a recorder keeps what it sees. Any command can read one, since an entry is whole before
 * its table counts it. The recorder holds a lock on the file for as long as it lives. */
#pragma once

#include <stdint.h>

enum store_option {
    KEEP_TIMED_SAMPLES = 1 << 0,
    NATIVE_ONLY = 1 << 1, /* A managed runtime's engine is sampled as any other program. */
    WHOLE_STACKS = 1 << 2,
    NAME_WEB_REQUESTS = 1 << 3,
};

/* How samples were taken, and what stood in the way. */
enum store_remark {
    USED_EVENTS = 1 << 0,
    USED_TIMERS = 1 << 1,
    USED_POLLING = 1 << 2,
    TIMED_SAMPLES_FULL = 1 << 3,
    STACKS_FULL = 1 << 4,
    STORE_FULL = 1 << 5,
    DISK_FULL = 1 << 6,
    OUT_OF_MEMORY = 1 << 7,
    HAS_EVENTS = 1 << 8,
    SEES_KERNEL = 1 << 9,
    FEW_DESCRIPTORS = 1 << 10,
    RING_FULL = 1 << 16, /* A perf ring of the counter or the kernel event reader has dropped records. */
};

enum table_kind { JOB_TABLE, THREAD_TABLE, CODE_TABLE, NODE_TABLE, TIMED_SAMPLE_TABLE };
enum { TABLE_COUNT = TIMED_SAMPLE_TABLE + 1 };

struct table {
    uint64_t start, used, reserved; /* In bytes. */
};

struct store_header {
    uint32_t state; /* A copy of the session's state, kept by whoever changes that. */
    uint32_t options;
    uint64_t interval_ns, storage_limit;
    uint64_t origin_ns; /* The start of the collection, on the monotonic clock. */
    /* The recorder writes the rest. */
    uint64_t lost; /* Samples or system calls that could not be stored. */
    uint64_t own_cpu_ns;
    uint32_t remarks;
    int32_t holder;          /* The process in which the images' descriptors are open. */
    uint64_t followed_state; /* All that was sampled before the session came into this state is stored. */
    uint64_t settled_ns;     /* All records and requests up to this time, on the monotonic clock, are taken in. */
    struct table tables[TABLE_COUNT];
};

enum job_remark {
    NO_MEMORY_ACCESS = 1 << 0,
    UNKNOWN_PYTHON = 1 << 1,
    UNSTEADY_STACKS = 1 << 6, /* The job's stacks kept changing as they were read. */
    /* From the counter and the kernel event reader: */
    WAS_RUNNING = 1 << 16,
    NOT_FOLLOWED = 1 << 17,
    LOST_AT_EXEC = 1 << 18,
    HAS_EXITED = 1 << 19,
};

struct job_entry {
    int32_t pid, own_pid, parent;
    uint32_t uid;
    uint64_t born;
    uint64_t first_ns, ended_ns; /* From the origin. The second is 0 while the job runs. */
    uint32_t remarks;
    uint16_t exit_code; /* With HAS_EXITED. */
    uint16_t error;     /* With NOT_FOLLOWED, in a trace: the errno that says why. */
    /* From the counter. */
    uint64_t read_bytes, write_bytes, peak_memory_bytes;
    char name[16];
    uint8_t command[256]; /* Arguments with a NUL after each. */
};

struct thread_entry {
    uint32_t job;
    int32_t tid;
    uint64_t intervals; /* For how many intervals the thread was watched. */
    uint64_t cpu_ns;
    uint64_t readings, discarded;
    uint64_t lost_ns; /* CPU time for which no sample could be taken. */
    uint64_t faults;  /* From the counter, once the thread has ended. */
    char name[64];
};

/* A frame's code is a mapped file or a managed function. The ids below FIRST_CODE have no entry. The last three are
 * no frames. One lies above the first frame of an async task. A node of the others holds its parent's
 * samples of waiting for one cause, or those of its suspended tasks. */
enum { KERNEL_CODE, UNSEEN_CODE, OUTER_CODE, GENERATED_CODE, TASK_CODE, WAIT_CODE, AWAIT_CODE, FIRST_CODE };

/* Added to the number of a system call that 32-bit code made. */
enum { COMPAT_CALL = 1 << 16 };

enum code_kind { MAPPED_FILE = 1, PYTHON_FUNCTION = 2, WEB_REQUEST = 3 };

/* Followed by NUL-terminated text: a mapped file's path; a function's file, module and qualified name; or a request's
 * name, which is empty for those beyond the limit. */
struct code_entry {
    uint32_t size; /* With the text and padding. */
    uint32_t kind;
    int32_t line;
    int32_t
        descriptor; /* Of a mapped file, or -1. Holding it keeps the build that ran, whatever becomes of the path. */
    uint64_t inode, file_size, modified_ns;
    uint64_t seen_ns; /* Since 1970. */
    uint32_t job;     /* The first job that ran the code. */
    uint32_t unused;
};

/* What a node's `metrics` are: in the sampler's store, and in the system call counter's. */
enum sampler_metric { CPU_SAMPLES, WAIT_SAMPLES };
enum counter_metric { SYSTEM_CALLS };
enum { NODE_METRICS = 2 };

/* What tells apart the frames of one code. */
union frame_detail {
    uint32_t position;    /* An address in the mapped file, or a managed function's line. */
    uint32_t system_call; /* The number of the call, in the KERNEL_CODE of the system call counter. */
    uint32_t cause;       /* In WAIT_CODE. See causes.h. */
};

/* A frame of a stack, below its caller. Its metrics leave out the timed samples. */
struct node_entry {
    int32_t parent; /* -1 for a root. */
    uint32_t thread, code_id;
    union frame_detail detail;
    uint64_t metrics[NODE_METRICS];
};

/* Samples in a row of one stack. */
struct timed_sample_entry {
    uint64_t time_ns; /* From the origin. */
    uint32_t node;
    uint16_t count, is_wait;
};
