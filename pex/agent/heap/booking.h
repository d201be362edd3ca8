/* What the ledger's general route, in ledger.c, shares with its quick one. */
#pragma once

#include "agent/heap/blocks.h"
#include "agent/heap/peak.h"
#include "agent/heap/sites.h"
#include "runtimes/agent.h"

SHARED PER_THREAD struct visitor {
    const void *visit; /* An address in the frame of the booking that the thread is in. */
    /* The frees of a signal handler that has interrupted it. */
    unsigned delayed_count;
    const void *delayed[8];
} visitor;

/* How a change of a site's live bytes is counted. */
enum entry { ALLOCATION, FREE, UNDOING };

void ledger_add_slowly(const void *address, size_t size, const void *caller);
void ledger_remove_slowly(const void *address);
void ledger_remove_delayed(struct visitor *own);
/* The next two come within a booking. The second takes what `blocks_put` has given, and is false if that has failed. */
void ledger_book_slowly(struct live_block block, enum entry entry);
bool ledger_displace(struct live_block former);

HOT uint32_t present_site(const void *caller) {
    FOR_EACH_RUNTIME (runtime) {
        uint32_t site = runtime->heap_site ? runtime->heap_site(caller) : 0;
        if (site)
            return site;
    }
    return heap_site_of_counted_calls(this_thread->top);
}
