/* The files that a job and the runner share.
 *
 * A session's site is a directory in memory that holds `control`, `journal`, `procedures` and one data area for each
 * hooked job. */
#pragma once

#include <stdint.h>

enum { SITE_VERSION = 2 };

/* ---- control: the runner's orders ---- */

enum session_state { COLLECTING = 1, SUSPENDED = 2, STOPPED = 3 };

enum session_option {
    KEEP_PATHS = 1 << 0,
    COUNT_BUILTINS = 1 << 1,
    USE_CYCLE_COUNTER = 1 << 2,
    WITHOUT_HOOKS = 1 << 3, /* A profile needs only the journal and the job's file I/O. */
    SAMPLE_BY_TIMER = 1 << 4,
    COUNT_SYSTEM_CALLS = 1 << 5,
    TRACE_EVENTS = 1 << 6, /* See abi/pool.h. */
};

enum trouble {
    TROUBLE_NO_SPACE = 1 << 0,   /* The site's file system is full. */
    TROUBLE_TREE_FULL = 1 << 1,  /* Paths were folded for want of storage. */
    TROUBLE_TOO_DEEP = 1 << 2,   /* Paths were folded at MAX_DEPTH. */
    TROUBLE_TABLE_FULL = 1 << 3, /* Procedures went unnamed for want of storage. */
    TROUBLE_NO_ACCESS = 1 << 4,  /* A job could not open the site's files. */
    TROUBLE_FILE_LIMIT = 1 << 5, /* RLIMIT_FSIZE kept a job from writing to them. */
    TROUBLE_UNTIMED = 1 << 6,    /* Native calls were counted with no time, as their return could not be hooked. */
    TROUBLE_NO_MEMORY = 1 << 7,  /* A job had no memory or address space left for the agent. */
};

enum { MAX_DEPTH = 10000, CONTROL_SIZE = 65536, SHARED_CALIBRATIONS = 3, NATIVE_COST_WORDS = 8 };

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
    uint64_t pid_namespace; /* The runner's, by its inode. 0 where namespaces cannot be told apart, as under gVisor. */
    uint64_t site_uid;
    /* The jobs write these, so they lie apart from what every hook reads. */
    uint64_t storage_used;
    uint64_t trouble;
    uint64_t lost_calls;
    uint64_t speed_readings, speed_ticks, speed_rates; /* Weighted sums of a fixed work's times: see pace_report. */
    /* The first jobs to calibrate the native hooks leave their results for the others. */
    uint32_t calibrations_begun, calibrations_done;
    int32_t native_costs[SHARED_CALIBRATIONS][NATIVE_COST_WORDS];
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
};

enum journal_kind {
    JOB_BEGAN = 1, /* After exec or attach. The command follows the entry. */
    JOB_LAUNCHED,  /* As JOB_BEGAN, said on behalf of a program that the agent cannot enter. `status` is an `enum
                      preload`. */
    JOB_EXECUTING, /* About to exec. */
    JOB_EXITING,   /* `status` is its exit code, below the signal of a crash that it was handling. A command follows if
                      the job has changed it. */
    JOB_REAPED,    /* From the parent: `status` is the wait status, and the usage takes in its own reaped children. */
    JOB_NOTE,      /* A sentence for the report follows the entry. `status` is 1 if it tells of lost calls. */
    JOB_FORKED,    /* As JOB_BEGAN, and `parent` is in the runner's namespace. With no command, it has its parent's. */
    JOB_MOVED,     /* From the runner: the job has become the user `uid`, whose site may speak of it from now on. */
    JOB_JOINED,    /* An attach is over. `cpu_ns` is the program's own CPU time up to then. */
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

/* ---- data area: one job's counters ----
 *
 * It is a row of chunks, each of which holds structures of one kind. Chunk 0 is the header. In each group of chunks the
 * second is a directory, with a byte for the kind of each. A cell is an offset from the file's start in units of
 * CELL_SIZE. Cell 0 means none. */

enum { CELL_SIZE = 32, CHUNK_SIZE = 256, CHUNKS_IN_GROUP = 256 };

enum chunk_kind { THREADS = 1, PATHS, DETAILS, FOLDS, TALLIES };

struct area_header {
    uint32_t version;
    int32_t pid; /* The pid that the runner knows. */
    uint64_t born;
    uint32_t parked; /* The hooks are out, and a thread waits to put them back. */
    uint32_t
        site_uid; /* The user of the site that the job joined, which has its procedures and accounts for its storage. */
    uint64_t used, reserved; /* In bytes. Only the reserved part has storage behind it. */
    int64_t set_up_ns;       /* The CPU time that putting the hooks in took. */
    struct file_io io;       /* The whole job's, since its last journal entry. */
    char runtime[64];
};

/* Times are in ticks, with the hooks' cost already taken out, so a small one can be negative. */
struct figures {
    int64_t elapsed, wait;
    struct file_io io;
    int64_t disk_bytes, faults;
};

/* A call path. Most have only calls and time, so the other figures are in a `struct figures` made when needed. */
struct node {
    uint32_t parent;
    uint32_t procedure;
    uint64_t calls;
    int64_t elapsed;
    uint32_t detail;
    uint32_t next; /* In the thread's hash table. */
};

/* All that was folded below the path `node.parent`, up to the last time that the thread came out of it. */
struct fold {
    struct node node;
    uint64_t entries; /* The calls that the path itself made. */
    uint64_t unused[3];
};

/* A procedure without its paths. A thread's tally of FOLDED_PROCEDURE stands for the fold that it is in, if any, and
 * `node.parent` leads there. Its cumulative figures are the growth of the thread's totals while it was active. */
struct tally {
    struct node node;
    uint32_t thread;
    uint32_t active;    /* The procedure's calls that are now on the stack. */
    uint32_t outermost; /* Whether the present outermost one counts: it does not if the tree above has the procedure. */
    uint32_t anchor;    /* The path for which `outermost` was worked out. */
    uint64_t calls_made;
    uint64_t calls_on_entry;
    uint64_t changes;        /* The thread's, when `on_entry` was last copied whole. */
    uint64_t next_of_thread; /* The cell of another of its thread's tallies. They form a ring. */
    uint64_t unused[6];
    struct figures cumulative, on_entry;
};

struct thread_record {
    uint64_t last;    /* The tick of its latest event. What came after is not charged yet. */
    int64_t overhead; /* Ticks taken out. */
    uint32_t current; /* The node on top of its stack. */
    uint32_t root;    /* Takes the time outside every counted procedure. */
    uint64_t tallied_calls;
    struct figures totals;
    uint64_t skipped;                 /* control.skipped at `last`. */
    uint64_t mark_ticks, mark_cpu_ns; /* The latest reading of its CPU clock. */
    uint64_t end_ticks, end_cpu_ns;   /* The reading of the thread's CPU clock at exit or exec. */
    int32_t tid;
    uint32_t pooled;      /* How many earlier threads used this record. */
    uint32_t anchor;      /* While the top of its stack is a tally: the deepest path on the stack. */
    uint32_t has_evicted; /* Some of its tallies have gone to the site's totals. */
    uint64_t changes;     /* How often the totals other than elapsed time have changed. */
    char name[96];
};

/* ---- procedures: the names that a site's jobs have met, each stored once. A procedure's number is its cell. ---- */

enum procedure_kind { PYTHON_PROCEDURE = 1, BUILTIN_PROCEDURE = 2, NATIVE_PROCEDURE = 3 };

/* Procedure numbers that have no name record. */
enum { ROOT_PROCEDURE = 1, FOLDED_PROCEDURE = 2, OTHER_PROCEDURE = 3 };

enum { NAME_BUCKETS = 2048 };

/* The sum of the tallies that threads have evicted, to use their storage for other procedures. */
struct procedure_totals {
    uint64_t calls, calls_made;
    struct figures inline_figures, cumulative;
};

struct procedures_header {
    uint64_t used;
    uint64_t has_totals;
    struct procedure_totals other; /* Of OTHER_PROCEDURE. */
    uint32_t buckets[NAME_BUCKETS];
};

/* Followed by program, module, procedure, file and the path of a native object, each NUL-terminated. */
struct name_record {
    uint32_t text_size;
    uint32_t next; /* The cell of the next record in the bucket. */
    uint32_t kind;
    int32_t line;
    struct procedure_totals totals;
};

/* ---- calls: the system calls that the agent counts for all the jobs of a site, in slots of one size ---- */

enum { CALL_SLOT_SIZE = 256, CALL_FRAMES = 26, CALL_NUMBERS = 1024, FIRST_CALL_SLOT = 48 };

struct calls_header {
    uint64_t slots_used;
    uint64_t unattributed[CALL_NUMBERS]; /* The calls for which no slot was left, by number. */
};

enum slot_kind { SLOT_CALLS = 1, SLOT_OBJECT, SLOT_COUNTING, SLOT_FUNCTION };

struct call_frame {
    uint32_t slot;     /* The slot that names the code. */
    uint32_t position; /* An address in the object's file, or the index of a managed instruction. */
};

/* One thread's calls of one number from one stack. SLOT_COUNTING has no calls: it says that the job counts its own. */
struct call_slot {
    uint32_t kind; /* Written last. */
    uint32_t number;
    uint64_t count;
    int32_t pid, tid;
    uint64_t ticks; /* Of the first call. It tells a pid's owners apart. */
    uint64_t hash;
    uint32_t depth;
    uint32_t is_whole;                     /* Whether the last frame is the thread's first. */
    struct call_frame frames[CALL_FRAMES]; /* Innermost first. */
};

/* An object's path follows, with a NUL. It may fill further slots. */
struct mapping_slot {
    uint32_t kind; /* Written last. */
    uint32_t text_size;
    uint64_t inode;
};

enum { MOST_LINE_RUNS = 1 << 16 };

/* Instructions in a row that are all on one line. */
struct line_run {
    uint32_t end; /* The index of the first instruction after them. */
    uint32_t line;
};

/* A managed function. Its line runs follow, and then its file, module and qualified name, each with a NUL. They may
 * fill further slots. */
struct function_slot {
    uint32_t kind;      /* Written after the sizes. */
    uint32_t code_kind; /* See store.h. */
    int32_t first_line;
    uint32_t run_count, text_size;
};

/* ---- attach request: a page in the job's own memory, through which the runner has the agent loaded ---- */

enum attach_outcome {
    ATTACH_WAITING = 0,
    ATTACH_DONE,
    ATTACH_BUSY,    /* The job is in another session. */
    ATTACH_NO_SITE, /* The job cannot open the site, or holds the agent of another release. */
    ATTACH_NO_THREAD,
    ATTACH_NOT_LOADED, /* `library` now holds the loader's message. */
};

struct attach_request {
    uint64_t errno_location, pthread_create, pthread_detach, dlopen, dlsym, dlerror; /* The job's own functions. */
    uint64_t thread;
    int32_t tid; /* Of the thread that loads. */
    uint32_t outcome;
    int64_t fork_delay; /* For how many more naps a fork waits for the agent to be loaded. */
    char entry[16];
    char library[1024];
    char site[512];
};

/* ---- requests: a named pipe, through which a job with native code asks the runner for help ---- */

enum request_kind {
    WANT_PLAN = 1, /* For the object at `address`, in the site's file plans/NUMBER. */
    WANT_PATCHES,  /* The `number` patches at `address` written, and then the word at `answer`, or else the file
                      plans/`name`. */
    WANT_VISITS,   /* The function at `address` called by each thread that is asleep. */
    WANT_SITES,    /* As WANT_PLAN, for counting the object's system calls. */
    WANT_PLAN_WITHOUT_STUBS, /* As WANT_PLAN, for a job that reads its own stack. */
};

enum patch_answer { PATCHES_WRITTEN = 1, PATCHES_REFUSED = 2 };

struct runner_request {
    uint32_t kind;
    int32_t pid;
    uint64_t address, number, answer;
    char name[224];
};

struct patch {
    uint64_t address;
    uint8_t size;
    uint8_t bytes[7];
};

/* ---- broker: the runner's socket, for a job that has changed its user, its root directory or its namespaces ---- */

/* The name of a file in the asker's site, "agent" for the agent's library, or nothing. */
enum broker_request_kind {
    BROKER_FILE,   /* The named file, if any. */
    BROKER_COPY,   /* A copy of the agent under the asker's own root directory. */
    BROKER_LISTEN, /* The runner is to listen at the socket that comes with the request. */
};

struct broker_request {
    uint32_t kind;
    char name[64];
};

/* The file comes with it, as a descriptor. */
struct broker_answer {
    int32_t pid;            /* The asker's, in the runner's PID namespace. */
    uint32_t pid_namespace; /* As in a journal entry. */
    uint64_t born;
    uint64_t owns_site; /* The files that the asker creates belong to the site's user. */
    char site[512];
    char agent_path[1024]; /* A path of the agent's library that the site's user can read. */
};
