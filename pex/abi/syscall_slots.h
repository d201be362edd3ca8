/* A site's file `calls`: the system calls that the agent counts for all the site's jobs, in slots of one size. */
#pragma once

#include <stdint.h>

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
