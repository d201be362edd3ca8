/* A thread's visits to the agent for the sake of SQL. */
#include "agent/sql/visit.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/calls/deferral.h"
#include "agent/calls/stats.h"
#include "agent/calls/time/clock.h"
#include "agent/core/lock.h"
#include "agent/events/trace.h"
#include "agent/loader/got.h"
#include "agent/process.h"

static struct sql_memory *mapped;

void sql_start(void) {
    if (sql_is_wanted())
        MUTED((got_start_patching(), 0));
}

static void leave(struct sql_visit *visit) {
    thread_unpin(visit->thread);
    thread_release(visit->thread, visit->hold);
    thread_leave_hook(visit->thread);
}

bool sql_visit_begin(struct sql_visit *visit) {
    struct thread *thread = sql_is_wanted() && area_is_mapped() ? thread_claim() : NULL;
    if (!thread || thread->busy || thread->hook_slot || thread->ignored)
        return false;
    *visit = (struct sql_visit){thread, thread_hold(thread), ticks()};
    thread->hook_slot = visit;
    thread_pin(thread);
    if (sql_is_wanted() && !stats_have_ended && area_is_mapped())
        return true;
    leave(visit);
    return false;
}

void sql_visit_end(struct sql_visit *visit) {
    if (visit->thread->counting && visit->hold.epoch == control.epoch)
        clock_exclude(visit->thread, visit->began);
    leave(visit);
}

void *sql_memory(struct sql_memory *memory, size_t size) {
    if (likely(__atomic_load_n(&memory->area_number, __ATOMIC_ACQUIRE) == area_number))
        return memory->pages;
    agent_lock();
    if (!memory->pages && (memory->pages = lazy_pages(size))) {
        memory->size = size;
        memory->next = mapped;
        mapped = memory;
    } else if (memory->pages && memory->area_number != area_number &&
               KERNEL(madvise, memory->pages, size, MADV_DONTNEED) < 0) {
        memset(memory->pages, 0, size);
    }
    __atomic_store_n(&memory->area_number, area_number, __ATOMIC_RELEASE);
    agent_unlock();
    return memory->pages;
}

void sql_unmap(void) {
    for (struct sql_memory *memory; (memory = mapped); *memory = (struct sql_memory){0}) {
        mapped = memory->next;
        KERNEL(munmap, memory->pages, memory->size);
    }
}

uint64_t sql_hash(uint64_t seed, const char *text) {
    size_t size = strlen(text);
    uint64_t hash = sql_mix(sql_mix(0, seed), size), word;
    for (; size >= sizeof word; size -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = sql_mix(hash, word);
    }
    for (word = 0; size--;)
        word = word << 8 | (uint8_t)text[size];
    return sql_mix(hash, word);
}

ptrdiff_t sql_find_place(const uint64_t keys[], size_t table_size, uint64_t key) {
    for (size_t first = sql_first_place(key, table_size), at = first; at < first + SQL_PLACES; at++)
        if (__atomic_load_n(&keys[at], __ATOMIC_ACQUIRE) == key)
            return at;
    return -1;
}

ptrdiff_t sql_take_place(uint64_t keys[], size_t table_size, uint64_t key) {
    for (size_t first = sql_first_place(key, table_size), at = first; at < first + SQL_PLACES; at++)
        if (!keys[at] &&
            __atomic_compare_exchange_n(&keys[at], &(uint64_t){0}, key, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return at;
    return -1;
}
