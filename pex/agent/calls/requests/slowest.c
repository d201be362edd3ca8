/* Keeping the slowest requests of each name in the data area. */
#include "agent/calls/requests/slowest.h"

#include <string.h>

#include "agent/calls/requests/request_log.h"
#include "agent/core/lock.h"

_Static_assert(sizeof(struct slow_request) == CHUNK_SIZE, "Each takes one chunk.");

enum { NAMES = 1024, MOST_CHUNKS = 48 };

static struct ranking {
    uint32_t procedure;
    int64_t least;                /* The latency that a request must exceed. */
    uint32_t cells[SLOWEST_KEPT]; /* Of each one's first chunk. */
} * rankings;
static uint32_t serial;

/* The name's ranking, or else the free one where it belongs. NULL if there is neither. */
static struct ranking *ranking_of(uint32_t procedure) {
    for (uint32_t at = procedure * HASH_FACTOR >> 40, left = NAMES; rankings && left--; at++)
        if (!rankings[at % NAMES].procedure || rankings[at % NAMES].procedure == procedure)
            return &rankings[at % NAMES];
    return NULL;
}

static int64_t latency_at(uint32_t cell) {
    return cell ? ((const struct slow_request *)at_cell(cell))->latency : 0;
}

static uint32_t *quickest(struct ranking *ranking) {
    uint32_t *found = ranking->cells;
    for (uint32_t *cell = found; cell < ranking->cells + SLOWEST_KEPT; cell++)
        found = latency_at(*cell) < latency_at(*found) ? cell : found;
    return found;
}

static uint32_t take_chunk(enum urgency urgency) {
    void *chunk = thread_take(SLOW_REQUESTS, urgency);
    return chunk ? cell_of(chunk) : 0;
}

/* Lengthens the chain until it holds this many items, if there is room. Returns how many it holds. */
static uint32_t reserve(struct slow_request *chunk, uint32_t items) {
    uint32_t room = ITEMS_IN_CHUNK;
    for (; room < items && (chunk->next || (chunk->next = take_chunk(FOR_PATHS))); room += ITEMS_IN_CHUNK)
        chunk = at_cell(chunk->next);
    return room;
}

/* A reader takes a request only if it finds all its items, so a kill in here leaves no mixture of two. */
static void store(uint32_t cell, struct slow_request header, struct request_log *log) {
    if (log) {
        request_log_shrink(log, MOST_CHUNKS * ITEMS_IN_CHUNK);
        uint32_t room = reserve(at_cell(cell), log->count);
        if (room < log->count)
            request_log_shrink(log, room);
        header.total = log->count;
    }
    serial++;
    for (uint32_t done = 0; cell; done += header.count, cell = header.next) {
        struct slow_request *chunk = at_cell(cell);
        header.next = chunk->next;
        header.count = clamp(header.total - done, 0, ITEMS_IN_CHUNK);
        __atomic_store_n(&chunk->serial, 0, __ATOMIC_SEQ_CST);
        *chunk = header;
        if (header.count)
            memcpy(chunk->items, log->items + done, header.count * sizeof *log->items);
        __atomic_store_n(&chunk->serial, serial, __ATOMIC_RELEASE);
    }
}

void slowest_consider(struct thread *thread, const struct request *request, struct request_log *log,
                      const struct frame *frame, int64_t latency) {
    uint32_t procedure = request->procedure->id;
    struct ranking *ranking = ranking_of(procedure);
    if (thread->is_unrecorded || session.options & TRACE_EVENTS ||
        (ranking && ranking->procedure == procedure && latency <= ranking->least))
        return;
    agent_lock();
    rankings = rankings ?: lazy_pages(NAMES * sizeof *rankings);
    uint32_t *cell = (ranking = ranking_of(procedure)) ? quickest(ranking) : NULL;
    if (cell && latency > latency_at(*cell) && (*cell || (*cell = take_chunk(FOR_NAMES)))) {
        store(*cell,
              (struct slow_request){.thread = cell_of(thread->record),
                                    .node = frame->tallied ? 0 : frame->cell,
                                    .procedure = procedure,
                                    .began = request->began,
                                    .latency = latency,
                                    .is_first = !ranking->procedure},
              log);
        ranking->procedure = procedure;
        ranking->least = latency_at(*quickest(ranking));
    }
    agent_unlock();
}

void slowest_forget(void) {
    if (!rankings) /* A store would make each forked child copy the page. */
        return;
    KERNEL(munmap, rankings, NAMES * sizeof *rankings);
    rankings = NULL;
}
