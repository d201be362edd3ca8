/* The heap's totals in this job: booking blocks and bytes to heap sites. See abi/heap.h.
 *
 * Nothing here uses the job's allocator or changes errno, and any of it may be called from a signal handler. It keeps
 * the vector registers. */
#pragma once

#include "agent/heap/blocks.h"
#include "agent/heap/sampling.h"

/* The session keeps the heap's totals, and the job is selected. */
SHARED bool ledger_is_on;

/* Starts, if the session asks for it. True if the caller now has to have the allocators traced. */
bool ledger_start(void);
/* Stops, and gives back the table of live blocks. */
void ledger_stop(void);
/* Gives back everything else too. No other thread may be inside the agent. */
void ledger_unmap(void);
/* A child begins with an empty heap. What it has inherited stays its parent's, whatever the child does with its copy.
 */
void ledger_forked(void);
/* The job's blocks are no part of any later peak. */
void ledger_exiting(void);

/* Books an allocation at the thread's present site, unless the session is suspended or leaves the thread out. */
void ledger_add(const void *block, size_t size, const void *caller);
/* The same for a caller that has taken the block's ticket already. */
void ledger_add_picked(const void *block, uint64_t ticket, const void *caller);
/* Books a free, if the block was booked. That goes on during a suspension, and in every thread. */
void ledger_remove(const void *block);
/* The two halves of a free that may fail. The first gives a block with no site if it was not booked. */
struct live_block ledger_withdraw(const void *block);
void ledger_settle(struct live_block block, bool is_freed);
bool ledger_holds(const void *block);
/* Undoes the allocation of a block, which the program made only for the agent's sake. False if it was not booked. */
bool ledger_take_back(const void *block);
/* Has the block count as freed, and as allocated again at the present site, as when it comes off a free list. With
 * `is_same`, the first allocation is undone instead. False if it was not booked. */
bool ledger_move(const void *block, const void *caller, bool is_same);

/* The calling thread's present site, or 0 if it is not to book anything now. It holds while `heap_generation` does. */
uint32_t ledger_site(const void *caller);
/* As `ledger_site`, but 0 in a thread that is running no managed code. A call hook may ask too. An
 * important site is for much memory, and keeps its path when storage is short. */
uint32_t ledger_managed_site(bool is_important);
/* As `ledger_site`, for the calls that the thread's hooks have on its stack. It has no lines. */
struct frame;
uint32_t ledger_site_of_counted_calls(const struct frame *top, bool is_important);
/* Charges a site of any thread with bytes that are no block, such as resident pages. Negative ones are a credit. */
void ledger_charge(uint32_t site, int64_t bytes);
/* As `ledger_site`, for the row that counts that site's mappings. Its charges are no part of the peak or the growth. */
uint32_t ledger_mapping_site(const void *caller);
