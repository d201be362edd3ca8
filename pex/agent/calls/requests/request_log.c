/* What one request in progress has spent, by call path. */
#include "agent/calls/requests/request_log.h"

#include <string.h>

#include "agent/calls/name_table.h"
#include "agent/calls/requests/requests.h"
#include "agent/core/lock.h"

/* Only the pages of a log that are used take memory. A request that finds none left keeps only its latency. */
enum { MOST_LOGS = 2048 };

static struct request_log *spare, *made;
static unsigned made_count;

/* A pool's workers add to a log too. A signal handler may find it locked by its own thread, so patience is limited. */
static bool lock_log(struct request_log *log) {
    enum { PATIENCE = 64 };
    for (int tries = 0; unlikely(__atomic_exchange_n(&log->is_locked, true, __ATOMIC_ACQUIRE)); tries++)
        if (tries == PATIENCE || KERNEL(sched_yield))
            return false;
    return true;
}

static void unlock_log(struct request_log *log) {
    __atomic_store_n(&log->is_locked, false, __ATOMIC_RELEASE);
}

static struct request_log *take_log(void) {
    struct request_log *log = spare;
    if (log) {
        spare = log->next_spare;
    } else if (made_count < MOST_LOGS && (log = lazy_pages(sizeof *log))) {
        log->next_made = made;
        made = log;
        made_count++;
    }
    return log;
}

static __attribute__((noinline)) struct request_log *open_log(struct thread *thread, struct request *request,
                                                              uint64_t number) {
    struct hold hold = thread_hold(thread);
    agent_lock();
    struct request_log *log = request->log;
    if (!log && request->number == number && !(request->lacks_log = !(log = take_log()))) {
        log->count = 0;
        log->number = number;
        __atomic_store_n(&request->log, log, __ATOMIC_RELEASE);
    }
    agent_unlock();
    thread_release(thread, hold);
    return log;
}

void request_log_add(struct thread *thread, uint64_t number, struct request_item item) {
    struct request *request = requests_find(number);
    struct request_log *log = request && !request->lacks_log ? request->log ?: open_log(thread, request, number) : NULL;
    if (!log || !lock_log(log))
        return;
    if (likely(log->number == number)) {
        if (unlikely(log->count == LOG_ROOM))
            request_log_shrink(log, LOG_ROOM / 2);
        log->items[log->count++] = item;
    }
    unlock_log(log);
}

struct request_log *request_log_close(struct request *request) {
    struct request_log *log = request->log;
    if (!log || !lock_log(log))
        return NULL;
    bool is_own = log->number == request->number;
    log->number = 0;
    unlock_log(log);
    return is_own ? log : NULL;
}

static void add_up(struct request_log *log) {
    uint32_t kept = 0;
    memset(log->places, 0, sizeof log->places);
    for (const struct request_item *item = log->items; item < log->items + log->count; item++) {
        uint64_t key = nodes_key(item->node, item->statement + item->part);
        for (uint32_t at = key * HASH_FACTOR >> 40;; at++) {
            uint16_t *place = &log->places[at % COUNT_OF(log->places)];
            if (!*place) {
                log->items[kept] = *item;
                *place = ++kept;
                break;
            }
            struct request_item *like = &log->items[*place - 1];
            if (like->node == item->node && like->statement == item->statement && like->part == item->part) {
                like->calls += item->calls;
                like->time += item->time;
                break;
            }
        }
    }
    log->count = kept;
}

static bool is_root(uint32_t path) {
    const struct node *node = at_cell(path);
    return !path || !node->parent || name_table_kind(node->procedure) == REQUEST_PROCEDURE;
}

void request_log_shrink(struct request_log *log, uint32_t most) {
    enum { FIRST_LIMIT_NS = 2000, ROUNDS = 36, ROUNDS_OF_NAMED_STATEMENTS = 10 };
    add_up(log);
    for (int round = 0; log->count > most && round < ROUNDS; round++) {
        int64_t limit = ticks_of_ns(FIRST_LIMIT_NS) << round;
        for (struct request_item *item = log->items; item < log->items + log->count; item++) {
            if (item->time >= limit)
                continue;
            if (item->statement && round >= ROUNDS_OF_NAMED_STATEMENTS)
                item->statement = OTHER_PROCEDURE;
            for (int steps = 1 + round * round / 8; steps-- && !is_root(item->node);) {
                item->node = ((const struct node *)at_cell(item->node))->parent;
                item->calls = item->statement ? item->calls : 0;
            }
        }
        add_up(log);
    }
    log->count = log->count < most ? log->count : most;
}

void request_log_hand_on(struct thread *thread, const struct request_log *log, uint64_t number) {
    for (uint32_t at = 0; at < log->count; at++)
        request_log_add(thread, number, log->items[at]);
}

void request_log_end(struct request *request) {
    request->lacks_log = false;
    if (!request->log)
        return;
    agent_lock();
    request->log->number = 0;
    request->log->next_spare = spare;
    spare = request->log;
    request->log = NULL;
    agent_unlock();
}

void request_logs_unmap(void) {
    for (struct request_log *log = made; log; log = made) {
        made = log->next_made;
        KERNEL(munmap, log, sizeof *log);
    }
    spare = NULL;
    made_count = 0;
}
