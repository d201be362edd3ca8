/* What the agent keeps for each thread. Only the thread itself touches it, unless the hooks are out. */
#pragma once

#include "agent/calls/time/pace.h"
#include "agent/core/area.h"

enum frame_origin { FROM_MANAGED, FROM_NATIVE, FROM_NATIVE_PART, FROM_IMPORT };

struct frame {
    struct node *node;
    const void *mark; /* The hook's own token for this call, to know it again when it returns. */
    struct procedure *procedure;
    uint32_t cell; /* Of `node`. */
    union {
        uint8_t state; /* See FRAME_TALLIED. */
        struct {
            uint8_t stamped : 1;          /* It has a `struct call_timing`. See latency.h. */
            uint8_t is_old : 1;           /* So are all the frames below it. */
            uint8_t has_native_site : 1;  /* See runtimes/native/agent/heap/sites.c. */
            uint8_t has_managed_site : 1; /* See runtimes/python/agent/heap/sites.c. */
            uint8_t : 1;
            uint8_t observed : 1; /* Its runtime is to see it leave, as that may tell something of a request. */
            uint8_t tallied : 1;  /* The node is a tally's. */
            uint8_t watched : 1;  /* It must leave by the slow route. */
        };
    };
    uint8_t cost_kind;
    uint16_t origin : 2;       /* The root's is FROM_MANAGED too. */
    uint16_t adopted : 1;      /* The call was under way before the agent saw it. */
    uint16_t exit : 3;         /* An `enum exit` of abi/plan.h. */
    uint16_t return_bits : 10; /* The lowest bits of the return address, if that has no stub. */
};

enum { FRAME_OBSERVED = 0x20, FRAME_TALLIED = 0x40, FRAME_WATCHED = 0x80 };

struct call_timing {
    uint64_t began;
    int64_t removed; /* The time that had been left out of the thread's figures by then. */
    union {
        int64_t unlogged;     /* The thread's time that was in no request's log, when the frame came onto the stack. */
        uint64_t area_number; /* While the call is suspended. */
    };
    bool is_timed, is_exact, was_armed, is_counted_unfinished;
};

/* The state of agent/calls/latency.c and histograms.c. */
struct latency {
    struct call_timing *timings; /* One for each frame. */
    size_t timing_count;
    uint64_t next_review; /* When to look for old frames. */
    int64_t logged;       /* The time that has gone to requests' logs. */
    uint32_t *slots;
    uint32_t slot_count, used, spare, spare_count, queue, queued;
};

enum { SUSPECTS = 8 };

struct sample_sum {
    int64_t time, blanks, count;
};

/* The state of agent/calls/time/gaps.c. */
struct gaps {
    uint32_t tick;   /* The kernel's tick when the window began, or how the present gap is timed. */
    uint64_t packed; /* Three sums that one addition keeps. See gaps.h. */
    int64_t charged; /* The means and costs since the last reading that have been moved out of `packed`. */
    /* For each kind of call, the packed gap that follows its entry and its exit. Each has half of the call's cost. */
    uint64_t on_entering[COST_KINDS], on_leaving[COST_KINDS];
    int64_t excess;       /* What the windows took beyond their charges, and no path has been given yet. */
    uint64_t began;       /* When the present gap began, if it is a sample, or else when its blocking call did. */
    uint64_t blank_began; /* When the gate began to time a blank, which ended at `began`. */
    int64_t blank;        /* The mean of the latest blanks, times BLANK_SCALE. */
    uint64_t ended;       /* When the native gate was reached at the sample's end, or 0. */
    int32_t sample_cost;  /* The hooks' part of the sample. */
    uint32_t all_timed;   /* How many more gaps are timed, whatever their paths. */
    uint32_t random;
    uint32_t sample_factor;         /* Calibration takes this many times as many samples. */
    struct sample_sum *calibration; /* If it is set, the samples are only added up there. */
    int64_t next_search;            /* The thread's CPU time when all gaps may next be timed, to find a suspect. */
    unsigned searches;
    int64_t owed;
    struct node *owed_to;
    /* The paths that have lately had a long gap among short ones, latest first. */
    struct suspect {
        struct node *node;
        uint32_t progress;
        uint32_t length; /* Of its long gap. */
    } suspects[SUSPECTS];
};

/* The state of agent/calls/time/overhead.c. */
struct overhead {
    struct perf_event_mmap_page *ring;
    int64_t seen;     /* The thread's overhead when the ring was last read. */
    int64_t due;      /* What the profile has found in hooks, less what has been removed. */
    int32_t discount; /* Beyond the job's. */
    int32_t variety;
    uint32_t recent[4], oldest; /* The procedures of the latest samples. */
    uint32_t waited;
};

struct sleep_counts {
    long sleeps, preemptions, major_faults, blocks;
};

/* The state of agent/waits. */
struct waits {
    struct wait_record *record; /* NULL if the data area had no room. */
    uint64_t began;             /* When the latest call that may block was made, or 0 if this gap has had none. */
    int64_t timeout_ns;         /* With the next two, that call's `struct blocking_call`. */
    int descriptor;
    uint8_t cause;
    bool has_read_queue, had_unknown_cause;
    int64_t off;                /* The time off the processor in this gap's earlier stretches. */
    struct sleep_counts counts; /* The kernel's, as they ended. */
    int64_t switches_since_reading, time_since_reading;
};

struct thread {
    /* The session's epoch if the thread may count at once. Anything else sends its hooks down their slow path. */
    uint32_t epoch;
    uint32_t hash_mask;
    struct frame *top, *limit, *base; /* `base` is the root's frame. */
    struct thread_record *record;     /* NULL until the thread counts. */
    uint32_t *buckets;
    const void *hook_slot; /* Set while the thread is inside a native hook. */
    uint16_t interrupting_count;
    uint16_t has_deferred; /* See deferral.h. The gate tests these two at once. */
    bool busy;             /* Inside the agent: a signal handler or a finalizer that lands here must leave at once. */
    struct gaps gaps;
    struct pace pace;
    struct overhead overhead;
    uint64_t due; /* When to ask the kernel next, even if no gap was long. */
    uint64_t pace_due;
    struct latency latency;
    /* What the running code works on, such as a request. It goes with a coroutine or a greenlet through a suspension,
     * and a task begins with that of its starter. */
    uint64_t context;
    const void *awaited;             /* What a coroutine has just handed to the one that awaits it. See coroutines.h. */
    uint64_t awaited_at, resumed_at; /* By `await_clock`, for the next coroutine of a chain. */
    const void *last_request;        /* What its runtime knows its latest request by. */
    uint32_t request_slot;           /* Where to look first for a free one. See requests.c. */

    bool ignored;  /* Not selected, or ended. */
    bool counting; /* The thread has a record, its stack is known, and its clock is running. */
    bool claimed; /* The thread itself has taken this state. Until then it was only prepared, by the thread that put the
                     hooks in. */
    bool counters_known, has_vforked, named_by_kernel, has_ended;
    uint8_t destructor_rounds; /* How often the key destructor has run. Not 0 once the thread is ending. */
    pid_t pid, tid;
    int64_t counting_since_ns;             /* By its CPU clock. */
    long switches, sleeps, faults, blocks; /* The kernel's counters at the last reading. */
    uint64_t read_at;                      /* When that was, in a trace. */
    struct waits waits;
    struct unlinked_task {
        size_t depth; /* Of the first frame of the task that is running, if that `has_sql_caller`. Else 0. */
        struct procedure *sql_caller;
    } unlinked_task;
    const struct node *collecting_in; /* The node on top as a garbage collection began, and its CPU time then. */
    int64_t cpu_before_collection;
    size_t nodes;
    struct node *spare_paths, *spare_paths_end;
    struct figures *spare_details, *spare_details_end;
    struct fold *spare_folds, *spare_folds_end;
    struct breakdown *spare_breakdowns, *spare_breakdowns_end;
    uint64_t breakdown_charges;
    struct tally *fold, *other;  /* The first stands for the fold that the thread is in. */
    struct tally *eviction_hand; /* The next candidate for eviction, in the ring of the thread's other tallies. */
    unsigned tally_count;
    bool is_pooled; /* The thread's record is not among the first, which are kept apart. */

    /* A thread for which the data area had no room uses these, and counts its calls as lost. */
    bool is_unrecorded;
    struct thread_record private_record;
    struct node private_node;
    struct figures private_detail;

    struct thread_record *pool; /* An ended thread's record, to carry on. */
    struct thread *next;
    char name[sizeof(
        ((struct thread_record *)0)->name)]; /* The name that the thread enrolled with, for a forked child. */

    bool calling_out; /* The native hook has called the C library, which may call hooked code. */
    bool is_pinned;   /* See `thread_pin`. */
    unsigned ignored_events;
    bool hook_is_parked;         /* A signal handler has switched to another context in the middle of the hook. */
    uint8_t interrupting_signal; /* The latest whose handler has found the thread busy. */
    uint64_t mask_before_deferral;
    /* The calls that a signal handler made in the middle of a hook, if its signal could not be deferred. */
    struct interrupting {
        struct hook *hook;
        uint64_t calls;
    } interrupting[128];
};

SHARED THREAD_LOCAL struct thread *this_thread;

#define NO_EPOCH UINT32_MAX

HOT bool thread_is_current(const struct thread *thread) {
    return thread->epoch == (control.epoch & fork_guard.mask);
}

/* The calling thread's own state. NULL if there is no memory for it. */
struct thread *thread_claim(void);
/* For a task that began on a copy of another's TLS, and whose end the C library will not tell of. */
void thread_start_afresh(void);
void thread_end(void);
/* For a thread that will meet no more hooks: counts as lost the calls that a signal handler has only left word of. */
void thread_lose_interrupting_calls(struct thread *thread);

/* The state of another thread, made if need be. */
struct thread *thread_prepare(pid_t tid);
/* Gives the thread a record, in the data area if there is room. False if there is no memory at all. */
bool thread_enrol(struct thread *thread, const char *name);
/* Makes every thread as it was before it enrolled. Needs the lock. */
void threads_forget_records(void);
/* After `threads_forget_records`: gives back the threads' hash tables. Needs the lock. */
void threads_unmap_tables(void);
/* Sends every other thread's hooks down their slow path, and waits for those that are under way. False if one is stuck.
 */
bool threads_quiesce(void);
/* The program has given a thread another name, which its record must have even if the job is killed. */
void thread_renamed(pid_t tid, const char *name);
/* The live threads, chained by `next`, once those that have ended are taken out. Needs the lock. */
struct thread *threads_first(void);
/* In a forked child: forgets every thread but the caller. */
void threads_forget_others(void);

/* The calling thread's page faults so far. */
long thread_faults(void);
/* Memory for the agent. The page faults that it takes are not charged to the program. */
void *thread_pages(size_t size);
void *thread_take(enum chunk_kind kind, enum urgency urgency);

/* Brackets slow work, outside any hook, that uses the data area. Whoever ends or suspends the session waits for it. So
 * the session's state counts only if it is read between the brackets. */
static inline void thread_pin(struct thread *thread) {
    __atomic_store_n(&thread->is_pinned, true, __ATOMIC_SEQ_CST);
}

static inline void thread_unpin(struct thread *thread) {
    __atomic_store_n(&thread->is_pinned, false, __ATOMIC_RELEASE);
}

/* Brackets work that a hook on the same thread must not interrupt. Returns what to give to `thread_release`. */
struct hold {
    uint32_t epoch;
    bool busy;
};

static inline struct hold thread_hold(struct thread *thread) {
    struct hold hold = {thread->epoch, thread->busy};
    thread->epoch = NO_EPOCH;
    thread->busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return hold;
}

static inline void thread_release(struct thread *thread, struct hold hold) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->epoch = hold.epoch;
    thread->busy = hold.busy;
}
