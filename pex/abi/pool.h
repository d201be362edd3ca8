/* The pool: one file of a site, in which all its jobs leave their events.
 *
 * After a page of header it is a row of blocks, a page each. A thread fills one block at a time with words, so the
 * pool's size is the limit for the whole session, and an event is safe as soon as it is written. */
#pragma once

#include <stdint.h>

/* The same numbers as in model/events/kinds.py. */
enum event_kind {
    EVENT_CALL = 1,
    EVENT_RETURN,
    EVENT_EXCEPTION,
    EVENT_RESUME,
    EVENT_YIELD,
    EVENT_ALLOC,
    EVENT_FREE,
    EVENT_GC,
    EVENT_OPEN,
    EVENT_READ,
    EVENT_WRITE,
    EVENT_SYNC,
    EVENT_FAULT,
    EVENT_SWITCH,
    EVENT_LOCK,
    EVENT_UNLOCK,
    EVENT_WAIT,
    EVENT_CONNECT,
    EVENT_ACCEPT,
    EVENT_SEND,
    EVENT_RECEIVE,
    EVENT_COMMIT,
    EVENT_LOAD,
    EVENT_FORK,
    EVENT_EXEC,
    EVENT_SIGNAL,
    EVENT_EXIT,
    EVENT_SAMPLE,
    EVENT_LOST,
    EVENT_HOLD,
};

/* Records that only serve the events after them. */
enum meta_kind {
    META_MARK = 60, /* Laid out as an event. The faults and switches within its duration happened under its stack. */
    META_TEXT = 61, /* Gives its slot a new text, seven bytes to a word. */
    META_FOLD,      /* The next event's cell is a tally. This one's is the path above it, and its word the height. */
    META_TIME,      /* The record's word is added to the time. */
};

/* A record is a head, the only word with its top bit set, and the words up to the next head. The head's fields are
 * these, from the lowest bit: the ticks since the record before, the cell of the stack, the slot of its object's text
 * (0 for none), a flag, and the kind. The flag marks the end of a call whose start was not seen.
 *
 * An event has no word; or one, with an address below its bytes; or four: address, bytes, ticks that it took and value.
 * All but the address are stored plus one, so that 0 stands for none. The time is that of the event's end. */
enum { GAP_BITS = 25, CELL_BITS = 28, SLOT_BITS = 3, ADDRESS_BITS = 47 };
enum { CELL_SHIFT = 25, SLOT_SHIFT = 53, FLAG_SHIFT = 56, KIND_SHIFT = 57 };
enum { BLOCK_SIZE = 4096, BLOCK_WORDS = 454 };
/* The text of a lock or a socket may go on with this mark, one of these letters, and the lock's name or the port. */
enum { DETAIL_MARK = 31, DETAIL_LOCK = 108, DETAIL_IDLE_LOCK = 105, DETAIL_LOCAL_PORT = 112 };
/* In `recorded`, the bit that asks for an event from a lock or a semaphore that is had at once. */
enum { FREE_LOCKS_BIT = 59 };
/* The runner holds all of a pool, which may take one part in so many of its `ulimit -v`. */
enum { PARTS_OF_ALLOWANCE = 8 };

struct pool_header {
    uint64_t wanted;   /* A bit for each kind that is asked for. */
    uint64_t recorded; /* The wanted kinds, and the calls that their durations are worked out from. */
    uint64_t wraps;
    uint64_t block_count; /* Lowered if the file system runs out of room. */
    uint64_t unused[4];
    uint64_t taken;
    uint64_t unattributed;     /* Lost events that no block accounts for. */
    uint64_t full_at;          /* When a thread first found no block. */
    uint64_t lacked_addresses; /* A job could not map a block. */
};

/* A signal that may be about to end the job. */
struct fatal_signal {
    int32_t tid; /* Of the thread that it strikes. */
    uint16_t number;
    uint16_t may_recover; /* A handler has taken it, after which the job may go on. */
};

union pending_subject {
    uint64_t address;           /* Of an operation's object, such as a lock. */
    struct fatal_signal signal; /* If the kind is EVENT_SIGNAL. */
};

/* An operation that has begun and not ended, or a signal that may be fatal. */
struct pending {
    uint64_t since;
    union pending_subject subject;
    uint32_t kind; /* Written last. 0 if there is none. */
    uint32_t cell;
    char object[104]; /* The end of its text. */
};

enum { PENDING_LINES = 8 };

/* More about the second pending operation. */
struct pending_wait {
    int32_t holder_tid; /* Of its lock as it began, or 0. */
    uint32_t holder_cell;
    uint16_t lines[PENDING_LINES]; /* Where its innermost frames are, or 0. */
    uint64_t
        was_found; /* It began before the attach, and is over if its thread has another block. Its cell is not known. */
};

/* A lock that the thread took while others were waiting for it, and still holds. */
struct pending_hold {
    uint64_t address; /* Written last. 0 if there is none. */
    uint64_t since;
    uint64_t cell;
};

/* Who has written a block. The cell of a sample is its node in the sampler's store. */
enum block_origin { FROM_AGENT, FROM_SAMPLER, FROM_KERNEL };

struct block_header {
    uint64_t probe;    /* Overwritten, to make sure that the page has storage. */
    uint64_t owner;    /* 0 once its thread has moved on. */
    uint64_t sequence; /* Counts the blocks that were taken, from 1. Written last, and 0 until then. */
    uint32_t words;    /* Written after each event, in one store with `events`. */
    uint32_t events;
    int32_t pid, tid;
    uint64_t born;             /* In an agent's block, the job's start time. */
    uint64_t area;             /* The number in the name of the data area that its cells are in, or 0. */
    uint64_t chain;            /* The sequence of its writer's first block. */
    uint64_t before;           /* The writer's events before this block, lost ones too. */
    uint64_t began;            /* The time that the first record counts from. */
    uint64_t earliest;         /* No event here started sooner. */
    uint64_t lost, lost_since; /* Events that came after it, and found no block. */
    uint32_t store_job;        /* In a recorder's block, the job's number in that recorder's store. */
    uint16_t origin;
    uint16_t has_threads; /* The job has started a thread, which may have written nothing. */
    char name[16];
    struct pending pending[2]; /* A commit, and anything else, which may be a part of it. */
    struct pending_wait wait;
    struct pending_hold holds[2];
};
