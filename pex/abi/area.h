/* A job's data area, which holds its counters, and the site's file `procedures`, which names what they count.
 *
 * A data area is a row of chunks, each of which holds structures of one kind. Chunk 0 is the header. In each group of
 * chunks the second is a directory, with a byte for the kind of each. A cell is an offset from the file's start in
 * units of CELL_SIZE. Cell 0 means none. */
#pragma once

#include <stdint.h>

#include "abi/causes.h"
#include "abi/session.h"

enum { CELL_SIZE = 32, CHUNK_SIZE = 256, CHUNKS_IN_GROUP = 256 };

enum chunk_kind {
    THREADS = 1,
    PATHS,
    DETAILS,
    FOLDS,
    TALLIES,
    BREAKDOWNS,
    LATENCIES,
    STATEMENTS,
    WAIT_RECORDS,
    SLOW_REQUESTS
};

struct area_header {
    uint32_t version;
    int32_t pid; /* The pid that the runner knows. */
    uint64_t born;
    uint32_t parked; /* The hooks are out, and a thread waits to put them back. */
    uint32_t
        site_uid; /* The user of the site that the job joined, which has its procedures and accounts for its storage. */
    uint64_t used, reserved; /* In bytes. Only the reserved part has storage behind it. */
    int64_t set_up_ns;       /* The CPU time of putting the hooks in, and of the threads that open files. */
    struct file_io io;       /* The whole job's, since its last journal entry. */
    char runtime[64];
    uint32_t longest_lost_call; /* The length of the longest call that found no room in a histogram. */
    uint32_t unused;
    uint64_t await_origin; /* The times of suspensions are in ticks since this one, both less `control.skipped`. */
};

/* Times are in ticks, with the hooks' cost already taken out, so a small one can be negative. */
struct figures {
    int64_t elapsed, wait;
    struct file_io io;
    int64_t disk_bytes, faults;
};

/* The parts of a breakdown that follow the causes of waiting. */
enum part { PART_AWAIT = CAUSES, PART_GC, PARTS };
enum { INLINE_PARTS = 0x7ffffffe, CUMULATIVE_PARTS };

/* The times that few nodes have, in ticks. It is found in its thread's hash table, like a child of its node. */
struct breakdown {
    uint32_t node; /* A path, a fold or a tally. */
    uint32_t role; /* INLINE_PARTS, or for a tally also CUMULATIVE_PARTS. No procedure has these numbers. */
    int64_t parts[PARTS];
    /* By cause: the task switches whose time on the run queue is still in that cause, weighted by their usual delay. */
    uint64_t switches[CAUSES];
    uint64_t last_charge;
    uint64_t unused[8];
    /* The times at which suspensions have ended, less those at which they began, and how many have not ended. */
    uint64_t await_balance, suspended;
};

/* A thread's waits that no node has yet. Times are in ticks. See agent/waits. */
struct wait_record {
    uint32_t thread;
    uint32_t open_cause;       /* Of the call that may be blocking it now, or CAUSES. */
    int64_t causes[CAUSES];    /* Of its present gap, up to that call. */
    uint64_t switches[CAUSES]; /* As in a breakdown. */
    int64_t queue_mark_ns;     /* The latest reading of the kernel's count of its time on the run queue, or 0. */
    int64_t queue_explained;   /* What has been charged to the run queue since. */
    int64_t queue_rest;        /* What the kernel counted before, and lies in other causes. */
    uint64_t has_queue_time;
    uint64_t unused[9];
};

/* Added to a node's `readings_due` when its gaps are timed again, after some were estimated. */
enum { WAS_ESTIMATED = 0x8000 };
/* Of the gaps that are not timed, one in this many is timed all the same, as a sample of them. */
enum { GAPS_PER_SAMPLE = 256 };

/* A call path. Most have only calls and time, so the other figures are in a `struct figures` made when needed. */
struct node {
    uint32_t parent;
    uint32_t procedure;
    uint64_t calls;
    int64_t elapsed;
    uint32_t detail;
    /* A gap is the time from one of the thread's events to the next, and belongs to the node on top of the stack. */
    uint16_t mean_gap;     /* In ticks. A gap that is not timed is charged this much. */
    uint16_t readings_due; /* How many more gaps are to be timed. At 0 they are estimated. See WAS_ESTIMATED. */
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

/* A call's length is its nanoseconds as a floating-point number: the exponent of two, and then these bits. */
enum { LENGTH_FRACTION_BITS = 26 };
/* The lengths in one bucket agree in the exponent and in these first bits of the fraction. */
enum { BUCKET_FRACTION_BITS = 4 };
/* The bucket with this length counts the calls that are suspended, or whose return can no longer be seen. */
enum { UNFINISHED_LENGTH = 0 };

/* One bucket of the histogram of a path's or a tally's timed calls. */
struct latency_bucket {
    uint32_t node;
    int32_t count;
    uint32_t shortest, longest;
};

/* What an item is, if it is no `enum cause` or `enum part`. */
enum item_part { ITEM_CPU = PARTS, ITEM_WAIT, ITEM_STATEMENT };
enum { SLOWEST_KEPT = 10, ITEMS_IN_CHUNK = 8 };

/* The inline ticks that one request has spent on one path, or in one SQL statement that was run there. */
struct request_item {
    uint32_t node, part;
    uint32_t statement; /* Its procedure, or 0. */
    uint32_t calls;
    int64_t time;
};

/* One chunk of one of the slowest requests. All its chunks are alike but for `next`, `count` and `items`. */
struct slow_request {
    uint32_t serial; /* No other request of the area has it. 0 while the chunk is being written. */
    uint32_t next;
    uint32_t thread, node, procedure;
    uint32_t is_first;     /* No request of its name had ended before. */
    uint32_t total, count; /* Its items in all its chunks, and in this one. */
    uint64_t began;
    int64_t latency;
    uint64_t unused[2];
    struct request_item items[ITEMS_IN_CHUNK];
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
    uint32_t pooled;       /* How many earlier threads used this record. */
    uint32_t anchor;       /* While the top of its stack is a tally: the deepest path on the stack. */
    uint16_t has_evicted;  /* Some of its tallies have gone to the site's totals. */
    uint16_t was_profiled; /* A profile has measured its overhead. See agent/calls/time/overhead.h. */
    uint64_t changes;      /* How often the totals other than elapsed time have changed. */
    char name[96];
};

/* The executions of an SQL statement by one caller, in one kind of request, on one thread. */
struct statement_key {
    uint32_t statement, caller, request; /* Procedures. The last two may be 0. */
    uint32_t thread;                     /* The cell of its record, or 0 for any thread. */
};

struct statement_record {
    struct statement_key key;
    uint64_t next;             /* The cell of the next record in the job's hash chain. */
    int64_t calls, unfinished; /* Those that have not returned yet have no time. */
    int64_t elapsed, longest;
    int64_t most_in_request;
};

/* ---- procedures: the names that a site's jobs have met, each stored once. A procedure's number is its cell. ---- */

/* The numbers are those of SymbolKind. Requests and statements are named frames: see
 * agent/calls/requests/named_frames.h. */
enum procedure_kind {
    PYTHON_PROCEDURE = 1,
    BUILTIN_PROCEDURE = 2,
    NATIVE_PROCEDURE = 3,
    REQUEST_PROCEDURE = 16,
    STATEMENT_PROCEDURE = 17,
};

/* A bit for each kind whose code a managed runtime runs. */
enum { MANAGED_KINDS = 1 << PYTHON_PROCEDURE };

/* Procedure numbers that have no name record. */
enum { ROOT_PROCEDURE = 1, FOLDED_PROCEDURE = 2, OTHER_PROCEDURE = 3 };
/* A path of this number holds the tasks that its parent started. */
enum { TASK_PROCEDURE = 4 };
/* The alias of a procedure that `pgm` leaves out, and that was counted only to follow requests. */
enum { HIDDEN_PROCEDURE = 5 };

enum { NAME_BUCKETS = 2048 };

/* The sum of the tallies that threads have evicted, to use their storage for other procedures. */
struct procedure_totals {
    uint64_t calls, calls_made;
    struct figures inline_figures, cumulative;
    int64_t inline_parts[PARTS], cumulative_parts[PARTS];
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
    uint32_t alias; /* The number of the procedure that it counts as, or 0. */
    uint32_t unused;
    struct procedure_totals totals;
};
