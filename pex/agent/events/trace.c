/* Starting and stopping this job's trace: mapping the pool, and keeping each thread's writer in step with it. */
#include "agent/events/trace.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "agent/core/journal.h"
#include "agent/events/locks/found_waits.h"
#include "agent/events/locks/records.h"
#include "agent/events/own.h"
#include "agent/events/process/lifecycle.h"
#include "agent/events/process/signals.h"
#include "agent/heap/heap.h"
#include "agent/loader/got.h"

uint64_t trace_kinds;
uint32_t trace_generation = 1;
PER_THREAD struct own own_state;

/* The pool's header alone: each thread maps the blocks that it needs. The next pool takes over its address. */
static struct pool_header *pool;
static uint32_t visits; /* Changes with each session and fork. The blocks of before are not ours any more. */

static void release_writer(uintptr_t thread_offset) {
    struct own *own = per_thread_shifted(&own_state, thread_offset);
    window_replace(&own->writer.window, (struct pool_window){0});
    own->writer = (struct writer){0};
    own->generation = own->visit = 0;
}

static bool map_pool(long fd, void *unused) {
    (void)unused;
    long address = KERNEL(mmap, pool, BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | (pool ? MAP_FIXED : 0), fd, 0);
    if (address < 0)
        return false;
    KERNEL(madvise, address, BLOCK_SIZE, MADV_DONTDUMP); /* The windows inherit that. */
    pool = (struct pool_header *)address;
    per_thread_on_reuse(release_writer);
    return true;
}

static bool join_trace(bool is_new_program) {
    if (trace_kinds || !(session.options & TRACE_EVENTS))
        return false;
    if (session_with_file("events", O_RDWR, map_pool, NULL) <= 0) {
        journal_lost_calls("has no events: it could not open or map their storage.");
        return false;
    }
    events_configure();
    trace_forked();
    bool lacks_records = pool->recorded & BIT(EVENT_HOLD) && !lock_records_start();
    trace_kinds = pool->recorded & ~(lacks_records * BIT(EVENT_HOLD));
    if (is_new_program)
        lifecycle_began();
    loads_review(is_new_program);
    return true;
}

void trace_start(bool is_new_program) {
    bool is_traced = join_trace(is_new_program), has_ledger = ledger_start();
    if (!has_ledger && !is_traced)
        return;
    trace_muted++;
    heap_follow_sanitizer();
    got_start_patching();
    if (has_ledger)
        resident_start(is_new_program);
    if (is_traced)
        signals_watch();
    trace_muted--;
}

/* The header stays valid, as zeros, and the windows stay, for a thread that has not noticed yet. */
void trace_stop(void) {
    ledger_stop();
    if (__atomic_exchange_n(&trace_kinds, 0, __ATOMIC_ACQ_REL))
        KERNEL(mmap, pool, BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    signals_drop_guards();
    trace_forked();
}

void trace_unmap(void) {
    trace_stop();
    per_thread_visit_all(release_writer);
    if (pool)
        KERNEL(munmap, pool, BLOCK_SIZE);
    pool = NULL;
    ledger_unmap();
    loads_unmap();
    lock_records_unmap();
    found_waits_unmap();
}

void trace_forked(void) {
    visits++;
    found_waits_forget();
    trace_follow_area();
}

void trace_follow_area(void) {
    __atomic_add_fetch(&trace_generation, 1, __ATOMIC_RELEASE);
}

void own_lose(enum event_kind kind) {
    if (trace_kinds && pool->wanted & BIT(kind))
        __atomic_add_fetch(&pool->unattributed, 1, __ATOMIC_RELAXED);
}

struct writer trace_new_writer(pid_t tid) {
    return (struct writer){.pool = pool,
                           .wanted = pool->wanted,
                           .owner = writer_owner_for(session.pid, tid),
                           .born = session.born,
                           .pid = session.job_pid,
                           .tid = tid};
}

struct writer *own_writer(struct own *own) {
    uint32_t generation = __atomic_load_n(&trace_generation, __ATOMIC_ACQUIRE);
    if (!trace_kinds)
        return NULL;
    if (likely(own->generation == generation))
        return &own->writer;
    if (own->visit != visits) {
        /* A vfork child writes as the thread that made it. */
        pid_t tid = KERNEL(getpid) == session.pid ? KERNEL(gettid) : this_thread->tid ?: session.pid;
        window_replace(&own->writer.window, (struct pool_window){0});
        own->writer = trace_new_writer(tid);
        own->visit = visits;
    }
    writer_change_area(&own->writer, area_is_mapped() ? area_number : own->writer.area);
    own->generation = generation;
    return &own->writer;
}
