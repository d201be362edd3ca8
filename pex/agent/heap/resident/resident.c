/* Reviews: when one is due, and which site gets the new pages. */
#include "agent/heap/resident/resident.h"

#include "agent/core/files.h"
#include "agent/core/own_stack.h"
#include "agent/events/own.h"
#include "agent/heap/heap.h"
#include "agent/heap/mappings.h"
#include "agent/heap/resident/books.h"
#include "agent/heap/resident/budget.h"
#include "agent/heap/resident/pages.h"
#include "agent/heap/resident/residency.h"
#include "agent/heap/resident/survey.h"
#include "agent/heap/resident/waiters.h"
#include "agent/heap/sites.h"
#include "agent/loader/detours.h"
#include "runtimes/agent.h"

/* New pages wait this long for the thread that touched them to review. */
enum { PATIENCE_NS = 500000000 };
enum { THOROUGH_INTERVAL_NS = 200000000 };
/* With no call hooks, a thread is taken to be where it was this long ago. */
enum { RECENT_NS = 20000000 };
/* A thread that has been in a library for less has had nothing done for it. */
enum { SHORTEST_WAIT_NS = 100000 };
/* Asking for the fault counts takes at most one part in this many of the time, and so does looking up the sites of
 * threads that enter a library, after a burst. */
enum { ASKING_SHARE = 200, LONGEST_ASKING_NS = 5000, LOOKUP_BURST_NS = 1000000 };
/* With less than this much watched, there is no allocator that maps its own memory. */
enum { FEWEST_BYTES_OF_ALLOCATOR = 1 << 20 };
/* With fewer faults than these, it is other processes that have filled a shared mapping. */
enum { MANY_FAULTS = 64 };
/* A leap adds one part in this many to the job's page faults. */
enum { STEP_OF_LEAP = 4 };
enum { YIELDS = 100 };

uint32_t reviewed_tick;

static pid_t lock_holder;
static uint32_t kept_generation; /* The ranges' sites are of this one. */
static bool is_managed, has_begun, began_with_program;
static uint64_t asked_at, next_question, unclaimed_since, scanned_thoroughly_at;
static struct fault_counts at_last_scan, when_earned;
static int64_t faults_scanned; /* At the last scan that went beyond nearby pages, even if it left ranges out. */
static const void *first_managed_thread;
static bool has_several_managed_threads;
static struct budget scanning, scanning_nearby;
static PER_THREAD struct faults_seen {
    pid_t pid;
    int64_t count;
} own_faults_seen;
/* The procedures on the thread's stack of counted calls, when a call hook last asked for a review. */
static PER_THREAD struct stack_seen {
    uint64_t at;
    uint16_t procedures[96];
    uint16_t depth;
    const struct frame *running; /* The innermost frame that may have run all the while before that. */
} own_stack_seen;

static bool has_passed(uint64_t since, int64_t ns) {
    return (int64_t)(ticks() - since) > ticks_of_ns(ns);
}

/* ---- the lock ---- */

/* The C library's malloc may hold its own lock around this one, so no site is looked up under it. */
static bool lock(bool may_wait) {
    pid_t tid = KERNEL(gettid), holder = 0;
    for (int tries = 0;
         !__atomic_compare_exchange_n(&lock_holder, &holder, tid, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
         holder = 0) {
        if (!may_wait || holder == tid || !fork_guard.mask)
            return false;
        tries++ < YIELDS ? (void)KERNEL(sched_yield) : kernel_sleep_ms(1);
    }
    return true;
}

struct locked_work {
    void (*work)(void *);
    void *argument;
    bool may_wait;
};

static void run_locked(void *argument) {
    const struct locked_work *work = argument;
    if (!lock(work->may_wait))
        return;
    if (ledger_is_on)
        work->work(work->argument);
    if (has_begun && kept_generation == heap_generation)
        books_publish();
    residency_close();
    __atomic_store_n(&lock_holder, 0, __ATOMIC_RELEASE);
}

void resident_change(void (*change)(void *), void *argument) {
    own_stack_run(run_locked, &(struct locked_work){change, argument, true});
}

/* ---- who gets the pages ---- */

/* What the reviewing thread knows of itself. */
struct review {
    enum review_cause cause;
    struct fault_counts counts;
    uint32_t site;    /* 0 inside an allocator. */
    bool is_helper;   /* The thread is in a managed program, but runs none of its code. */
    bool took_faults; /* It has had most of the job's since the last scan. */
    bool has_many_faults;
    bool is_final;     /* No pages are to be left for another thread. */
    bool is_overdue;   /* A thorough scan is due. */
    uint64_t asked_at; /* When a thread last looked for growth. */
    bool is_new;       /* The pages came with its mapping. */
    uintptr_t start, end;
};

uint32_t resident_maker(uint32_t package, const void *caller) {
    return (is_managed ? ledger_managed_site(false) ?: waiter_for(package, true).site : 0) ?: ledger_site(caller);
}

/* In a call hook, a managed runtime may already have the frame that is being entered, and native code may have lost
 * the one that is being left. */
static uint32_t site_in_hook(uint32_t site, bool is_much) {
    const struct frame *top = this_thread->top;
    if (!is_managed)
        return ledger_site_of_counted_calls(per_thread_peek(own_stack_seen)->running ?: top, is_much);
    uint32_t running = top != this_thread->base ? top->procedure->id : 0;
    for (uint32_t at = site, depth = 0; at && running && depth < 2; at = ledger_row(at)->parent, depth++)
        if (ledger_row(at)->procedure == running)
            return at;
    return !site || (running && BIT(top->procedure->kind) & MANAGED_KINDS) ? ledger_site_of_counted_calls(top, is_much)
                                                                           : site;
}

static void note_managed_thread(void) {
    first_managed_thread = first_managed_thread ?: cpu_thread_pointer();
    if (first_managed_thread != cpu_thread_pointer())
        has_several_managed_threads = true;
}

static void find_site(struct review *review, const void *caller) {
    bool is_much = watched_bytes >= FEWEST_BYTES_OF_ALLOCATOR &&
                   pages_gained(at_last_scan, review->counts) * PAGE >= FEWEST_BYTES_OF_ALLOCATOR;
    uint32_t managed = is_managed && !trace_muted ? ledger_managed_site(is_much) : 0;
    review->is_helper = is_managed && !managed;
    if (managed)
        note_managed_thread();
    if (!trace_muted)
        review->site = review->cause == IN_CALL_HOOK ? site_in_hook(managed, is_much) : managed ?: ledger_site(caller);
}

/* Whether the thread is still where the pages were touched. With call hooks, a review follows each long stretch. */
static bool is_in_place(const struct review *review) {
    if (!(session.options & WITHOUT_HOOKS))
        return review->cause != BEFORE_END;
    return is_managed && review->cause == AFTER_WORK && (waiter_own() || !has_passed(review->asked_at, RECENT_NS));
}

/* The site of the managed code that the threads of the range's library are working for, or 0. */
static uint32_t site_of_waiter(const struct range *range, const struct review *review) {
    bool is_any_good = !range->package || !has_several_managed_threads || (review->is_helper && review->took_faults);
    struct waiter waiter = waiter_for(range->package, is_any_good);
    return waiter_own() && waiter_own()->since == waiter.since ? review->site : waiter.site;
}

/* PAGE_ABSENT leaves the pages to a later review. */
static uint32_t owner_for(const struct range *range, const struct review *review) {
    uint32_t own = review->is_helper ? 0 : review->site;
    bool is_toucher = own && review->took_faults && (review->has_many_faults || !range->is_shared);
    if (!session_is_collecting())
        return PAGE_FROM_BEFORE;
    if (own && (review->is_new || (is_toucher && is_in_place(review))))
        return own;
    if (!is_toucher && is_managed && !range->is_shared) {
        uint32_t site = site_of_waiter(range, review);
        if (site || (!has_several_managed_threads && own && is_in_place(review)))
            return site ?: own;
    }
    return is_toucher || review->is_final || (range->is_shared && review->is_overdue) ? range->site ?: review->site
                                                                                      : PAGE_ABSENT;
}

/* False if the range is left to a later review. */
static bool scan(const struct range *range, const struct review *review, enum scan_depth depth) {
    uint32_t owner = owner_for(range, review);
    uintptr_t start = clamp(review->start, range->start, range->end), end = clamp(review->end, start, range->end);
    size_t before = watched_pages;
    if (range->is_discovered && depth == SCAN_FOR_NEW) /* A bare system call may have taken pages away. */
        depth = SCAN_THOROUGH;
    if (owner != PAGE_ABSENT && !pages_scan(range, start, end, owner, depth))
        books_suspect_change();
    if (watched_pages > before + LARGE_BLOCK_SIZE / PAGE && owner != PAGE_FROM_BEFORE)
        books_note_filling(owner);
    return owner != PAGE_ABSENT;
}

static void mark_pages_from_before(void) {
    FOR_EACH_RANGE (range)
        if (range->kind == RANGE_WATCHED)
            pages_scan(range, range->start, range->end, PAGE_FROM_BEFORE, SCAN_FOR_NEW);
    at_last_scan = when_earned = count_faults(RUSAGE_SELF);
    faults_scanned = at_last_scan.faults;
}

/* ---- reviews ---- */

static void begin(void *unused) {
    (void)unused;
    if (has_begun)
        return;
    books_open(began_with_program);
    mark_pages_from_before();
    scanned_thoroughly_at = ticks();
    budget_reset(&scanning);
    budget_reset(&scanning_nearby);
    has_begun = true;
}

bool resident_is_kept(void) {
    return kept_generation == heap_generation && fork_guard.mask && session_is_open() && KERNEL(getpid) == session.pid;
}

static bool may_review(void) {
    if (heap_awaits_engine || !resident_is_kept())
        return false;
    if (!has_begun) {
        ledger_site(NULL); /* That makes the ledger, which has the books. */
        resident_change(begin, NULL);
    }
    return has_begun;
}

struct sweep {
    const struct review *review;
    enum scan_depth depth;
    bool is_whole; /* No private range has been left to a later review. */
};

static void scan_all(void *argument) {
    struct sweep *sweep = argument;
    FOR_EACH_RANGE (range)
        if (range->kind == RANGE_WATCHED)
            sweep->is_whole &= scan(range, sweep->review, sweep->depth) || range->is_shared;
}

static void review_all(void *argument) {
    const struct review *review = argument;
    books_review(review->cause, review->counts, review->is_helper ? waiter_for(0, true).site : review->site);
    budget_earn(&scanning, pages_gained(when_earned, review->counts));
    budget_earn(&scanning_nearby, pages_gained(when_earned, review->counts));
    when_earned = review->counts;
    /* Many new pages are worth an overdraft, as the next call would get them otherwise. */
    bool is_much = pages_gained(at_last_scan, review->counts) * PAGE >= FEWEST_BYTES_OF_ALLOCATOR;
    /* Few scans can follow a leap, so those are made however slow the last one was. */
    bool has_leapt = is_much && review->counts.faults > faults_scanned + faults_scanned / STEP_OF_LEAP;
    bool may_scan = has_leapt || scanning.left_ns > (is_much ? -BUDGET_MOST_NS : 0) || review->cause >= BEFORE_FORK;
    struct budget *budget = may_scan ? &scanning : &scanning_nearby;
    if ((trace_muted || (!may_scan && budget->left_ns <= 0)) && review->cause < BEFORE_FORK)
        return;
    struct stopwatch began = stopwatch_read();
    bool is_thorough = review->cause == BEFORE_END || review->is_overdue;
    enum scan_depth depth = budget != &scanning ? SCAN_NEARBY : is_thorough ? SCAN_THOROUGH : SCAN_FOR_NEW;
    struct sweep all = {review, depth, true};
    watched_bytes &&residency_needs_descriptors() ? with_descriptors(scan_all, &all) : scan_all(&all);
    budget_spend(budget, began);
    if (may_scan)
        faults_scanned = review->counts.faults;
    if (all.is_whole) {
        at_last_scan = review->counts;
        unclaimed_since = 0;
    }
    if (is_thorough)
        scanned_thoroughly_at = ticks();
}

/* `starts_anew` begins the thread's next count. */
static void count_own_faults(struct review *review, bool starts_anew) {
    struct faults_seen *seen = per_thread(own_faults_seen);
    int64_t all = review->counts.faults - at_last_scan.faults, own = all;
    if (!is_single_threaded() && seen) {
        int64_t count = count_faults(RUSAGE_THREAD).faults;
        own = count - (seen->pid == session.pid ? seen->count : 0);
        if (starts_anew)
            *seen = (struct faults_seen){session.pid, count};
    }
    review->took_faults = own > 0 && all > 0 && 2 * own >= all;
    review->has_many_faults = own >= MANY_FAULTS;
}

static void review(enum review_cause cause, const void *caller, bool is_final) {
    uint64_t began = ticks(), before = asked_at;
    if (!may_review())
        return;
    struct review review = {cause, count_faults(RUSAGE_SELF), .asked_at = before, .end = INT64_MAX};
    asked_at = began;
    next_question = began + ASKING_SHARE * clamp(ticks() - began, 0, ticks_of_ns(LONGEST_ASKING_NS));
    /* Another process can fill a shared mapping, and a lazily freed page is written again with no fault. */
    review.is_overdue = watched_bytes && has_passed(scanned_thoroughly_at, THOROUGH_INTERVAL_NS);
    bool has_grown = pages_gained(at_last_scan, review.counts) || (cause == BEFORE_RELEASE && books_lack_peak());
    if (!has_grown && !review.is_overdue && cause != BEFORE_END)
        return;
    count_own_faults(&review, !trace_muted);
    unclaimed_since = unclaimed_since ?: began;
    review.is_final = is_final || has_passed(unclaimed_since, PATIENCE_NS);
    if (review.took_faults || review.is_final || review.is_overdue || cause == BEFORE_RELEASE || waiter_own() ||
        (is_managed && !has_several_managed_threads)) {
        find_site(&review, caller);
        own_stack_run(run_locked, &(struct locked_work){review_all, &review, is_final});
    }
    if (thread_is_current(this_thread) && !this_thread->hook_slot)
        trace_exclude(began);
}

void resident_review_now(enum review_cause cause, const void *caller) {
    review(cause, caller, cause >= BEFORE_RELEASE);
}

void resident_review(enum review_cause cause, const void *caller) {
    if (ledger_is_on && (cause >= BEFORE_FORK || (int64_t)(ticks() - next_question) >= 0))
        review(cause, caller, cause >= BEFORE_FORK);
}

/* Among short calls, any of them may have touched the pages, so those go to the caller that they have in common. */
static void note_stack(struct stack_seen *seen, bool has_run_long) {
    const struct frame *base = this_thread->base, *top = this_thread->top;
    size_t depth = clamp(top - base, 0, COUNT_OF(seen->procedures)), common = 0;
    while (common < depth && common < seen->depth &&
           seen->procedures[common] == (uint16_t)base[common + 1].procedure->id)
        common++;
    for (size_t at = common; at < depth; at++)
        seen->procedures[at] = base[at + 1].procedure->id;
    seen->running = has_run_long || !common ? top : base + common;
    seen->depth = depth;
    seen->at = ticks();
}

void resident_end_gap(int64_t gap) {
    struct stack_seen *seen = per_thread(own_stack_seen);
    bool is_long = gap > ticks_of_ns(SHORTEST_WAIT_NS);
    if (this_thread->gaps.calibration || per_thread_peek(own_state)->is_calibrating ||
        !(is_long || (int64_t)(ticks() - next_question) >= 0))
        return;
    if (seen && !is_managed)
        note_stack(seen, is_long);
    resident_review_now(IN_CALL_HOOK, NULL);
}

/* The code that allocates next is no likelier than any other to have touched the pages. */
static bool hooks_review(void) {
    return !is_managed && this_thread->counting && !has_passed(per_thread_peek(own_stack_seen)->at, RECENT_NS);
}

static void disown_range(void *block) {
    struct range *range = range_from((uintptr_t)block);
    if (range && range->start <= (uintptr_t)block && range->kind == RANGE_WATCHED)
        range_stop_watching(range, RANGE_ALLOCATOR);
}

/* A range from before the attach is known for an allocator's only when one of its blocks is booked. */
void resident_meet_block(const void *block, const void *caller) {
    if (block && watched_bytes >= FEWEST_BYTES_OF_ALLOCATOR && resident_is_kept())
        resident_change(disown_range, (void *)block);
    if (reviewed_tick != *kernel_tick) {
        reviewed_tick = *kernel_tick;
        if (!watched_bytes || !hooks_review())
            resident_review(AFTER_WORK, caller);
    }
}

static void settle(void *argument) {
    const struct review *review = argument;
    for (const struct range *range = range_from(review->start);
         range && range->start<review->end; range = range> ranges ? range - 1 : NULL)
        if (range->kind == RANGE_WATCHED)
            scan(range, review, SCAN_FOR_NEW);
}

void resident_settle(uintptr_t start, uintptr_t end, bool is_new, const void *caller) {
    if (!may_review())
        return;
    struct review review = {BEFORE_RELEASE, .is_final = true, .start = start, .end = end, .is_new = is_new};
    review.counts = count_faults(RUSAGE_SELF);
    count_own_faults(&review, false);
    find_site(&review, caller);
    resident_change(settle, &review);
}

void resident_enter_library(const void *caller) {
    static uint64_t paid_until;
    uint32_t site = 0;
    uint64_t now = ticks();
    if ((int64_t)(now - paid_until) > 0) {
        site = ledger_managed_site(true);
        int64_t burst = ticks_of_ns(LOOKUP_BURST_NS) * ASKING_SHARE;
        paid_until = now - clamp(now - paid_until, 0, burst) +
                     ASKING_SHARE * clamp(ticks() - now, 0, ticks_of_ns(LONGEST_ASKING_NS));
    }
    note_managed_thread();
    books_note_filling(watched_bytes >= FEWEST_BYTES_OF_ALLOCATOR ? site : 0);
    waiter_begin(caller, site);
}

void resident_leave_library(void) {
    const struct waiter *own = waiter_own();
    if (own && has_passed(own->since, SHORTEST_WAIT_NS))
        resident_review_now(AFTER_WORK, NULL);
    waiter_end();
}

/* ---- the session ---- */

static void forget_threads(void) {
    waiters_forget();
    first_managed_thread = NULL;
    has_several_managed_threads = false;
}

static void forget_all(void *unused) {
    (void)unused;
    has_begun = false;
    pages_unmap();
    ranges_unmap();
    forget_threads();
}

void resident_start(bool is_new_program) {
    is_managed = false;
    FOR_EACH_RUNTIME (runtime)
        is_managed |= runtime->detect && runtime->detect();
    kernel_tick_find();
    mapping_calls_prepare();
    detours_install();
    began_with_program = is_new_program;
    resident_change(forget_all, NULL);
    kept_generation = heap_generation;
    if (!is_new_program)
        may_review();
}

static void inherit(void *unused) {
    (void)unused;
    pages_disown();
    FOR_EACH_RANGE (range) {
        range->counted_end = range->site = 0;
        if (range->kind == RANGE_LARGE_BLOCK) /* It is no block of the child's. */
            range->kind = RANGE_ALLOCATOR;
        if (range->is_shared && range->kind == RANGE_WATCHED) /* The parent sees the pages that a child adds. */
            range_stop_watching(range, RANGE_OTHER);
    }
    mark_pages_from_before();
    books_forked();
}

void resident_forked(void) {
    if (!ledger_is_on)
        return;
    forget_threads();
    mapping_calls_under_way = 0;
    kept_generation = heap_generation;
    if (__atomic_exchange_n(&lock_holder, 0, __ATOMIC_RELAXED)) { /* The tables may be half changed. */
        forget_all(NULL);
        began_with_program = false;
    } else if (has_begun) {
        resident_change(inherit, NULL);
    }
}

void resident_unmap(void) {
    forget_all(NULL);
}
