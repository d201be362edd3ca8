/* Writing one thread's events into the pool's blocks. It takes no lock, and needs nothing else of the agent. */
#pragma once

#include "abi/pool.h"
#include "agent/core/agent.h"
#include "agent/events/window.h"

/* Figures that may be 0 are given through this. One that is left out is not known. */
#define KNOWN(figure) ((uint64_t)(figure) + 1)

/* model/events/kinds.py says what each kind has. */
struct event {
    enum event_kind kind;
    bool is_unpaired;
    const char *object;
    uint64_t address;
    uint64_t bytes, ticks, value; /* Through KNOWN. */
};

/* A stack, as cells of the job's data area. */
struct stack_cells {
    uint32_t cell;
    uint32_t anchor, height; /* Only if the cell is a tally's. */
};

struct block {
    struct block_header header;
    uint64_t words[BLOCK_WORDS];
};

/* Whoever makes a writer fills in the fields from `pool` on, and leaves the others 0. */
struct writer {
    struct block *block;
    uint64_t filled; /* The block's `words` and `events`. */
    uint64_t last;
    uint32_t room; /* The words that may be filled with no further look. */
    uint8_t next_slot;
    bool is_closed; /* The writer's block takes no more events. */
    uint64_t texts[(1 << SLOT_BITS) - 1];
    const char *sources[(1 << SLOT_BITS) - 1]; /* Where each text was last read from. */
    uint64_t chain, before, failures;

    struct pool_header *pool;
    struct pool_window window; /* The window moves with the block. It may begin empty, or as all of the pool. */
    uint64_t wanted;
    uint64_t owner; /* From `writer_owner`. */
    uint64_t born, area;
    enum block_origin origin;
    uint32_t store_job;
    int32_t pid, tid;
    const char *name; /* The thread's. NULL for the calling thread's own. */
};

/* Stands for the calling thread. Its blocks are not reused while it lives. */
uint64_t writer_owner(void);
uint64_t writer_owner_for(int32_t pid, int32_t tid);
/* `time` is that of the event's end. It is moved on if need be, so that no two of a writer's events have the same. */
void writer_add(struct writer *writer, const struct event *event, struct stack_cells where, uint64_t time);
/* Removes the last record if it is an event of this kind with one word, which has this address. */
bool writer_take_back(struct writer *writer, enum event_kind kind, uint64_t address);
/* Counts events that could not be had. */
void writer_lose(struct writer *writer, uint64_t count, uint64_t time);
/* Where to say that an operation of this kind is under way. NULL if there is no block. */
struct pending *writer_pending(struct writer *writer, enum event_kind kind, uint64_t time);
/* Keeps the hold in the writer's block. One with no time takes that of its address away. */
void writer_note_hold(struct writer *writer, struct pending_hold hold);
/* Sets `has_threads` in the writer's block, and in all that the job takes later. */
void writer_note_threads(struct writer *writer, uint64_t time);
/* The cells of later events are in this data area. */
void writer_change_area(struct writer *writer, uint64_t area);
/* Lets the writer's block be reused. */
void writer_finish(struct writer *writer);

HOT uint64_t writer_head(unsigned kind, uint32_t cell, bool flag) {
    return 1ull << 63 | (uint64_t)kind << KIND_SHIFT | (uint64_t)flag << FLAG_SHIFT | (uint64_t)cell << CELL_SHIFT;
}

HOT void writer_publish(struct writer *writer, unsigned kind) {
    writer->filled += (writer->wanted >> kind & 1) << 32;
    __atomic_store_n((uint64_t *)&writer->block->header.words, writer->filled, __ATOMIC_RELEASE);
}

/* An event of one word. False if it has to go through `writer_add`. */
HOT bool writer_add_quickly(struct writer *writer, enum event_kind kind, uint32_t cell, bool flag, uint64_t time) {
    uint64_t gap = likely(time > writer->last) ? time - writer->last : 1;
    if (unlikely((uint32_t)writer->filled >= writer->room) || unlikely(gap >> GAP_BITS))
        return false;
    writer->block->words[(uint32_t)writer->filled++] = writer_head(kind, cell, flag) | gap;
    writer->last += gap;
    writer_publish(writer, kind);
    return true;
}

/* As `writer_add_quickly`, for an event of two words, whose object is a constant. */
HOT bool writer_add_block_quickly(struct writer *writer, const struct event *event, uint32_t cell, uint64_t time) {
    uint64_t gap = time > writer->last ? time - writer->last : 1, slot = 0;
    while (slot < COUNT_OF(writer->sources) && writer->sources[slot] != event->object)
        slot++;
    if (unlikely(slot == COUNT_OF(writer->sources) || (uint32_t)writer->filled + 2 > writer->room || gap >> GAP_BITS ||
                 event->address >> ADDRESS_BITS || event->bytes >> (63 - ADDRESS_BITS)))
        return false;
    uint64_t *words = &writer->block->words[(uint32_t)writer->filled];
    words[0] = writer_head(event->kind, cell, false) | (slot + 1) << SLOT_SHIFT | gap;
    words[1] = event->bytes << ADDRESS_BITS | event->address;
    writer->filled += 2;
    writer->last += gap;
    writer_publish(writer, event->kind);
    return true;
}
