/* What the agent keeps for each thread: making it, finding it, and taking it back when the thread has ended.
 *
 * The program's code can run after any key destructor: its own destructors, signal handlers, and the exit handlers on
 * the last thread. So a thread keeps its state until the kernel no longer knows it. */
#include "agent/calls/thread.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "agent/calls/calls.h"
#include "agent/calls/histograms.h"
#include "agent/calls/nodes.h"
#include "agent/calls/time/overhead.h"
#include "agent/core/journal.h"
#include "agent/core/lock.h"
#include "agent/core/per_thread.h"
#include "agent/process.h"
#include "agent/waits/run_queue.h"
#include "agent/waits/waits.h"

/* A server may start a thread for each request. After this many, a new thread carries on an ended one's record. */
enum { THREADS_KEPT_APART = 128 };

static THREAD_LOCAL struct thread *own_thread;
static LARGE struct thread unknown = {.epoch = NO_EPOCH};
THREAD_LOCAL struct thread *this_thread = &unknown;

static struct thread *live, *ended;
static unsigned records_made;
static pthread_key_t end_key;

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

static void thread_reset(struct thread *thread) {
    overhead_end_profile(thread);
    thread->epoch = NO_EPOCH;
    thread->record = NULL;
    thread->ignored = thread->counting = thread->named_by_kernel = false;
    thread->ignored_events = thread->interrupting_count = 0;
    thread->top = thread->base;
    thread->context = thread->resumed_at = 0;
    thread->awaited = NULL;
    thread->collecting_in = NULL;
    thread->waits = (struct waits){.record = thread->waits.record};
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
    overhead_end_profile(thread);
    struct thread **link = &live;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    thread->next = ended;
    ended = thread;
}

void thread_lose_interrupting_calls(struct thread *thread) {
    while (area_is_mapped() && thread->interrupting_count) {
        uint64_t calls = thread->interrupting[--thread->interrupting_count].calls;
        __atomic_add_fetch(&control.lost_calls, calls, __ATOMIC_RELAXED);
        session_report(TROUBLE_INTERRUPTED);
    }
}

static void retire_dead(struct thread *thread) {
    thread_lose_interrupting_calls(thread);
    if (thread->counting && session_is_open())
        calls_unwind(thread);
    retire(thread);
}

/* A task that only shares our memory, as a vfork child does, may have its ids in another PID namespace. */
static bool is_dead(const struct thread *thread) {
    return KERNEL(getpid) == thread->pid && KERNEL(tgkill, thread->pid, thread->tid, 0) == -ESRCH;
}

/* The key destructor misses a thread whose first call comes after it, so now and then all threads are checked. */
static void retire_dead_threads(void) {
    static unsigned until_full_check;
    bool checks_all = !until_full_check--;
    unsigned kept = 0;
    for (struct thread *thread = live, *next; thread; thread = next) {
        next = thread->next;
        if ((thread->destructor_rounds || (checks_all && thread->claimed)) && is_dead(thread))
            retire_dead(thread);
        else
            kept++;
    }
    if (checks_all)
        until_full_check = kept;
}

struct thread *threads_first(void) {
    if (session_is_open())
        retire_dead_threads();
    return live;
}

/* pthread_exit and cancellation leave frames open, and the second may strike inside a hook. */
static void close_frames(struct thread *thread) {
    bool is_open = session_is_open(); /* The agent may have left for a sandbox that forbids its system calls. */
    uint64_t blocked = is_open ? kernel_defer_signals() : 0;
    thread_hold(thread);
    agent_lock();
    if (thread->record && thread->top != thread->base && session_is_open()) {
        clock_settle(thread);
        calls_unwind(thread);
    }
    if (thread->counting && session_is_open())
        run_queue_end(thread);
    overhead_end_profile(thread);
    if (thread->record && thread->named_by_kernel)
        KERNEL(prctl, PR_GET_NAME, thread->record->name);
    agent_unlock();
    thread->hook_slot = NULL;
    thread->calling_out = thread->is_pinned = thread->hook_is_parked = false;
    thread_release(thread, (struct hold){NO_EPOCH, false});
    if (is_open)
        kernel_restore_signals(blocked);
}

static void trace_exit(void) {
    trace_event(&(struct event){.kind = EVENT_EXIT, .object = "thread"}, 0);
}

/* The key's value may be stale: one that was set after the last round goes to the next thread on that stack. */
static void thread_ending(void *unused) {
    (void)unused;
    struct thread *thread = own_thread;
    if (!thread || !thread->claimed)
        return;
    if (!thread->destructor_rounds++) {
        if (session_is_open()) { /* A vfork child may have claimed the state under its own ids. */
            thread->pid = KERNEL(getpid);
            thread->tid = KERNEL(gettid);
        }
        close_frames(thread);
    }
    /* In a trace, the thread's exit follows the events of the program's destructors. */
    if (thread->destructor_rounds == PTHREAD_DESTRUCTOR_ITERATIONS)
        trace_exit();
    else if (trace_kinds & BIT(EVENT_EXIT))
        pthread_setspecific(end_key, thread);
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
    static LARGE struct thread gone = {.epoch = NO_EPOCH, .ignored = true, .busy = true, .has_ended = true};
    struct thread *thread = own_thread;
    if (!thread || !thread->claimed)
        return;
    if (session_is_open())
        kernel_defer_signals(); /* For good: the task's next step is to exit. */
    trace_exit();
    close_frames(thread);
    this_thread = own_thread = &gone;
    agent_lock();
    retire(thread);
    agent_unlock();
}

static void note_no_memory(void) {
    static pid_t noted_by;
    session_report(TROUBLE_NO_MEMORY);
    if (__atomic_exchange_n(&noted_by, session.pid, __ATOMIC_RELAXED) != session.pid)
        journal_lost_calls("had no memory for a thread's counters, so calls of that thread are missing.");
}

/* Needs the lock. A sanitizer's pthread_once would crash in a thread that the sanitizer has not set up yet. */
static void make_end_key(void) {
    static bool is_made;
    if (!is_made)
        pthread_key_create(&end_key, thread_ending);
    is_made = true;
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
    /* The first frames and their timings share a page, so that a short job takes one page fault for both. */
    enum { FIRST_FRAMES = PAGE / (sizeof(struct frame) + sizeof(struct call_timing)) };
    struct frame *stack = (struct frame *)(pages + PAGE);
    *thread = (struct thread){.epoch = NO_EPOCH,
                              .base = stack,
                              .top = stack,
                              .limit = stack + FIRST_FRAMES - 1,
                              .latency = {.timings = (void *)(stack + FIRST_FRAMES), .timing_count = FIRST_FRAMES}};
    return thread;
}

static struct thread *find_live(pid_t tid) {
    struct thread *thread = live;
    while (thread && thread->tid != tid)
        thread = thread->next;
    return thread;
}

struct thread *thread_prepare(pid_t tid) {
    agent_lock();
    retire_dead_threads();
    struct thread *thread = find_live(tid);
    if (!thread && (thread = new_thread())) {
        thread->pid = KERNEL(getpid);
        thread->tid = tid;
        thread->busy = thread->claimed = thread->has_vforked = thread->is_pinned = thread->calling_out = false;
        thread->destructor_rounds = 0;
        thread->hook_slot = NULL;
        thread->hook_is_parked = false;
        thread->has_deferred = false;
        thread->next = live;
        live = thread;
    }
    agent_unlock();
    return thread;
}

static void claim(void) {
    static LARGE struct thread claiming = {.epoch = NO_EPOCH, .busy = true};
    this_thread = own_thread = &claiming;
    pid_t tid = KERNEL(gettid);
    agent_lock();
    struct thread *thread = find_live(tid);
    if (thread && thread->claimed && thread->pid == KERNEL(getpid)) /* The kernel has given its id out again. */
        retire_dead(thread);
    thread = thread_prepare(tid);
    make_end_key();
    agent_unlock();
    if (thread) {
        thread->claimed = true;
        pthread_setspecific(end_key, thread);
    } else {
        note_no_memory();
    }
    own_thread = thread;
    this_thread = thread ? thread : &unknown;
}

struct thread *thread_claim(void) {
    process_notice_fork();
    if (own_thread)
        return own_thread;
    uint64_t blocked = kernel_defer_signals();
    if (!own_thread) /* A signal handler may have got there first. */
        claim();
    kernel_restore_signals(blocked);
    return own_thread;
}

static struct thread_record *new_record(struct thread *thread, const char *name) {
    struct thread_record *record = thread_take(THREADS, FOR_TOTALS);
    thread->is_unrecorded = !record || !nodes_make_root(thread, record);
    thread->is_pooled = !thread->is_unrecorded && ++records_made > THREADS_KEPT_APART;
    if (thread->is_unrecorded)
        record = nodes_make_root_privately(thread);
    if (record) {
        waits_enrol(thread, record);
        memcpy(record->name, name, strnlen(name, sizeof record->name - 1));
    }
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
        note_no_memory();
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
            histograms_forget(thread);
        }
}

void threads_forget_others(void) {
    for (struct thread *thread = live, *next; thread; thread = next) {
        next = thread->next;
        if (thread == this_thread) {
            thread->pid = KERNEL(getpid);
            thread->tid = KERNEL(gettid);
        } else {
            retire(thread);
        }
    }
}
