/* Writing one thread's events into the pool's blocks. It calls no function of the C library. */
#include "agent/events/writer.h"

#include <linux/prctl.h>

#include "agent/core/kernel.h"
#include "agent/events/blocks.h"

enum { LONGEST_TEXT = 2048, BYTES_IN_WORD = 7, MOST_WORDS_BUT_TEXT = 9, EVENTS_BETWEEN_TRIES = 1024 };

/* Our pid, once we have started a thread. A forked child has another. */
static pid_t threaded_job;

static void put(struct writer *writer, uint64_t word) {
    writer->block->words[(uint32_t)writer->filled++] = word;
}

static void describe(struct block_header *header, const struct writer *writer) {
    header->pid = writer->pid;
    header->tid = writer->tid;
    header->born = writer->born;
    header->area = writer->area;
    header->chain = writer->chain;
    header->before = writer->before;
    header->began = header->earliest = writer->last;
    header->origin = writer->origin;
    header->store_job = writer->store_job;
    if (!writer->name)
        KERNEL(prctl, PR_GET_NAME, header->name);
    for (size_t at = 0; writer->name && writer->name[at] && at < sizeof header->name - 1; at++)
        header->name[at] = writer->name[at];
}

void writer_finish(struct writer *writer) {
    if (writer->block) {
        struct block_header *header = &writer->block->header;
        writer->before += header->events + header->lost;
        header->pending[0].kind = header->pending[1].kind = 0;
        header->holds[0].address = header->holds[1].address = 0;
        __atomic_store_n(&header->owner, 0, __ATOMIC_RELEASE);
    }
    writer->block = NULL;
    writer->room = 0;
}

static void copy_pending(struct block_header *to, const struct block_header *from) {
    for (int i = 0; i < 2; i++) {
        to->pending[i] = from->pending[i];
        to->holds[i] = from->holds[i];
    }
    to->wait = from->wait;
}

/* In a pool that does not wrap, a thread keeps its last block, to count there what it loses. */
static __attribute__((noinline)) bool next_block(struct writer *writer, uint64_t time) {
    struct block_header former = {0};
    writer->room = 0;
    writer->is_closed = true;
    if (writer->block)
        copy_pending(&former, &writer->block->header);
    if (writer->pool->wraps)
        writer_finish(writer);
    struct taken taken = blocks_take(writer, time);
    struct block *block = taken.block;
    if ((writer->failures = !block))
        return false;
    writer_finish(writer);
    window_replace(&writer->window, taken.window);
    writer->block = block;
    writer->chain = writer->chain ?: taken.sequence;
    writer->last = time > writer->last ? time - 1 : writer->last;
    writer->filled = writer->is_closed = 0;
    for (size_t slot = 0; slot < COUNT_OF(writer->texts); slot++) {
        writer->texts[slot] = 0;
        writer->sources[slot] = NULL;
    }
    describe(&block->header, writer);
    block->header.has_threads = block->header.pid == threaded_job;
    copy_pending(&block->header, &former);
    __atomic_store_n(&block->header.sequence, taken.sequence, __ATOMIC_RELEASE);
    return true;
}

static bool make_room(struct writer *writer, size_t words, uint64_t time) {
    bool fits = writer->block && !writer->is_closed && (uint32_t)writer->filled + words <= BLOCK_WORDS;
    if (!fits && ((writer->failures && writer->failures++ % EVENTS_BETWEEN_TRIES) || !next_block(writer, time)))
        return false;
    writer->room = BLOCK_WORDS;
    return true;
}

void writer_lose(struct writer *writer, uint64_t count, uint64_t time) {
    writer->room = 0;
    writer->is_closed = true;
    if (writer->block) {
        writer->block->header.lost_since = writer->block->header.lost_since ?: time;
        writer->block->header.lost += count;
    } else {
        writer->before += count;
        __atomic_add_fetch(&writer->pool->unattributed, count, __ATOMIC_RELAXED);
    }
}

struct text {
    const char *bytes;
    size_t length;
    uint64_t hash;
};

static struct text measure(const char *bytes) {
    struct text text = {bytes, 0, 14695981039346656037u};
    while (bytes && bytes[text.length] && text.length < LONGEST_TEXT)
        text.hash = (text.hash ^ (uint8_t)bytes[text.length++]) * 1099511628211;
    return text;
}

/* Texts lie in the block that uses them, so that each block can outlive the others. */
static uint64_t slot_of(struct writer *writer, struct text text) {
    for (size_t slot = 0; slot < COUNT_OF(writer->texts); slot++)
        if (writer->texts[slot] == text.hash)
            return slot + 1;
    uint64_t slot = writer->next_slot = writer->next_slot % COUNT_OF(writer->texts) + 1;
    writer->texts[slot - 1] = text.hash;
    put(writer, writer_head(META_TEXT, 0, false) | slot << SLOT_SHIFT);
    for (size_t at = 0; at < text.length; at += BYTES_IN_WORD) {
        uint64_t word = 0;
        for (size_t byte = 0; byte < BYTES_IN_WORD && at + byte < text.length; byte++)
            word |= (uint64_t)(uint8_t)text.bytes[at + byte] << 8 * byte;
        put(writer, word);
    }
    return slot;
}

static void put_figures(struct writer *writer, const struct event *event) {
    if (event->ticks || event->value || event->address >> ADDRESS_BITS || event->bytes >> (63 - ADDRESS_BITS)) {
        put(writer, event->address & INT64_MAX);
        put(writer, event->bytes & INT64_MAX);
        put(writer, event->ticks & INT64_MAX);
        put(writer, event->value & INT64_MAX);
    } else if (event->address || event->bytes) {
        put(writer, event->bytes << ADDRESS_BITS | event->address);
    }
}

void writer_add(struct writer *writer, const struct event *event, struct stack_cells where, uint64_t time) {
    struct text text = measure(event->object);
    if (!make_room(writer, MOST_WORDS_BUT_TEXT + (text.length ? text.length / BYTES_IN_WORD + 2 : 0), time)) {
        writer_lose(writer, writer->wanted >> event->kind & 1, time);
        return;
    }
    uint64_t slot = text.length ? slot_of(writer, text) : 0, gap = time > writer->last ? time - writer->last : 1;
    if (slot)
        writer->sources[slot - 1] = text.bytes;
    writer->last += gap;
    if (gap >> GAP_BITS) {
        put(writer, writer_head(META_TIME, 0, false));
        put(writer, gap);
        gap = 0;
    }
    if (where.height) {
        put(writer, writer_head(META_FOLD, where.anchor, false));
        put(writer, where.height);
    }
    put(writer, writer_head(event->kind, where.cell, event->is_unpaired) | slot << SLOT_SHIFT | gap);
    put_figures(writer, event);
    if (event->ticks && writer->last - event->ticks < writer->block->header.earliest)
        writer->block->header.earliest = writer->last - event->ticks;
    writer_publish(writer, event->kind);
}

bool writer_take_back(struct writer *writer, enum event_kind kind, uint64_t address) {
    if (!writer->block || writer->is_closed || (uint32_t)writer->filled < 2)
        return false;
    const uint64_t *last = &writer->block->words[(uint32_t)writer->filled - 2];
    if (last[0] >> KIND_SHIFT != writer_head(kind, 0, false) >> KIND_SHIFT ||
        (last[1] & ((1ull << ADDRESS_BITS) - 1)) != address)
        return false;
    writer->last -= last[0] & ((1 << GAP_BITS) - 1);
    writer->filled -= 2 + ((writer->wanted >> kind & 1) << 32);
    __atomic_store_n((uint64_t *)&writer->block->header.words, writer->filled, __ATOMIC_RELEASE);
    return true;
}

struct pending *writer_pending(struct writer *writer, enum event_kind kind, uint64_t time) {
    return writer->block || make_room(writer, 0, time) ? &writer->block->header.pending[kind != EVENT_COMMIT] : NULL;
}

/* A third hold takes the second's place. */
void writer_note_hold(struct writer *writer, struct pending_hold hold) {
    if (!writer->block && !(hold.since && make_room(writer, 0, hold.since)))
        return;
    struct pending_hold *holds = writer->block->header.holds;
    for (int i = 0; i < 2; i++)
        holds[i].address *= holds[i].address != hold.address;
    if (hold.since) {
        struct pending_hold *place = &holds[holds[0].address != 0];
        *place = (struct pending_hold){0, hold.since, hold.cell};
        __atomic_store_n(&place->address, hold.address, __ATOMIC_RELEASE);
    }
}

void writer_note_threads(struct writer *writer, uint64_t time) {
    if (writer->block || make_room(writer, 0, time)) {
        threaded_job = writer->block->header.pid;
        writer->block->header.has_threads = true;
    }
}

void writer_change_area(struct writer *writer, uint64_t area) {
    if (writer->block && !writer->area)
        writer->block->header.area = area;
    else if (writer->area != area)
        writer->is_closed = true;
    writer->area = area;
    writer->room = 0;
}
