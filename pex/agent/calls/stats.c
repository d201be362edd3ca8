/* Beginning, pausing and ending this job's statistics. */
#include "agent/calls/stats.h"

#include <string.h>

#include "agent/calls/name_table.h"
#include "agent/calls/requests/requests.h"
#include "agent/calls/requests/slowest.h"
#include "agent/calls/tasks/tasks.h"
#include "agent/calls/time/overhead.h"
#include "agent/core/journal.h"
#include "agent/core/lock.h"
#include "agent/waits/descriptors.h"
#include "agent/waits/run_queue.h"
#include "agent/waits/waits.h"

bool stats_have_ended;

/* A forked child would have to map the parent's area in to read it there. */
static char own_runtime[sizeof area->runtime];

static void begin_area(void) {
    threads_forget_records();
    task_table_clear();
    requests_forget();
    slowest_forget();
    stats_have_ended = false;
    if (!area_create(own_runtime))
        journal_note_as(NOTE_NO_AREA, "has no figures for its procedures: it could not make its data area.");
    trace_follow_area();
}

void stats_open_names(void) {
    agent_lock();
    name_table_open();
    procedures_review();
    agent_unlock();
}

void stats_begin(const char *runtime) {
    agent_lock();
    clock_configure();
    descriptors_reset();
    stats_open_names();
    *(char *)mempcpy(own_runtime, runtime, strnlen(runtime, sizeof own_runtime - 1)) = 0;
    begin_area();
    agent_unlock();
}

void stats_end(void) {
    __atomic_store_n(&stats_have_ended, true, __ATOMIC_SEQ_CST);
    if (!threads_quiesce())
        return;
    agent_lock();
    threads_forget_records();
    name_table_close();
    area_drop();
    agent_unlock();
}

void stats_count_set_up(int64_t began_ns) {
    agent_lock();
    /* A program's own `free` or the like has the thread count before the set-up is over. */
    int64_t ended_ns = this_thread->counting ? this_thread->counting_since_ns : kernel_thread_cpu_ns(0);
    area_count_own_cpu(ended_ns - began_ns);
    agent_unlock();
}

void stats_unmap(void) {
    name_table_unmap();
    area_unmap();
    agent_lock();
    if (!area_is_mapped()) {
        threads_unmap_tables();
        requests_unmap();
    }
    agent_unlock();
}

bool stats_start_thread(struct thread *thread, const char *name) {
    if (!thread->record && !thread->ignored)
        thread->ignored = !selects_thread(name) || !thread_enrol(thread, name);
    if (thread->ignored)
        return false;
    gaps_start(thread);
    clock_restart(thread);
    if (thread != this_thread)
        waits_find_blocked(thread);
    thread->counting_since_ns = thread->record->mark_cpu_ns;
    return thread->counting = true;
}

void stats_pause_thread(struct thread *thread) {
    if (thread->counting) {
        thread->counting = false;
        thread->epoch = NO_EPOCH;
        clock_settle(thread);
        run_queue_end(thread);
        calls_unwind(thread);
        thread->awaited = NULL;
        thread->resumed_at = 0;
        overhead_end_profile(thread);
    }
}

void stats_pause(void) {
    threads_quiesce();
    agent_lock();
    for (struct thread *thread = threads_first(); thread; thread = thread->next)
        if (!thread->hook_slot && (!thread->is_pinned || thread == this_thread))
            stats_pause_thread(thread);
    tasks_end_all();
    requests_forget();
    agent_unlock();
}

void stats_forked(uint64_t began) {
    struct thread *thread = this_thread;
    overhead_forked();
    threads_forget_others();
    kernel_tick_forget();
    if (!area_is_mapped())
        return;
    char name[sizeof thread->name];
    memcpy(name, thread->name, sizeof name);
    bool was_counting = thread->counting;
    size_t depth = thread->top - thread->base;
    uint32_t epoch = control.epoch;
    bool named_by_kernel = thread->named_by_kernel;
    if (!session_is_open()) {
        stats_end(); /* The mapping is still the parent's. */
        return;
    }
    begin_area();
    if (!was_counting || !stats_start_thread(thread, name))
        return;
    thread->named_by_kernel = named_by_kernel;
    for (size_t level = 1; level <= depth; level++)
        calls_push_again(thread, thread->base[level]);
    /* A child's CPU clock starts at 0, which tells how much of the time since `began` it has waited. */
    thread->record->last = thread->record->mark_ticks = began;
    thread->record->mark_cpu_ns = 0;
    clock_skip(thread);
    if (session_is_collecting())
        thread->epoch = epoch;
}
