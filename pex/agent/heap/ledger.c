/* Booking allocations and frees. */
#include "agent/heap/ledger.h"

#include <signal.h>

#include "agent/calls/deferral.h"
#include "agent/calls/stats.h"
#include "agent/events/own.h"
#include "agent/heap/growth.h"
#include "agent/heap/peak.h"
#include "agent/heap/sites.h"
#include "agent/process.h"
#include "runtimes/agent.h"

bool ledger_is_on;
static bool are_books_open;

static PER_THREAD struct visitor {
    const struct visit *visit; /* The booking that the thread is in. */
    /* The frees of a signal handler that has interrupted it. */
    unsigned delayed_count;
    const void *delayed[8];
} visitor;

/* One booking. Each holds its thread as a hook does, so that a signal is put off until it is over. */
struct visit {
    struct visitor *own;
    struct thread *held;
    struct hold hold;
};

/* It is left for later if the thread that stops the ledger has interrupted a booking. */
static void close_books(void) {
    if (!are_books_open || !__atomic_exchange_n(&are_books_open, false, __ATOMIC_ACQ_REL))
        return;
    accounts_close();
    sampling_stop();
    blocks_clear();
}

bool ledger_start(void) {
    if (ledger_is_on || !(session.options & TRACK_HEAP))
        return false;
    close_books();
    are_books_open = true;
    events_configure();
    kernel_tick_prepare();
    peak_open();
    sampling_start();
    stats_open_names(); /* The job may get no hooks. */
    return ledger_is_on = true;
}

void ledger_stop(void) {
    ledger_is_on = false;
    if (!per_thread_peek(visitor)->visit)
        close_books();
}

void ledger_unmap(void) {
    ledger_is_on = false;
    close_books();
    blocks_clear();
    shadow_unmap();
    accounts_unmap();
    sampling_unmap();
}

void ledger_forked(void) {
    if (ledger_is_on) {
        accounts_forked();
        sampling_start();
        blocks_forked(!per_thread_peek(visitor)->visit);
    }
}

void ledger_exiting(void) {
    if (ledger_is_on)
        peak_leave();
}

static void count_lost(void) {
    if (ledger_header())
        __atomic_add_fetch(&ledger_header()->lost, 1, __ATOMIC_RELAXED);
}

/* A handler that has jumped out of a booking leaves it open, in a frame that is no longer on the stack. */
static __attribute__((noinline)) bool interrupts_booking(const struct visit *visit, const struct visit *open) {
    stack_t stack = {0};
    KERNEL(sigaltstack, NULL, &stack);
    return (uintptr_t)visit < (uintptr_t)open || stack.ss_flags & SS_ONSTACK;
}

static __attribute__((noinline)) bool goes_on(void) {
    process_notice_fork();
    if (!session_is_open())
        ledger_stop();
    return ledger_is_on;
}

HOT bool begin(struct visit *visit) {
    struct visitor *own = visit->own = per_thread(visitor);
    if (unlikely(!own) || (unlikely(own->visit) && interrupts_booking(visit, own->visit)))
        return false;
    struct thread *thread = this_thread;
    bool is_current = thread_is_current(thread);
    if (unlikely(!is_current) && !goes_on())
        return false;
    own->visit = visit;
    visit->held = is_current && !thread->hook_slot ? thread : NULL;
    if (visit->held) {
        visit->hold = thread_hold(thread);
        thread->hook_slot = visit;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    ledger_cost_begin(per_thread(ledger_cost));
    return true;
}

static __attribute__((noinline)) void remove_delayed(struct visitor *own) {
    while (own->delayed_count)
        ledger_remove(own->delayed[--own->delayed_count]);
}

HOT void end(struct visit *visit) {
    struct thread *thread = visit->held;
    ledger_cost_end(per_thread(ledger_cost), thread && thread->counting ? thread : NULL);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    visit->own->visit = NULL;
    if (thread) {
        thread_release(thread, visit->hold);
        thread_leave_hook(thread);
    }
    if (unlikely(visit->own->delayed_count))
        remove_delayed(visit->own);
}

/* As `begin`, for work that needs the thread's own sites. */
HOT bool begin_with_sites(struct visit *visit) {
    const struct thread *thread = this_thread;
    if (!(likely(thread_is_current(thread) && thread->top != thread->base) || (goes_on() && trace_admits_thread())))
        return false;
    if (likely(begin(visit))) {
        if (likely(account_claim()))
            return true;
        end(visit);
    }
    count_lost();
    return false;
}

HOT uint32_t present_site(const void *caller) {
    FOR_EACH_RUNTIME (runtime) {
        uint32_t site = runtime->heap_site ? runtime->heap_site(caller) : 0;
        if (site)
            return site;
    }
    return heap_site_of_counted_calls();
}

static __attribute__((noinline)) void meet_tick(struct account *account) {
    uint64_t now = ticks();
    bool has_ticks = kernel_tick_find();
    growth_catch_up(now);
    if (has_ticks || (int64_t)(now - account->now) > ticks_of_ns(4000000)) {
        account->now = now;
        account->exact_left = EXACT_BOOKINGS_IN_TICK;
    }
    account->tick = has_ticks ? *kernel_tick : 0;
}

/* How a change of a site's live bytes is counted. */
enum entry { ALLOCATION, FREE, UNDOING };

HOT void book(uint32_t row, enum entry entry, struct heap_weight weight, bool has_variance) {
    struct heap_site *site = ledger_row(row);
    struct account *account = likely(row < ledger_header()->rows) ? account_of(site) : NULL;
    if (unlikely(!account || !ledger_take(&account->lock))) {
        count_lost();
        return;
    }
    if (likely(account->generation == heap_generation)) {
        int sign = entry == ALLOCATION ? 1 : -1;
        if (unlikely(account->tick != *kernel_tick))
            meet_tick(account);
        peak_keep(site);
        site->live_bytes += sign * weight.bytes;
        if (entry == FREE) {
            site->frees += weight.blocks;
        } else {
            site->allocations += sign * weight.blocks;
            site->bytes += sign * weight.bytes;
        }
        if (has_variance) {
            site->live_blocks_variance += sign * weight.blocks_variance;
            site->live_bytes_variance += sign * weight.bytes_variance;
            site->allocations_variance += entry == FREE ? 0 : sign * weight.blocks_variance;
            site->bytes_variance += entry == FREE ? 0 : sign * weight.bytes_variance;
        }
        if (likely(site->kind != HEAP_MAPPINGS))
            peak_follow(account, sign * weight.pilot_bytes);
    }
    ledger_give(&account->lock);
}

/* Everything but the usual allocation and free. */
static __attribute__((noinline)) void book_rarely(uint32_t row, enum entry entry, struct heap_weight weight) {
    book(row, entry, weight, true);
}

static struct heap_weight weight_of(struct live_block block) {
    return heap_sample_bytes ? ticket_weight(block.size) : (struct heap_weight){1, block.size, block.size, 0, 0};
}

HOT void book_block(struct live_block block, enum entry entry) {
    if (heap_sample_bytes)
        book_rarely(block.site, entry, weight_of(block));
    else
        book(block.site, entry, (struct heap_weight){1, block.size, block.size, 0, 0}, false);
}

/* False if there is no memory to remember the block. */
HOT bool remember(struct live_block block) {
    struct live_block former = blocks_put(block);
    if (heap_sample_bytes && !former.site)
        filter_count(block.address, 1);
    if (likely(!former.site))
        return true;
    if (former.address)
        book_rarely(former.site, FREE, weight_of(former));
    else
        count_lost();
    return former.address;
}

HOT struct live_block forget(const void *address) {
    struct live_block block = blocks_pull((uintptr_t)address);
    if (heap_sample_bytes && block.site)
        filter_count(block.address, -1);
    return block;
}

HOT void add(const void *address, uint64_t size_or_ticket, bool needs_site, const void *caller) {
    struct visit visit;
    if (!begin_with_sites(&visit))
        return;
    struct live_block block = {(uintptr_t)address, needs_site ? present_site(caller) : heap_site_root(),
                               size_or_ticket};
    if (remember(block))
        book_block(block, ALLOCATION);
    end(&visit);
}

void ledger_add_picked(const void *address, uint64_t ticket, const void *caller) {
    if (ticket)
        add(address, ticket, ticket_needs_site(ticket), caller);
}

void ledger_add(const void *address, size_t size, const void *caller) {
    if (heap_sample_bytes)
        ledger_add_picked(address, sampling_pick(size), caller);
    else
        add(address, clamp(size, 0, BIT(BLOCK_SIZE_BITS) - 1), true, caller);
}

static __attribute__((noinline)) void delay(struct visitor *own, const void *address) {
    if (own && own->visit && own->delayed_count < COUNT_OF(own->delayed))
        own->delayed[own->delayed_count++] = address;
    else
        count_lost();
}

void ledger_remove(const void *address) {
    struct visit visit;
    if (unlikely(!begin(&visit))) {
        delay(visit.own, address);
        return;
    }
    struct live_block block = forget(address);
    if (block.site)
        book_block(block, FREE);
    end(&visit);
}

struct live_block ledger_withdraw(const void *address) {
    struct visit visit;
    if (unlikely(!begin(&visit))) {
        delay(visit.own, address);
        return (struct live_block){0};
    }
    struct live_block block = forget(address);
    end(&visit);
    return block;
}

void ledger_settle(struct live_block block, bool is_freed) {
    struct visit visit;
    if (!begin(&visit))
        return;
    if (is_freed || !remember(block))
        book_block(block, FREE);
    end(&visit);
}

bool ledger_holds(const void *address) {
    struct visit visit;
    if (!ledger_is_on || !begin(&visit))
        return false;
    bool is_held = blocks_hold((uintptr_t)address);
    end(&visit);
    return is_held;
}

bool ledger_take_back(const void *address) {
    struct visit visit;
    if (!ledger_is_on || !begin(&visit))
        return false;
    struct live_block block = forget(address);
    if (block.site)
        book_rarely(block.site, UNDOING, weight_of(block));
    end(&visit);
    return block.site;
}

bool ledger_move(const void *address, const void *caller, bool is_same) {
    struct visit visit;
    if (!ledger_is_on || !begin_with_sites(&visit))
        return false;
    struct live_block block = forget(address);
    if (block.site) {
        book_rarely(block.site, is_same ? UNDOING : FREE, weight_of(block));
        block.site = present_site(caller);
        if (remember(block))
            book_rarely(block.site, ALLOCATION, weight_of(block));
    }
    end(&visit);
    return block.site;
}

static uint32_t find_site(const void *caller, bool is_mapping) {
    struct visit visit;
    if (!ledger_is_on || !begin_with_sites(&visit))
        return 0;
    uint32_t site = present_site(caller);
    if (is_mapping) {
        site = sites_find(sites_account(), site, 0, 0) ?: sites_add(HEAP_MAPPINGS, site, 0, 0);
        site *= ledger_row(site)->kind == HEAP_MAPPINGS;
    }
    end(&visit);
    return site;
}

uint32_t ledger_site(const void *caller) {
    return find_site(caller, false);
}

uint32_t ledger_mapping_site(const void *caller) {
    return find_site(caller, true);
}

void ledger_charge(uint32_t site, int64_t bytes) {
    struct visit visit;
    if (!ledger_is_on || !site || !begin(&visit))
        return;
    int64_t amount = __builtin_llabs(bytes);
    book_rarely(site, bytes > 0 ? ALLOCATION : FREE, (struct heap_weight){0, amount, amount, 0, 0});
    end(&visit);
}
