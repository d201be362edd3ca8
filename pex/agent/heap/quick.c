/* The quick route of an allocation and a free: every block is booked, and the thread is counting and has its account.
 */
#include "agent/calls/deferral.h"
#include "agent/heap/booking.h"
#include "agent/heap/ledger.h"
#include "agent/heap/resident/resident.h"

#define OWN(variable) ((typeof(variable) *)per_thread_shifted(&(variable), offset))

HOT bool is_quick(const struct thread *thread, uintptr_t offset) {
    return likely(OWN(own_account)->quick_generation == heap_generation) && likely(thread_is_current(thread)) &&
           likely(!OWN(visitor)->visit);
}

HOT void book(struct account *account, struct live_block block, enum entry entry) {
    struct heap_site *site = ledger_row(block.site);
    int64_t bytes = block.size;
    if (unlikely(site->account != account->number || account->tick != *kernel_tick || !ledger_try(&account->lock))) {
        ledger_book_slowly(block, entry);
        return;
    }
    if (likely(is_single_threaded() || account->generation == heap_generation)) {
        peak_keep(site);
        if (entry == ALLOCATION) {
            site->live_bytes += bytes;
            site->bytes += bytes;
            site->allocations++;
            peak_rise(account, bytes);
        } else {
            site->live_bytes -= bytes;
            site->frees++;
            peak_fall(account, bytes);
        }
    }
    ledger_give(&account->lock);
}

HOT void begin(uintptr_t offset, const void *in_frame) {
    OWN(visitor)->visit = in_frame;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

HOT void end(uintptr_t offset) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    OWN(visitor)->visit = NULL;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(OWN(visitor)->delayed_count))
        ledger_remove_delayed(OWN(visitor));
}

HOT void add(const void *address, size_t size, const void *caller) {
    struct thread *thread = this_thread;
    uintptr_t offset = per_thread_offset;
    if (unlikely(!is_quick(thread, offset) || thread->hook_slot || thread->top == thread->base ||
                 size >= LARGE_BLOCK_SIZE)) {
        ledger_add_slowly(address, size, caller);
        return;
    }
    struct hold hold = {thread->epoch, false};
    begin(offset, &hold);
    shadow_prefetch((uintptr_t)address); /* The word arrives while the site is looked up. */
    thread_hold(thread);
    thread->hook_slot = &hold;
    struct live_block block = {(uintptr_t)address, present_site(caller), size}, former = blocks_put(block);
    if (likely(!former.site) || ledger_displace(former))
        book(OWN(own_account)->account, block, ALLOCATION);
    ledger_cost_charge(OWN(ledger_cost), thread, COST_OF_ADDING);
    thread_release(thread, hold);
    end(offset);
    thread_leave_hook(thread);
}

/* It does not read the thread's stack, so it need not hold the thread. */
HOT void take_out(const void *address) {
    struct thread *thread = this_thread;
    uintptr_t offset = per_thread_offset;
    if (unlikely(!is_quick(thread, offset))) {
        ledger_remove_slowly(address);
        return;
    }
    char in_frame;
    begin(offset, &in_frame);
    struct live_block block = blocks_pull((uintptr_t)address);
    if (likely(block.site))
        book(OWN(own_account)->account, block, FREE);
    ledger_cost_charge(OWN(ledger_cost), thread, COST_OF_REMOVING);
    end(offset);
}

static __attribute__((noinline)) void add_timed(const void *address, size_t size, const void *caller) {
    uint64_t began = ledger_cost_start();
    ledger_add(address, size, caller);
    ledger_cost_learn(COST_OF_ADDING, began);
}

static __attribute__((noinline)) void remove_timed(const void *address) {
    uint64_t began = ledger_cost_start();
    ledger_remove(address);
    ledger_cost_learn(COST_OF_REMOVING, began);
}

void ledger_add(const void *address, size_t size, const void *caller) {
    if (unlikely(ledger_cost_is_due()))
        add_timed(address, size, caller);
    else
        add(address, size, caller);
}

void ledger_remove(const void *address) {
    if (unlikely(ledger_cost_is_due()))
        remove_timed(address);
    else
        take_out(address);
}
