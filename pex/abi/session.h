/* The two files through which every job takes part in a session: `control` and `journal`.
 *
 * They lie in a site, which is the session's directory in memory for one user. The other headers here describe the rest
 * of its files. */
#pragma once

#include <stdint.h>

enum { SITE_VERSION = 2 };

/* ---- control: the session's state and configuration ---- */

enum session_state { COLLECTING = 1, SUSPENDED = 2, STOPPED = 3 };

enum session_option {
    KEEP_PATHS = 1 << 0,
    COUNT_BUILTINS = 1 << 1,
    USE_CYCLE_COUNTER = 1 << 2,
    WITHOUT_HOOKS = 1 << 3, /* A profile needs only the journal and the job's file I/O. */
    SAMPLE_BY_TIMER = 1 << 4,
    COUNT_SYSTEM_CALLS = 1 << 5,
    TRACE_EVENTS = 1 << 6, /* See abi/pool.h. */
    WEB_REQUESTS = 1 << 7, /* Each WSGI or ASGI call is a request. Procedures that are requests have rules. */
    TIME_SQL = 1 << 8,
    TRACK_HEAP = 1 << 9, /* Keep the heap's totals for each call path. A trace of allocations has this too. */
};

enum trouble {
    TROUBLE_NO_SPACE = 1 << 0,      /* The site's file system is full. */
    TROUBLE_TREE_FULL = 1 << 1,     /* Paths were folded for want of storage. */
    TROUBLE_TOO_DEEP = 1 << 2,      /* Paths were folded at MAX_DEPTH. */
    TROUBLE_TABLE_FULL = 1 << 3,    /* Procedures went unnamed for want of storage. */
    TROUBLE_NO_ACCESS = 1 << 4,     /* A job could not open the site's files. */
    TROUBLE_FILE_LIMIT = 1 << 5,    /* RLIMIT_FSIZE kept a job from writing to them. */
    TROUBLE_UNTIMED = 1 << 6,       /* Native calls were counted with no time, as their return could not be hooked. */
    TROUBLE_NO_MEMORY = 1 << 7,     /* A job had no memory or address space left for the agent. */
    TROUBLE_INTERRUPTED = 1 << 8,   /* Calls were lost in signal handlers that had interrupted a hook. */
    TROUBLE_NO_STATEMENTS = 1 << 9, /* A job's SQLite lacks a function that timing its statements needs. */
    TROUBLE_NO_COMMITS = 1 << 10,   /* It lacks one that finding its commits needs. */
};

enum { RECENT_FORKS = 13, RECENT_EXITS = 64, MOST_REAPERS = 16 };
enum { MAX_DEPTH = 10000, CONTROL_SIZE = 65536, SHARED_CALIBRATIONS = 3, NATIVE_COST_WORDS = 6 };

/* A job that could not write a child's end to the journal, with the usage of all the children that it has reaped. */
struct reaper {
    uint64_t pid, born;
    int64_t cpu_ns, faults, disk_bytes;
};

struct control {
    uint32_t version;
    uint32_t epoch; /* Counts the changes of state. Never 0. Written last. */
    uint32_t state;
    uint32_t options;
    uint64_t paused_at; /* When collection last went off, in ticks. */
    uint64_t skipped;   /* Ticks spent suspended before the present state. */
    uint64_t tick_rate; /* Ticks in 2^32 ns. The agent leaves the floating-point unit and its flags to the program. */
    uint64_t storage_limit;
    uint64_t storage_released; /* By the runner, which takes in the areas of ended jobs. */
    uint64_t sample_interval_ns;
    uint64_t heap_sample_bytes; /* The mean bytes between sampled allocations, or 0 to track every block. */
    uint64_t pid_namespace; /* The runner's, by its inode. 0 where namespaces cannot be told apart, as under gVisor. */
    uint64_t site_uid;
    uint64_t orphan_mark; /* The RLIMIT_LOCKS of programs that get no agent: see process/orphans.py. */
    /* The jobs write these, so they lie apart from what every hook reads. */
    uint64_t storage_used;
    uint64_t trouble;
    uint64_t lost_calls;
    uint64_t has_strict_sandbox; /* Some job's seccomp filter forbids what agent/core/files.c does to start a thread. */
    uint64_t unrecorded_exits;   /* Those of jobs that could not write to the journal. */
    uint64_t unrecorded_gaps;    /* Entries that would have told of a job or of code with no hooks. */
    uint64_t reaper_count;       /* It passes MOST_REAPERS if some had no room. */
    uint64_t quick_forks[RECENT_FORKS]; /* The first ticks of forks within which the start times' clock stood still. */
    int32_t recent_exits[RECENT_EXITS]; /* The pids of unreaped jobs whose exits are in the journal. */
    uint64_t speed_readings, speed_ticks, speed_rates; /* Weighted sums of a fixed work's times: see pace_report. */
    /* The first jobs to calibrate the native hooks leave their results for the others. */
    uint32_t calibrations_begun, calibrations_done;
    int32_t native_costs[SHARED_CALIBRATIONS][NATIVE_COST_WORDS];
    struct reaper reapers[MOST_REAPERS];
    /* Rules, each a letter and its NUL-terminated patterns, up to an empty one. See selection.c. */
    char rules[];
};

/* ---- journal: what jobs say of themselves and their children, appended with one write each ---- */

/* Whether the agent can be preloaded into a program. */
enum preload {
    NOT_RUNNABLE,           /* The exec is going to fail. */
    PRELOAD_WORKS,          /* Linked dynamically, with our own loader. */
    PRELOAD_PASSES_THROUGH, /* Static: it ignores LD_PRELOAD, and its children may inherit it. */
    PRELOAD_REFUSED,  /* The program's loader would complain or give up: it is for another architecture or C library. */
    CHANGES_IDENTITY, /* Setuid or the like, so its loader ignores the agent. */
    OUT_OF_REACH,     /* The program would take the agent, but cannot get at the library from where it starts. */
    SHARES_AGENT,     /* No new program, but a child in our memory, which counts in our data area. */
    RUNS_NOTHING,     /* The loader will only describe it, as for ldd, and would list the agent among its libraries. */
    NO_ROOM,          /* Its limit on address space is too low for both it and the agent. */
};

enum journal_kind {
    JOB_BEGAN = 1,  /* After exec or attach. The command follows the entry. */
    JOB_LAUNCHED,   /* As JOB_BEGAN, said on behalf of a program that the agent cannot enter. `status` is an `enum
                       preload`. */
    JOB_EXECUTING,  /* About to exec. */
    JOB_EXITING,    /* `status` is its exit code, below the signal of a crash that it was handling. A command follows if
                       the job has changed it. */
    JOB_REAPED,     /* From the parent: `status` is the wait status, and the usage takes in its own reaped children. */
    JOB_NOTE,       /* A sentence for the report follows the entry. `status` is an `enum note_kind`. */
    JOB_FORKED,     /* As JOB_BEGAN, and `parent` is in the runner's namespace. With no command, it has its parent's. */
    JOB_MOVED,      /* From the runner: the job has become the user `uid`, whose site may speak of it from now on. */
    JOB_JOINED,     /* The thread `status` has attached. `cpu_ns` is the program's own CPU time up to then. */
    JOB_WAITING,    /* The job waits for the runner to prepare its code. The usage is the job's so far. */
    JOB_ANSWERED,   /* That wait is over. */
    JOB_OWN_THREAD, /* The thread `status` is the agent's. It may be seen from outside before it has its name. */
};

enum note_kind {
    NOTE_REMARK,
    NOTE_LOST_CALLS, /* An unknown number are missing. */
    NOTE_NO_HOOKS,   /* The program is of a kind that cannot be counted. */
    NOTE_NO_AREA,    /* The job's hooks count its calls as lost. */
};

struct file_io {
    int64_t sync_io, async_io, read_bytes, write_bytes;
};

struct journal_entry {
    uint32_t size; /* With the text that follows. */
    uint32_t kind;
    int32_t pid;       /* The pid that the runner knows. In an entry about a child, the same as `local_pid`. */
    int32_t local_pid; /* In the writer's PID namespace, like `parent`. */
    int32_t parent;
    uint32_t pid_namespace; /* The writer's, or 0 if that is the runner's. */
    uint32_t uid;
    int32_t status;
    uint64_t born; /* The start time in /proc/PID/stat, which tells a pid's owners apart. 0 if not known. */
    uint64_t ticks;
    int64_t cpu_ns, faults, disk_bytes, peak_memory_bytes; /* All 0 if not known. */
    struct file_io io; /* Since its last entry. As a program begins, all so far by the kernel's count. */
    char name[16];
};
