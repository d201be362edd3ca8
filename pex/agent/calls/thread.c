/* What the agent keeps for each thread: making it, finding it, and taking it back when the thread ends. */
#include "agent/calls/thread.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "agent/calls/calls.h"
#include "agent/calls/nodes.h"
#include "agent/core/lock.h"
#include "agent/core/per_thread.h"
#include "agent/process.h"

/* A server may start a thread for each request. After this many, a new thread carries on an ended one's record. */
enum { THREADS_KEPT_APART = 128 };

static THREAD_LOCAL struct thread *own_thread;
static LARGE struct thread unknown = {.epoch = NO_EPOCH};
THREAD_LOCAL struct thread *this_thread = &unknown;

static struct thread *live, *ended;
static unsigned records_made;
static pthread_key_t end_key;
static pthread_once_t end_key_once = PTHREAD_ONCE_INIT;

long thread_faults(void) {
    struct rusage usage = {0};
    KERNEL(getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

void *thread_pages(size_t size) {
    long before = thread_faults();
    void *pages = kernel_pages(size);
    this_thread->faults += thread_faults() - before;
    return pages;
}

void *thread_take(enum chunk_kind kind, enum urgency urgency) {
    uint64_t reserved = area->reserved;
    void *chunk = area_take(kind, urgency);
    this_thread->faults += (area->reserved - reserved) / PAGE;
    return chunk;
}

struct thread *threads_first(void) {
    return live;
}

static void thread_reset(struct thread *thread) {
    thread->epoch = NO_EPOCH;
    thread->record = NULL;
    thread->ignored = thread->counting = thread->named_by_kernel = false;
    thread->ignored_events = thread->interrupting_count = 0;
    thread->top = thread->base;
}

bool threads_quiesce(void) {
    enum { PATIENCE_MS = 200 };
    for (int waited = 0; waited < PATIENCE_MS; waited++) {
        bool all_out = true;
        agent_lock();
        for (struct thread *thread = live; thread; thread = thread->next) {
            if (thread == own_thread)
                continue;
            __atomic_store_n(&thread->epoch, NO_EPOCH, __ATOMIC_SEQ_CST);
            all_out &= !thread->hook_slot && !thread->is_pinned;
        }
        agent_unlock();
        if (all_out)
            return true;
        kernel_sleep_ms(1);
    }
    return false;
}

static void retire(struct thread *thread) {
    struct thread **link = &live;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    thread->next = ended;
    ended = thread;
}

static void thread_ended(void *state) {
    static LARGE struct thread gone = {.epoch = NO_EPOCH, .ignored = true, .busy = true, .has_ended = true};
    struct thread *thread = state;
    trace_event(&(struct event){.kind = EVENT_EXIT, .object = "thread"}, 0);
    thread_hold(thread);
    agent_lock();
    if (thread->record && thread->top != thread->base && session_is_open()) {
        clock_settle(thread);
        calls_unwind(thread);
    }
    if (thread->record && thread->named_by_kernel)
        KERNEL(prctl, PR_GET_NAME, thread->record->name);
    this_thread = own_thread = &gone;
    retire(thread);
    agent_unlock();
}

void thread_renamed(pid_t tid, const char *name) {
    enum { KERNEL_NAME_LENGTH = 15 };
    if (!area_is_mapped() || !session_is_open() || KERNEL(getpid) != session.pid || this_thread->busy)
        return;
    agent_lock();
    for (struct thread *thread = threads_first(); thread; thread = thread->next)
        if (thread->tid == tid && thread->record && thread->named_by_kernel)
            *stpncpy(thread->record->name, name, KERNEL_NAME_LENGTH) = 0;
    agent_unlock();
}

void thread_start_afresh(void) {
    this_thread = &unknown;
    own_thread = NULL;
    per_thread_offset = 0;
    nesting = (struct nesting){0};
}

void thread_end(void) {
    if (own_thread && own_thread->claimed)
        thread_ended(own_thread);
}

static void make_end_key(void) {
    pthread_key_create(&end_key, thread_ended);
}

static struct thread *new_thread(void) {
    struct thread *thread = ended;
    if (thread) {
        ended = thread->next;
        if (thread->record) /* A thread that never counted hands on the record that it was offered. */
            thread->pool = thread->is_pooled ? thread->record : NULL;
        thread_reset(thread);
        return thread;
    }
    _Static_assert(sizeof *thread <= PAGE, "A thread's state takes one page.");
    char *pages = thread_pages(2 * PAGE);
    if (!pages)
        return NULL;
    /* At the start of its page, it would share the low bits of its address with the first frames, and the processor
     * would hold up loads from the one behind stores to the other. */
    thread = (struct thread *)(pages + ((PAGE - sizeof *thread) & -64));
    struct frame *stack = (struct frame *)(pages + PAGE);
    *thread =
        (struct thread){.epoch = NO_EPOCH, .base = stack, .top = stack, .limit = stack + PAGE / sizeof *stack - 1};
    return thread;
}

struct thread *thread_prepare(pid_t tid) {
    agent_lock();
    struct thread *thread = live;
    while (thread && thread->tid != tid)
        thread = thread->next;
    if (!thread && (thread = new_thread())) {
        thread->tid = tid;
        thread->busy = thread->claimed = thread->has_vforked = thread->is_pinned = false;
        thread->hook_slot = NULL;
        thread->hook_is_parked = false;
        thread->next = live;
        live = thread;
    }
    agent_unlock();
    return thread;
}

struct thread *thread_claim(void) {
    process_notice_fork();
    if (own_thread)
        return own_thread;
    static LARGE struct thread claiming = {.epoch = NO_EPOCH, .busy = true};
    this_thread = own_thread = &claiming;
    struct thread *thread = thread_prepare(KERNEL(gettid));
    if (thread) {
        thread->claimed = true;
        pthread_once(&end_key_once, make_end_key);
        pthread_setspecific(end_key, thread);
    }
    own_thread = thread;
    this_thread = thread ? thread : &unknown;
    return thread;
}

static struct thread_record *new_record(struct thread *thread, const char *name) {
    struct thread_record *record = thread_take(THREADS, FOR_TOTALS);
    thread->is_unrecorded = !record || !nodes_make_root(thread, record);
    thread->is_pooled = !thread->is_unrecorded && ++records_made > THREADS_KEPT_APART;
    if (thread->is_unrecorded)
        record = nodes_make_root_privately(thread);
    if (record)
        memcpy(record->name, name, strnlen(name, sizeof record->name - 1));
    return record;
}

bool thread_enrol(struct thread *thread, const char *name) {
    agent_lock();
    if (thread->pool)
        thread->pool->pooled++;
    thread->record = thread->pool ?: new_record(thread, name);
    thread->pool = NULL;
    agent_unlock();
    if (!thread->record) {
        session_report(TROUBLE_NO_MEMORY);
        return false;
    }
    thread->record->tid = thread->tid;
    *(char *)mempcpy(thread->name, name, strnlen(name, sizeof thread->name - 1)) = 0;
    return true;
}

void threads_forget_records(void) {
    records_made = 0;
    for (struct thread *thread = live, *next; thread; thread = next) {
        next = thread->next;
        thread->pool = NULL;
        thread_reset(thread);
        if (!thread->claimed && kernel_thread_cpu_ns(thread->tid) < 0)
            retire(thread);
    }
    for (struct thread *thread = ended; thread; thread = thread->next) {
        thread->pool = NULL;
        thread_reset(thread);
    }
}

void threads_unmap_tables(void) {
    struct thread *lists[] = {live, ended};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (struct thread *thread = lists[i]; thread; thread = thread->next) {
            if (thread->buckets)
                KERNEL(munmap, thread->buckets, (thread->hash_mask + 1ul) * sizeof *thread->buckets);
            thread->buckets = NULL;
        }
}

void threads_forget_others(void) {
    for (struct thread *thread = live, *next; thread; thread = next) {
        next = thread->next;
        if (thread == this_thread)
            thread->tid = KERNEL(gettid);
        else
            retire(thread);
    }
}
