/* The files that a job and the runner share. collector/layout.py declares the same, and a test holds the two together.
 *
 * A session's site is a directory in memory that holds `control`, `journal` and one data area for each hooked job. */
#pragma once

#include <stdint.h>

enum { LAYOUT_VERSION = 1 };

/* ---- control: the runner's orders ---- */

enum session_state { COLLECTING = 1, SUSPENDED = 2, STOPPED = 3 };

enum session_option {
    KEEP_PATHS = 1,
    COUNT_BUILTINS = 2,
    USE_CYCLE_COUNTER = 4,
    WITHOUT_HOOKS = 8, /* A profile needs only the journal and the job's file I/O. */
    SAMPLE_BY_TIMER = 16,
    COUNT_SYSTEM_CALLS = 32,
    TRACE_EVENTS = 64, /* See trace/pool_layout.h. */
};

enum trouble {
    TROUBLE_NO_SPACE = 1,    /* The site's file system is full. */
    TROUBLE_TREE_FULL = 2,   /* Paths were folded for want of storage. */
    TROUBLE_TOO_DEEP = 4,    /* Paths were folded at MAX_DEPTH. */
    TROUBLE_TABLE_FULL = 8,  /* Procedures went unnamed, or threads uncounted, for want of storage. */
    TROUBLE_NO_ACCESS = 16,  /* A job could not open the site's files. */
    TROUBLE_FILE_LIMIT = 32, /* RLIMIT_FSIZE kept a job from writing to them. */
    TROUBLE_UNTIMED = 64,    /* Native calls were counted with no time, as their return could not be hooked. */
};

enum { MAX_DEPTH = 10000, CONTROL_SIZE = 65536 };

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
    /* The jobs write these, so they lie apart from what every hook reads. */
    uint64_t storage_used;
    uint64_t trouble;
    uint64_t lost_calls;
    uint64_t speed_readings, speed_ticks; /* How often the jobs have timed a fixed piece of work, and its total time. */
    char agent_path[1024];                /* For LD_PRELOAD. */
    /* Rules, each a letter and its NUL-terminated patterns, up to an empty one. See selection.c. */
    char rules[];
};

/* ---- journal: what jobs say of themselves and their children, appended with one write each ---- */

enum journal_kind {
    JOB_BEGAN = 1, /* After fork, exec or attach. The command follows the entry. */
    JOB_LAUNCHED,  /* The same, said on behalf of a program that the agent cannot enter. `status` is its welcome. */
    JOB_EXECUTING, /* About to exec. */
    JOB_EXITING,   /* `status` is its exit code, below the signal of a crash that it was handling. */
    JOB_REAPED,    /* From the parent: `status` is the wait status, and the usage takes in its own reaped children. */
    JOB_NOTE,      /* A sentence for the report follows the entry. */
};

struct file_io {
    int64_t sync_io, async_io, read_bytes, write_bytes;
};

struct journal_entry {
    uint32_t size; /* With the text that follows. */
    uint32_t kind;
    int32_t pid, parent;
    uint32_t uid;
    int32_t status;
    uint64_t born; /* The start time in /proc/PID/stat, which tells a pid's owners apart. 0 if not known. */
    uint64_t ticks;
    int64_t cpu_ns, faults, disk_bytes, peak_memory_bytes; /* All 0 if not known. */
    struct file_io io;                                     /* Since its last entry. */
    char name[16];
};

/* ---- data area: one job's counters ----
 *
 * A cell is an offset from the area's start in units of CELL_SIZE. Cell 0 means none. */

enum { CELL_SIZE = 32 };

enum region_kind { THREADS, NAMES, PATHS, DETAILS, TALLIES, REGION_COUNT };

struct region {
    uint64_t start, used, reserved, size; /* In bytes. Only the reserved part has storage behind it. */
};

struct area_header {
    uint32_t version;
    int32_t pid;
    uint64_t born;
    uint32_t parked; /* The hooks are out, and a thread waits to put them back. */
    uint32_t unused;
    struct file_io io; /* The whole job's, since its last journal entry. */
    char runtime[64];
    struct region regions[REGION_COUNT];
};

enum procedure_kind { PYTHON_PROCEDURE = 1, BUILTIN_PROCEDURE = 2, NATIVE_PROCEDURE = 3 };

/* Procedure numbers that have no name record. */
enum { ROOT_PROCEDURE = 1, FOLDED_PROCEDURE = 2, OTHER_PROCEDURE = 3, FIRST_PROCEDURE = 4 };

/* Followed by program, module, procedure, file and the path of a native object, each NUL-terminated. */
struct name_record {
    uint32_t size; /* With the text and padding. */
    uint32_t procedure;
    uint32_t kind;
    int32_t line;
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

/* A procedure without its paths, or (FOLDED_PROCEDURE) all that was folded below the path `node.parent`.
 * Its cumulative figures are the growth of the thread's totals while it was active. */
struct tally {
    struct node node;
    uint32_t thread;
    uint32_t active;    /* Its calls that are now on the stack. */
    uint32_t outermost; /* Whether the present outermost one counts: it does not if the tree above has the procedure. */
    uint32_t anchor;    /* The path for which `outermost` was worked out. */
    uint64_t calls_made;
    uint64_t calls_on_entry;
    uint64_t changes; /* The thread's, when `on_entry` was last copied whole. */
    uint64_t unused[3];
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
    uint64_t end_ticks, end_cpu_ns;   /* The same at exit or exec. */
    int32_t tid;
    uint32_t pooled; /* How many earlier threads used this record. */
    uint32_t anchor; /* While the top of its stack is a tally: the deepest path on the stack. */
    uint32_t unused;
    uint64_t changes; /* How often the totals other than elapsed time have changed. */
    char name[96];
};

/* ---- calls: the system calls that the agent counts for all the jobs of a site, in slots of one size ---- */

enum { CALL_SLOT_SIZE = 256, CALL_FRAMES = 26, CALL_NUMBERS = 1024, FIRST_CALL_SLOT = 48 };

struct calls_header {
    uint64_t slots_used;
    uint64_t homeless[CALL_NUMBERS]; /* The calls for which no slot was left, by number. */
};

enum slot_kind { SLOT_CALLS = 1, SLOT_OBJECT, SLOT_COUNTING, SLOT_PYTHON };

struct call_frame {
    uint32_t unit;     /* The slot that names the code. */
    uint32_t position; /* An address in the object's file, or the index of a Python instruction. */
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
struct unit_slot {
    uint32_t kind; /* Written last. */
    uint32_t text_size;
    uint64_t inode;
};

enum { CODE_PARTS = 4 };

/* A Python code object. Its file, module, qualified name and line table follow as CPython holds them, and may fill
 * further slots. */
struct code_slot {
    uint32_t kind; /* Written after the sizes. */
    int32_t first_line;
    uint32_t sizes[CODE_PARTS];
    uint32_t widths[CODE_PARTS]; /* The bytes of one letter. */
};

/* ---- attach request: a page in the job's own memory, through which the runner has the agent loaded ---- */

enum attach_outcome {
    ATTACH_WAITING = 0,
    ATTACH_DONE,
    ATTACH_BUSY,    /* It is in another session. */
    ATTACH_NO_SITE, /* It cannot open the site, or holds the agent of another release. */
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
    WANT_PLAN = 1, /* For the object at `address`, in the file SITE.plans/NUMBER. */
    WANT_PATCHES,  /* The `number` patches at `address` written, and then the word at `answer`. */
    WANT_VISITS,   /* The function at `address` called by each thread that is asleep. */
    WANT_SITES,    /* As WANT_PLAN, for counting its system calls. */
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
