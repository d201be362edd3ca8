/* The peak of all a site's jobs together.
 *
 * Each account adds its live bytes to a total that all the jobs share. To do that at every booking would make them all
 * wait for one cache line. So it does for its first bookings in each tick of the kernel, and after those only when it
 * has drifted by a thousandth. It always knows its own drift, so the peak of one thread is exact. */
#pragma once

#include "agent/heap/accounts.h"

enum { EXACT_BOOKINGS_IN_TICK = 128, LEAST_DRIFT = 4096, DRIFT_SHIFT = 10 };

/* Never NULL after `peak_open`. If the site's file cannot be had, it is the job's own. */
SHARED volatile struct peak_file *peak_file;

/* Maps the file as the job joins its site. A child goes on with that mapping, even as another user. */
void peak_open(void);
/* Takes a slot for a new ledger. */
void peak_join(void);
void peak_close(void);
void peak_leave(void);
void peak_forked(void);
void peak_unmap(void);

/* The rest need the account's lock. */
void peak_publish(struct account *account);
void peak_raise(struct account *account);

/* Comes before the site changes. */
HOT void peak_keep(struct heap_site *site) {
    int64_t peak = peak_file->peak;
    if (site->peak_seen != peak) {
        site->peak_bytes = site->live_bytes;
        site->peak_bytes_variance = site->live_bytes_variance;
        __atomic_store_n(&site->peak_seen, peak, __ATOMIC_RELEASE);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
    }
}

/* The account has met a new tick of the kernel. */
static inline void peak_begin_tick(struct account *account) {
    account->exact_left = EXACT_BOOKINGS_IN_TICK;
    account->tolerance = 0;
}

/* One of these two comes after the site has changed. */
HOT void peak_fall(struct account *account, int64_t bytes) {
    if (unlikely((account->drift -= bytes) < -account->tolerance))
        peak_publish(account);
}

HOT void peak_rise(struct account *account, int64_t bytes) {
    if (unlikely((account->drift += bytes) > account->tolerance))
        peak_publish(account);
    struct ledger_header *job = ledger_header();
    int64_t total = job->total + account->drift, peak = job->peak;
    if (total > peak)
        is_single_threaded() ? job->peak = total : __sync_val_compare_and_swap(&job->peak, peak, total);
    if (unlikely(peak_file->total + account->drift > peak_file->peak))
        peak_raise(account);
}
