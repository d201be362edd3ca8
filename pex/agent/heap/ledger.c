/* Booking allocations and frees. */
#include "agent/heap/ledger.h"

#include <signal.h>

#include "agent/calls/deferral.h"
#include "agent/calls/stats.h"
#include "agent/events/own.h"
#include "agent/heap/booking.h"
#include "agent/heap/growth.h"
#include "agent/heap/resident/resident.h"
#include "agent/process.h"
#include "runtimes/agent.h"

bool ledger_is_on;
static bool are_books_open;

PER_THREAD struct visitor visitor;

/* One booking. Each holds its thread as a hook does, so that a signal is put off until it is over. */
struct visit {
    struct visitor *own;
    struct thread *held;
    struct hold hold;
    enum booking_cost cost;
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
    blocks_clear(); /* A thread may have been adding one as the last session ended. */
    are_books_open = kernel_maps_apart = true;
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
    resident_unmap();
}

void ledger_forked(void) {
    if (ledger_is_on) {
        accounts_forked();
        sampling_start();
        blocks_forked(!per_thread_peek(visitor)->visit);
        resident_forked();
    }
}

void ledger_exiting(void) {
    resident_review(BEFORE_END, NULL);
    if (ledger_is_on)
        peak_leave();
}

static void count_lost(void) {
    if (ledger_header())
        __atomic_add_fetch(&ledger_header()->lost, 1, __ATOMIC_RELAXED);
}

/* A handler that has jumped out of a booking leaves it open, in a frame that is no longer on the stack. */
static __attribute__((noinline)) bool interrupts_booking(const struct visit *visit, const void *open) {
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

static bool begin(struct visit *visit) {
    struct visitor *own = visit->own = per_thread(visitor);
    if (unlikely(!own) || (unlikely(own->visit) && interrupts_booking(visit, own->visit)))
        return false;
    struct thread *thread = this_thread;
    bool is_current = thread_is_current(thread);
    if (unlikely(!is_current) && !goes_on())
        return false;
    own->visit = visit;
    visit->cost = COST_OF_REMOVING;
    visit->held = is_current && !thread->hook_slot ? thread : NULL;
    if (visit->held) {
        visit->hold = thread_hold(thread);
        thread->hook_slot = visit;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return true;
}

void ledger_remove_delayed(struct visitor *own) {
    while (own->delayed_count)
        ledger_remove(own->delayed[--own->delayed_count]);
}

static void end(struct visit *visit) {
    struct thread *thread = visit->held;
    ledger_cost_charge(per_thread(ledger_cost), thread, visit->cost);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    visit->own->visit = NULL;
    if (thread) {
        thread_release(thread, visit->hold);
        thread_leave_hook(thread);
    }
    if (unlikely(visit->own->delayed_count))
        ledger_remove_delayed(visit->own);
}

/* As `begin`, for work that needs the thread's own sites. */
static bool begin_with_sites(struct visit *visit) {
    const struct thread *thread = this_thread;
    if (!(likely(thread_is_current(thread) && thread->top != thread->base) || (goes_on() && trace_admits_thread())))
        return false;
    if (likely(begin(visit))) {
        visit->cost = COST_OF_ADDING;
        if (likely(account_claim()))
            return true;
        end(visit);
    }
    count_lost();
    return false;
}

enum site_kind { PRESENT, OF_MAPPINGS, OF_MANAGED_CODE, OF_COUNTED_CALLS };

static uint32_t site_of_kind(enum site_kind kind, const void *caller) {
    if (kind != OF_MANAGED_CODE)
        return kind == OF_COUNTED_CALLS ? heap_site_of_counted_calls(caller) : present_site(caller);
    uint32_t site = 0;
    FOR_EACH_RUNTIME (runtime)
        if (!site && runtime != &native_runtime && runtime->heap_site)
            site = runtime->heap_site(NULL);
    return site;
}

/* The site for much memory. Its path is kept whole when others are folded, for as long as the last storage lasts. */
static __attribute__((noinline)) uint32_t important_site(enum site_kind kind, const void *caller) {
    uint32_t site = site_of_kind(kind, caller);
    if (!site || !(ledger_row(site)->flags & HEAP_IS_FOLDED) || !storage_allows(0, FOR_LARGE_BLOCKS))
        return site;
    struct thread *thread = this_thread;
    for (struct frame *frame = thread->base; thread->counting && frame <= thread->top; frame++)
        frame->has_native_site = frame->has_managed_site = false;
    sites_account()->is_path_important = true;
    site = site_of_kind(kind, caller);
    sites_account()->is_path_important = false;
    return site;
}

static __attribute__((noinline)) void meet_tick(struct account *account) {
    uint64_t now = ticks();
    bool has_ticks = kernel_tick_find();
    growth_catch_up(now);
    if (has_ticks || (int64_t)(now - account->now) > ticks_of_ns(4000000)) {
        account->now = now;
        peak_begin_tick(account);
    }
    account->tick = has_ticks ? *kernel_tick : 0;
}

static void book(uint32_t row, enum entry entry, struct heap_weight weight) {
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
        if (heap_sample_bytes) {
            site->live_blocks_variance += sign * weight.blocks_variance;
            site->live_bytes_variance += sign * weight.bytes_variance;
            site->allocations_variance += entry == FREE ? 0 : sign * weight.blocks_variance;
            site->bytes_variance += entry == FREE ? 0 : sign * weight.bytes_variance;
        }
        if (site->kind != HEAP_MAPPINGS)
            entry == ALLOCATION ? peak_rise(account, weight.pilot_bytes) : peak_fall(account, weight.pilot_bytes);
    }
    ledger_give(&account->lock);
}

static struct heap_weight weight_of(struct live_block block) {
    return heap_sample_bytes ? ticket_weight(block.size) : (struct heap_weight){1, block.size, block.size, 0, 0};
}

static void book_block(struct live_block block, enum entry entry) {
    book(block.site, entry, weight_of(block));
}

void ledger_book_slowly(struct live_block block, enum entry entry) {
    book_block(block, entry);
}

bool ledger_displace(struct live_block former) {
    if (former.address)
        book_block(former, FREE);
    else
        count_lost();
    return former.address;
}

/* False if there is no memory to remember the block. */
static bool remember(struct live_block block) {
    struct live_block former = blocks_put(block);
    if (heap_sample_bytes && !former.site)
        filter_count(block.address, 1);
    return !former.site || ledger_displace(former);
}

static struct live_block forget(const void *address) {
    struct live_block block = blocks_pull((uintptr_t)address);
    if (heap_sample_bytes && block.site)
        filter_count(block.address, -1);
    return block;
}

static void add(const void *address, uint64_t size_or_ticket, bool needs_site, const void *caller) {
    struct visit visit;
    if (!begin_with_sites(&visit))
        return;
    bool is_large = size_or_ticket >= LARGE_BLOCK_SIZE;
    struct live_block block = {(uintptr_t)address,
                               !needs_site ? heap_site_root()
                               : is_large  ? important_site(PRESENT, caller)
                                           : present_site(caller),
                               size_or_ticket};
    if (remember(block))
        book_block(block, ALLOCATION);
    end(&visit);
}

void ledger_add_picked(const void *address, uint64_t ticket, const void *caller) {
    if (ticket)
        add(address, ticket, ticket_needs_site(ticket), caller);
}

void ledger_add_slowly(const void *address, size_t size, const void *caller) {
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

void ledger_remove_slowly(const void *address) {
    struct visit visit;
    if (heap_sample_bytes)
        RUNTIMES_CALL(before_sampled_free);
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
        book_block(block, UNDOING);
    end(&visit);
    return block.site;
}

bool ledger_move(const void *address, const void *caller, bool is_same) {
    struct visit visit;
    if (!ledger_is_on || !begin_with_sites(&visit))
        return false;
    struct live_block block = forget(address);
    if (block.site) {
        book_block(block, is_same ? UNDOING : FREE);
        block.site = present_site(caller);
        if (remember(block))
            book_block(block, ALLOCATION);
    }
    end(&visit);
    return block.site;
}

static uint32_t find_site(const void *caller, enum site_kind kind, bool is_important) {
    struct visit visit;
    bool is_in_hook = kind >= OF_MANAGED_CODE && this_thread->busy && this_thread->counting;
    if (!ledger_is_on || !(is_in_hook ? session_is_collecting() && begin(&visit) : begin_with_sites(&visit)))
        return 0;
    uint32_t site = !account_claim() ? 0 : (is_important ? important_site : site_of_kind)(kind, caller);
    if (kind == OF_MAPPINGS) {
        site = sites_find(sites_account(), site, 0, 0) ?: sites_add(HEAP_MAPPINGS, site, 0, 0);
        site *= ledger_row(site)->kind == HEAP_MAPPINGS;
    }
    end(&visit);
    return site;
}

uint32_t ledger_site(const void *caller) {
    return find_site(caller, PRESENT, false);
}

uint32_t ledger_managed_site(bool is_important) {
    return find_site(NULL, OF_MANAGED_CODE, is_important);
}

uint32_t ledger_site_of_counted_calls(const struct frame *top, bool is_important) {
    return find_site(top, OF_COUNTED_CALLS, is_important);
}

uint32_t ledger_mapping_site(const void *caller) {
    return find_site(caller, OF_MAPPINGS, false);
}

void ledger_charge(uint32_t site, int64_t bytes) {
    struct visit visit;
    if (!ledger_is_on || !site || !begin(&visit))
        return;
    int64_t amount = __builtin_llabs(bytes);
    book(site, bytes > 0 ? ALLOCATION : FREE, (struct heap_weight){0, amount, amount, 0, 0});
    end(&visit);
}
