/* The heap's totals: each job's ledger, and the file `peak` that all the jobs of a site share.
 *
 * A ledger is the file PID-TICKS.heap, made at the first allocation of a program or of a forked child. It is a header
 * and then rows, each the size of a `struct heap_site`. Rows are numbered from the file's start, and 0 means none. A
 * parent's row comes before its children's. Every figure is right at every instant, so a killed job loses nothing. */
#pragma once

#include <stdint.h>

#define LEDGER_SUFFIX ".heap"
#define PEAK_FILE "peak"
/* An empty file that all the session's users can read. A job locks the byte at its ledger's `began` while it lives. */
#define LEDGER_LOCKS "ledger-locks"

enum { LEDGER_ROW_SIZE = 128, LEDGER_FIRST_ROW = 16, GROWTH_POINTS = 64, PEAK_SLOTS = 2046 };

/* What the job's resident bytes were for, when a survey of its mappings found it largest. */
struct heap_books {
    int64_t resident; /* The sum of the next six. 0 if there has been no survey. */
    int64_t heap, files, stacks, shared, own, unknown;
    int64_t live_peak, live; /* The header's `peak` then, and the live bytes that `heap` had room for. */
    int64_t untouched;       /* What was not resident, of the blocks and of the shared pages among those. */
    int64_t before;          /* What `heap` was as the ledger began. */
    int64_t earlier_peak;    /* The kernel's peak at the attach, or 0. */
    /* For a job that is killed: its peak at the latest review, what was not resident of the mappings that are charged
     * by page, and the site that is likeliest to be filling them. */
    int64_t reviewed, room, filling_site;
};

struct ledger_header {
    uint32_t version; /* SITE_VERSION. Written last. */
    int32_t pid;      /* The pid that the runner knows. */
    uint64_t born;
    uint32_t site_uid;       /* The user of the site that has the job's procedures and its file `peak`. */
    uint32_t peak_slot;      /* Its place in that file, or PEAK_SLOTS if it has none. */
    uint64_t began;          /* The ticks in the file's name. */
    uint64_t rows, reserved; /* The rows in use, with the header's, and the bytes that have storage. */
    uint64_t folded;         /* Not 0 if paths were folded for want of storage. */
    uint64_t lost;           /* The allocations and frees that could not be booked. */
    int64_t total, peak;     /* As in the peak file, for this job alone. */
    /* Growth is kept at every multiple of `spacing` ticks, a power of two that doubles when the points run out. The
     * points are in no order, and an unused one has the time 0. A point is taken by the job's first allocation or free
     * after it, so from the latest one on, the job held its sites' `live_bytes`. */
    uint64_t spacing;
    uint64_t point_ticks[GROWTH_POINTS];
    int64_t point_bytes[GROWTH_POINTS]; /* Of the whole job. */
    struct heap_books books;
};

enum heap_row_kind {
    HEAP_NO_SITE,  /* A part of a series, or a site that is being written. */
    HEAP_THREAD,   /* A root, whose `location` is its thread's id. Later threads may carry on an ended one's. */
    HEAP_FRAME,    /* Its `location` is a line of its procedure, or 0. With no procedure it is a code address. */
    HEAP_FOLD,     /* Below a root, it stands for the callers that had no room. Its children have none of their own. */
    HEAP_MAPPINGS, /* The address space that its parent mapped, in `bytes` and `live_bytes`. No part of the heap. */
};

/* Among a native frame's `location`: the function has left by a tail call, and the address is only its entry. */
enum { HEAP_TAIL_CALL = 0x4000000000000000 };

enum heap_site_flag {
    HEAP_IS_FOLDED = 1 << 0, /* It is a fold, or the child of one. */
};

/* A call path, by line, with the blocks that were allocated right there. A free counts for the site of its block. */
struct heap_site {
    uint32_t parent;
    uint16_t account; /* The agent's own. */
    uint8_t flags;
    uint8_t kind; /* Written last. In a row of a series this byte is always 0. */
    uint32_t procedure;
    uint32_t series; /* The first row of GROWTH_POINTS words, which are its live bytes at the header's points. */
    uint64_t location;
    int64_t allocations, bytes, frees, live_bytes;
    /* The `peak` of the peak file when the site last changed. While that is still the peak, the site held `peak_bytes`
     * at the peak. Once the peak is higher, it held `live_bytes`. */
    int64_t peak_seen, peak_bytes;
    /* With no series, the site held nothing at the points before `steady_since`, and `steady_bytes` from then on. */
    uint64_t steady_since;
    int64_t steady_bytes;
    /* Of sampled figures. Those of bytes are divided by the mean bytes between samples. */
    int64_t allocations_variance, bytes_variance, live_blocks_variance, live_bytes_variance, peak_bytes_variance;
};

/* A job had a part in the peak if its slot still has its `ledger`, and `left_at` is 0 or one more than the peak. */
struct peak_slot {
    uint64_t ledger;            /* The `began` of the job's ledger, or 0. */
    int64_t bytes;              /* Its part of `total`. */
    int64_t joined_at, left_at; /* One more than the peak as it was then. */
    uint64_t has_lock;
};

struct peak_file {
    int64_t total, peak; /* The live bytes of all the site's jobs together, and the most that they have been. */
    uint64_t peak_ticks; /* When that was, to within a tick of the kernel. */
    uint64_t slots_used;
    int64_t checked_peak; /* The peak and the time when a job last looked for others that had gone. */
    uint64_t checked_ticks;
    uint64_t unused[2];
    struct peak_slot slots[PEAK_SLOTS];
};
