/* The records of SQL statements in the data area. Any thread may add to one, so all additions are atomic. */
#include "agent/sql/executions.h"

#include <string.h>

#include "agent/calls/requests/request_log.h"
#include "agent/calls/requests/requests.h"
#include "agent/core/lock.h"
#include "agent/core/per_thread.h"
#include "agent/sql/callers.h"

enum {
    /* Past the first number of records threads share new ones, and past the second statements and callers do too. */
    MOST_BY_THREAD = 8192,
    MOST_RECORDS = 16384,
    BUCKETS = 4096,
    REPEATS = 4096,
    KEPT = 6,
};

struct records {
    size_t count;
    uint32_t spare; /* The next free cell in the latest chunk, or 0. */
    uint32_t buckets[BUCKETS];
    /* How often the latest requests have run each statement. */
    struct repeat {
        uint64_t request, used_at;
        uint32_t cell, calls;
    } repeats[REPEATS + SQL_PLACES];
};

struct procedure *(*sql_supersede_drivers)(enum sql_dialect dialect);

static struct sql_memory memory;

static PER_THREAD struct kept {
    const void *key;
    struct execution execution;
} kept[KEPT];

static uint32_t *bucket_of(struct records *records, struct statement_key key) {
    uint64_t hash = sql_mix(0, (uint64_t)key.statement << 32 | key.caller);
    return &records->buckets[sql_mix(hash, (uint64_t)key.request << 32 | key.thread) % BUCKETS];
}

static uint32_t find(struct records *records, struct statement_key key) {
    uint32_t cell = __atomic_load_n(bucket_of(records, key), __ATOMIC_ACQUIRE);
    for (const struct statement_record *record; cell; cell = record->next)
        if (record = at_cell(cell), !memcmp(&record->key, &key, sizeof key))
            break;
    return cell;
}

static uint32_t add(struct records *records, struct statement_key key, enum urgency urgency) {
    agent_lock();
    uint32_t cell = find(records, key);
    void *chunk = cell || records->spare ? NULL : thread_take(STATEMENTS, urgency);
    if (!cell && (cell = chunk ? cell_of(chunk) : records->spare)) {
        struct statement_record *record = at_cell(cell);
        *record = (struct statement_record){.key = key, .next = *bucket_of(records, key)};
        __atomic_store_n(bucket_of(records, key), cell, __ATOMIC_RELEASE);
        records->spare = (uintptr_t)(record + 1) % CHUNK_SIZE ? cell + sizeof *record / CELL_SIZE : 0;
        records->count++;
    }
    agent_unlock();
    return cell;
}

static uint32_t find_or_add(struct records *records, struct statement_key key) {
    uint32_t cell = find(records, key);
    if (!cell && records->count >= MOST_BY_THREAD)
        key.thread = 0, cell = find(records, key);
    if (!cell && records->count < MOST_RECORDS)
        cell = add(records, key, FOR_TALLIES);
    key = (struct statement_key){.statement = OTHER_PROCEDURE, .request = key.request};
    return cell ?: find(records, key) ?: add(records, key, FOR_TOTALS);
}

static uint32_t id_of(struct procedure *procedure) {
    if (procedure && !__atomic_load_n(&procedure->published, __ATOMIC_ACQUIRE)) {
        agent_lock();
        procedure_publish(procedure);
        agent_unlock();
    }
    return procedure ? procedure->id : 0;
}

struct execution execution_begin(const struct sql_visit *visit, struct procedure *statement, uint32_t calls) {
    const struct thread *thread = visit->thread;
    bool has_stack = thread->counting && thread->top != thread->base;
    if (!session_is_collecting() || (!has_stack && has_trigger()))
        return (struct execution){0};
    const struct request *request = has_stack ? requests_current(thread) : NULL;
    struct statement_key key = {id_of(statement), id_of(has_stack ? sql_caller(thread) : NULL),
                                id_of(request ? request->procedure : NULL),
                                thread->record && !thread->is_unrecorded ? cell_of(thread->record) : 0};
    struct records *records = sql_memory(&memory, sizeof *records);
    uint32_t cell = records ? find_or_add(records, key) : 0;
    if (!cell) {
        __atomic_add_fetch(&control.lost_calls, calls, __ATOMIC_RELAXED);
        return (struct execution){0};
    }
    struct statement_record *record = at_cell(cell);
    __atomic_add_fetch(&record->calls, calls, __ATOMIC_RELAXED);
    __atomic_add_fetch(&record->unfinished, calls, __ATOMIC_RELAXED);
    return (struct execution){area_number, request ? request->number : 0, cell, calls, calls, .since = sql_clock()};
}

static struct statement_record *record_of(const struct execution *execution) {
    return execution->cell && execution->area_number == area_number ? at_cell(execution->cell) : NULL;
}

void execution_add_calls(struct execution *execution, uint32_t calls) {
    struct statement_record *record = record_of(execution);
    if (!record)
        return;
    __atomic_add_fetch(&record->calls, calls, __ATOMIC_RELAXED);
    __atomic_add_fetch(&record->unfinished, calls, __ATOMIC_RELAXED);
    execution->calls += calls;
    execution->unfinished += calls;
}

static void raise_to(int64_t *peak, int64_t value) {
    for (int64_t seen = *peak; seen < value;)
        if (__atomic_compare_exchange_n(peak, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            break;
}

/* A new entry takes the place of the one that was last used longest ago, whose request has most likely ended. */
static uint32_t count_in_request(const struct execution *execution) {
    struct records *records = sql_memory(&memory, sizeof *records);
    struct repeat *first =
        &records->repeats[sql_first_place(sql_mix(0, execution->request) + execution->cell, REPEATS)];
    struct repeat *oldest = first, *own = first;
    for (; own < first + SQL_PLACES && !(own->request == execution->request && own->cell == execution->cell); own++)
        oldest = own->used_at < oldest->used_at ? own : oldest;
    if (own == first + SQL_PLACES)
        *(own = oldest) = (struct repeat){.request = execution->request, .cell = execution->cell};
    own->used_at = execution->since;
    return own->calls += execution->unfinished;
}

void execution_pause(struct execution *execution, uint64_t at) {
    struct statement_record *record = record_of(execution);
    if (!record)
        return;
    int64_t stretch = clamp(at - execution->since, 0, INT64_MAX);
    execution->elapsed += stretch;
    execution->since = at;
    __atomic_add_fetch(&record->elapsed, stretch, __ATOMIC_RELAXED);
    raise_to(&record->longest, execution->elapsed / (execution->calls ?: 1));
    request_log_statement(this_thread, execution->request, record->key.statement, stretch, execution->unfinished);
    if (!execution->unfinished)
        return;
    __atomic_sub_fetch(&record->unfinished, execution->unfinished, __ATOMIC_RELAXED);
    if (execution->request && record->key.statement != OTHER_PROCEDURE)
        raise_to(&record->most_in_request, count_in_request(execution));
    execution->unfinished = 0;
}

void execution_pause_now(struct execution *execution) {
    struct sql_visit visit;
    if (execution->cell && sql_visit_begin(&visit)) {
        execution_pause(execution, sql_clock_at(visit.began) - sql_overhead());
        sql_visit_end(&visit);
    }
}

void execution_retract(struct execution *execution) {
    struct statement_record *record = record_of(execution);
    if (record) {
        __atomic_sub_fetch(&record->unfinished, execution->unfinished, __ATOMIC_RELAXED);
        __atomic_sub_fetch(&record->calls, execution->unfinished, __ATOMIC_RELAXED);
    }
    *execution = (struct execution){0};
}

void execution_keep(const void *key, const struct execution *execution) {
    struct kept(*all)[KEPT] = per_thread(kept), *place = all ? *all : NULL;
    for (size_t at = 1; all && at < KEPT && place->key; at++)
        if (!(*all)[at].key || (*all)[at].execution.since < place->execution.since)
            place = &(*all)[at];
    if (place)
        *place = (struct kept){key, *execution};
}

bool execution_take(const void *key, struct execution *execution) {
    const struct kept *all = *per_thread_peek(kept);
    for (size_t at = 0; at < KEPT; at++)
        if (all[at].key == key) {
            *execution = all[at].execution;
            (*per_thread(kept))[at].key = NULL;
            return true;
        }
    return false;
}
