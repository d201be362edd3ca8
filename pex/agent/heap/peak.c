/* The peak of all a site's jobs together, and taking the jobs that have gone out of it.
 *
 * A job that is killed cannot take its bytes out of the total. So each job holds a lock on its slot of the peak file,
 * through a mapping and no descriptor. The kernel drops that with the address space, at an exit, an exec or a kill.
 * Whoever is about to raise the peak by much, or after a while, first looks for slots that have lost their locks. */
#include "agent/heap/peak.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "agent/core/own_stack.h"
#include "agent/heap/cost.h"

enum { CHECK_INTERVAL_NS = 20000000, UNCHECKED_RISE_SHIFT = 7, LEAST_CHECKED_RISE = 16384 };

volatile struct peak_file *peak_file;
static struct view view;
static void *lock_holder;
static volatile struct peak_slot *own_slot; /* NULL while the job has no part in the peak. */

static struct flock lock_on(unsigned slot) {
    return (struct flock){.l_type = F_WRLCK, .l_start = slot, .l_len = 1};
}

static bool is_unlocked(long fd, unsigned slot) {
    struct flock lock = lock_on(slot);
    return KERNEL(fcntl, fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

static void take_out(volatile struct peak_slot *slot) {
    int64_t none = 0;
    __atomic_compare_exchange_n(&slot->left_at, &none, peak_file->peak + 1, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    __atomic_sub_fetch(&peak_file->total, __atomic_exchange_n(&slot->bytes, 0, __ATOMIC_SEQ_CST), __ATOMIC_SEQ_CST);
}

static unsigned slots_used(void) {
    return clamp(peak_file->slots_used, 0, PEAK_SLOTS);
}

/* Where a mapping does not keep a lock, our own is gone too, and the locks tell nothing. */
static void take_out_departed(void *unused) {
    (void)unused;
    unsigned own = ledger_header()->peak_slot;
    long fd = -1;
    for (unsigned number = 0; own < PEAK_SLOTS && number < slots_used(); number++) {
        volatile struct peak_slot *slot = &peak_file->slots[number];
        uint64_t ledger = slot->ledger;
        if (number == own || !slot->bytes)
            continue;
        if (fd < 0 && ((fd = session_open_file(PEAK_FILE, O_RDWR)) < 0 || is_unlocked(fd, own)))
            break;
        if (is_unlocked(fd, number) && slot->ledger == ledger)
            take_out(slot);
    }
    if (fd >= 0)
        KERNEL(close, fd);
}

/* The slot of a job that had a part in the present peak is kept for the reader. */
static bool is_spare(const volatile struct peak_slot *slot) {
    return !slot->ledger || (slot->left_at && (slot->left_at <= peak_file->peak || slot->left_at == slot->joined_at));
}

static unsigned claim_slot(long fd) {
    for (unsigned number = 0; number < PEAK_SLOTS; number++) {
        volatile struct peak_slot *slot = &peak_file->slots[number];
        struct flock lock = lock_on(number);
        long error = is_spare(slot) ? KERNEL(fcntl, fd, F_OFD_SETLK, &lock) : -EAGAIN;
        uint64_t former = slot->ledger, used = peak_file->slots_used;
        if (error == -EAGAIN || !is_spare(slot) ||
            !__atomic_compare_exchange_n(&slot->ledger, &former, ledger_header()->began, false, __ATOMIC_SEQ_CST,
                                         __ATOMIC_RELAXED))
            continue;
        take_out(slot);
        slot->joined_at = peak_file->peak + 1;
        slot->left_at = 0;
        while (used <= number && !__atomic_compare_exchange_n(&peak_file->slots_used, &used, number + 1, false,
                                                              __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
            continue;
        return number;
    }
    return PEAK_SLOTS;
}

/* The lock has a description of the file to itself. A child inherits the other mapping, and would keep it locked. */
static void take_slot(void) {
    long fd = session_open_file(PEAK_FILE, O_RDWR);
    long page = fd < 0 ? -1 : KERNEL(mmap, 0, PAGE, PROT_NONE, MAP_SHARED, fd, 0);
    if (page >= 0) {
        KERNEL(madvise, page, PAGE, MADV_DONTFORK);
        lock_holder = (void *)page;
        unsigned number = ledger_header()->peak_slot = claim_slot(fd);
        own_slot = number < PEAK_SLOTS ? &peak_file->slots[number] : NULL;
    }
    if (fd >= 0)
        KERNEL(close, fd);
}

void peak_join(void) {
    static volatile struct { _Alignas(struct peak_file) char header[offsetof(struct peak_file, slots)]; } without_file;
    long fd = session_open_file(PEAK_FILE, O_RDWR);
    bool is_mapped = fd >= 0 && view_open(&view, fd, sizeof *peak_file);
    if (fd >= 0)
        KERNEL(close, fd);
    peak_file = is_mapped ? (void *)view.current.base : (volatile void *)&without_file;
    if (is_mapped) {
        take_slot();
        take_out_departed(NULL); /* Such as the program that this one has replaced. */
    }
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
    lock_holder = NULL;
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
    if (!own_slot || (peak != account->raised_peak_to && account->drift && total - peak <= peak_tolerance(account)))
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
