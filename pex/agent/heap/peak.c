/* The peak of all a site's jobs together, and taking the jobs that have gone out of it.
 *
 * A job that is killed cannot take its bytes out of the total. So each job holds a lock on a byte of LEDGER_LOCKS,
 * through a mapping and no descriptor. The kernel drops that with the address space, at an exit, an exec or a kill.
 * Whoever is about to raise the peak by much, or after a while, first looks for jobs that have lost their locks. */
#include "agent/heap/peak.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "agent/core/own_stack.h"
#include "agent/heap/cost.h"

enum { CHECK_INTERVAL_NS = 20000000, UNCHECKED_RISE_SHIFT = 7, LEAST_CHECKED_RISE = 16384 };

volatile struct peak_file *peak_file;
static struct view view;
static bool has_file;
static void *lock_holder;
static volatile struct peak_slot *own_slot; /* NULL while the job has no part in the peak. */

static bool is_unlocked(long fd, uint64_t ledger) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = ledger & INT64_MAX, .l_len = 1};
    return KERNEL(fcntl, fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

static bool hold_lock(long fd, void *unused) {
    (void)unused;
    struct flock lock = {.l_type = F_RDLCK, .l_start = ledger_header()->began & INT64_MAX, .l_len = 1};
    long page = KERNEL(fcntl, fd, F_OFD_SETLK, &lock) ? -1 : KERNEL(mmap, 0, PAGE, PROT_NONE, MAP_SHARED, fd, 0);
    if (page >= 0) {
        KERNEL(madvise, page, PAGE, MADV_DONTFORK);
        lock_holder = (void *)page;
    }
    return page >= 0;
}

static void take_out(volatile struct peak_slot *slot) {
    int64_t none = 0;
    __atomic_compare_exchange_n(&slot->left_at, &none, peak_file->peak + 1, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    __atomic_sub_fetch(&peak_file->total, __atomic_exchange_n(&slot->bytes, 0, __ATOMIC_SEQ_CST), __ATOMIC_SEQ_CST);
}

static unsigned slots_used(void) {
    return clamp(peak_file->slots_used, 0, PEAK_SLOTS);
}

static bool may_have_departed(const volatile struct peak_slot *slot) {
    return slot != own_slot && slot->bytes && slot->has_lock;
}

/* Where a mapping does not keep a lock, our own is gone too, and the locks tell nothing. */
static bool take_out_unlocked(long fd, void *unused) {
    (void)unused;
    if (is_unlocked(fd, ledger_header()->began))
        return false;
    for (volatile struct peak_slot *slot = peak_file->slots; slot < peak_file->slots + slots_used(); slot++) {
        uint64_t ledger = slot->ledger;
        if (may_have_departed(slot) && is_unlocked(fd, ledger) && slot->ledger == ledger)
            take_out(slot);
    }
    return true;
}

static void take_out_departed(void *unused) {
    (void)unused;
    unsigned number = 0;
    while (number < slots_used() && !may_have_departed(&peak_file->slots[number]))
        number++;
    if (lock_holder && number < slots_used())
        session_with_file(LEDGER_LOCKS, O_RDONLY, take_out_unlocked, NULL);
}

/* The slot of a job that had a part in the present peak is kept for the reader. */
static bool is_spare(const volatile struct peak_slot *slot, int64_t left_at) {
    return left_at ? left_at <= peak_file->peak || left_at == slot->joined_at : !slot->ledger;
}

/* Whoever clears `left_at`, or is the first to fill in `ledger`, has the slot. */
static bool claim(volatile struct peak_slot *slot) {
    int64_t left_at = slot->left_at;
    if (!is_spare(slot, left_at))
        return false;
    return left_at ? !slot->bytes && __sync_bool_compare_and_swap(&slot->left_at, left_at, 0)
                   : __sync_bool_compare_and_swap(&slot->ledger, 0, ledger_header()->began);
}

static bool map_file(long fd, void *unused) {
    (void)unused;
    return view_open(&view, fd, sizeof *peak_file);
}

void peak_open(void) {
    static volatile struct { _Alignas(struct peak_file) char header[offsetof(struct peak_file, slots)]; } without_file;
    has_file = session_with_file(PEAK_FILE, O_RDWR, map_file, NULL) > 0;
    peak_file = has_file ? (void *)view.current.base : (volatile void *)&without_file;
}

void peak_join(void) {
    unsigned number = 0;
    while (has_file && number < PEAK_SLOTS && !claim(&peak_file->slots[number]))
        number++;
    if (!has_file || number == PEAK_SLOTS)
        return;
    session_with_file(LEDGER_LOCKS, O_RDONLY, hold_lock, NULL);
    own_slot = &peak_file->slots[ledger_header()->peak_slot = number];
    own_slot->ledger = ledger_header()->began;
    own_slot->joined_at = peak_file->peak + 1;
    own_slot->has_lock = lock_holder != NULL;
    for (uint64_t used; (used = peak_file->slots_used) <= number;)
        __sync_bool_compare_and_swap(&peak_file->slots_used, used, number + 1);
    take_out_departed(NULL); /* Such as the program that this one has replaced. */
}

void peak_leave(void) {
    volatile struct peak_slot *slot = __atomic_exchange_n(&own_slot, NULL, __ATOMIC_SEQ_CST);
    if (slot)
        take_out(slot);
}

void peak_close(void) {
    own_slot = NULL;
    view_close(&view);
    if (lock_holder)
        KERNEL(munmap, lock_holder, PAGE);
    lock_holder = NULL;
}

void peak_forked(void) {
    own_slot = lock_holder = NULL;
}

void peak_unmap(void) {
    view_unmap(&view);
}

void peak_publish(struct account *account) {
    volatile struct peak_slot *slot = own_slot;
    int64_t drift = account->drift;
    account->exact_left -= account->exact_left > 0;
    account->published += drift;
    account->drift = 0;
    account->tolerance = account->exact_left ? 0 : LEAST_DRIFT + (account->published >> DRIFT_SHIFT);
    __atomic_add_fetch(&ledger_header()->total, drift, __ATOMIC_RELAXED);
    if (slot) {
        __atomic_add_fetch(&slot->bytes, drift, __ATOMIC_RELAXED);
        __atomic_add_fetch(&peak_file->total, drift, __ATOMIC_RELAXED);
    }
}

static bool is_check_due(const struct account *account, int64_t total) {
    int64_t checked = peak_file->checked_peak;
    return total - checked > LEAST_CHECKED_RISE + (checked >> UNCHECKED_RISE_SHIFT) ||
           (int64_t)(account->now - peak_file->checked_ticks) > ticks_of_ns(CHECK_INTERVAL_NS);
}

void peak_raise(struct account *account) {
    int64_t peak = peak_file->peak, total = peak_file->total + account->drift;
    /* Threads that grow side by side take turns in steps, not block by block. */
    if (!own_slot || (peak != account->raised_peak_to && total - peak <= account->tolerance))
        return;
    if (peak_file->slots_used > 1 && is_check_due(account, total)) {
        ledger_note_slow_work();
        own_stack_run(take_out_departed, NULL);
        total = peak_file->total + account->drift;
        peak_file->checked_peak = total > peak ? total : peak;
        peak_file->checked_ticks = account->now;
    }
    while (total > peak)
        if (__atomic_compare_exchange_n(&peak_file->peak, &peak, total, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            peak = account->raised_peak_to = total;
            peak_file->peak_ticks = account->now;
        }
}
