/* Heap sites: the calling thread's tree of call paths, by line. A site is its row in the ledger.
 *
 * These functions are for a runtime's `heap_site`, and only work while the ledger is calling that. A site belongs to
 * its thread, and may be cached for as long as `heap_generation` stays the same. */
#pragma once

#include "agent/calls/procedure.h"
#include "agent/heap/accounts.h"
#include "agent/heap/cost.h"

HOT struct account *sites_account(void) {
    return per_thread_peek(own_account)->account;
}

HOT uint32_t heap_site_root(void) {
    return sites_account()->root;
}

HOT uint32_t sites_home(const struct account *account, uint32_t parent, uint32_t procedure, uint64_t location) {
    return (((uint64_t)procedure << 32 | parent) * HASH_FACTOR + location) * HASH_FACTOR >> 32 & account->index_mask;
}

HOT uint32_t sites_find(const struct account *account, uint32_t parent, uint32_t procedure, uint64_t location) {
    for (uint32_t at = sites_home(account, parent, procedure, location);; at = (at + 1) & account->index_mask) {
        uint32_t row = account->index[at];
        const struct heap_site *site = ledger_row(row);
        if (!row || likely(site->parent == parent && site->procedure == procedure && site->location == location))
            return row;
    }
}

uint32_t sites_add(enum heap_row_kind kind, uint32_t parent, uint32_t procedure, uint64_t location);

/* The site of a frame that `parent` has called. `procedure` is a number from `heap_procedure`, and `location` a line
 * or an address. Never 0: when storage is short, the answer is the same frame without its callers, or else the fold. */
HOT uint32_t heap_site_child(uint32_t parent, uint32_t procedure, uint64_t location) {
    return sites_find(sites_account(), parent, procedure, location)
               ?: sites_add(HEAP_FRAME, parent, procedure, location);
}

void sites_publish(struct procedure *procedure);

HOT uint32_t heap_procedure(struct procedure *procedure) {
    if (unlikely(!procedure->published))
        sites_publish(procedure);
    return procedure->id;
}

/* The site of the calls that the thread's hooks have on its stack, up to `top`, which has no line. */
uint32_t heap_site_of_counted_calls(const struct frame *top);

/* For accounts.c, with the file's lock. */
bool sites_make_root(struct account *account, pid_t tid);
void sites_unmap_index(struct account *account);
