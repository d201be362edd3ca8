/* This job's ledger file. It is sparse, so that it grows without a descriptor, and is mapped as far as it is used. */
#include "agent/heap/file.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "agent/calls/thread.h"
#include "agent/core/text.h"
#include "agent/heap/live_block.h"

enum { FIRST_MAPPING = 16 * PAGE, LARGEST_STEP = 16 * PAGE };

static const uint64_t LARGEST_FILE = (uint64_t)LEDGER_ROW_SIZE << BLOCK_SITE_BITS;

_Static_assert(sizeof(struct heap_site) == LEDGER_ROW_SIZE, "A site is one row.");
_Static_assert(sizeof(struct ledger_header) <= LEDGER_FIRST_ROW * LEDGER_ROW_SIZE, "The header ends before the rows.");

struct view ledger_view;
ledger_lock ledger_file_lock;
static uint64_t file_size, own_limit; /* The second is what `ulimit -v` and `ulimit -f` leave for detail. */

static bool map_file(long fd, void *unused) {
    (void)unused;
    KERNEL(fchmod, fd, 0600); /* Whatever the program's umask. */
    return KERNEL(ftruncate, fd, file_size) == 0 && view_open(&ledger_view, fd, FIRST_MAPPING);
}

bool ledger_file_create(void) {
    char name[64];
    uint64_t began = ticks();
    append_text(append_number(append_text(append_number(name, session.job_pid, 10), "-"), began, 10), LEDGER_SUFFIX);
    struct rlimit limit = {RLIM_INFINITY, 0};
    KERNEL(getrlimit, RLIMIT_FSIZE, &limit);
    file_size = (limit.rlim_cur < LARGEST_FILE ? limit.rlim_cur : LARGEST_FILE) & -PAGE;
    own_limit = storage_address_limit() < file_size ? storage_address_limit() : file_size;
    long is_mapped = file_size ? session_with_file(name, O_RDWR | O_CREAT | O_EXCL, map_file, NULL) : -1;
    if (is_mapped < 0)
        return false;
    if (!is_mapped || !storage_reserve(ledger_view.current.base, PAGE)) {
        view_close(&ledger_view);
        return false;
    }
    *ledger_header() = (struct ledger_header){.pid = session.job_pid,
                                              .born = session.born,
                                              .site_uid = control.site_uid,
                                              .peak_slot = PEAK_SLOTS,
                                              .began = began,
                                              .rows = LEDGER_FIRST_ROW,
                                              .reserved = PAGE};
    __atomic_store_n(&ledger_header()->version, SITE_VERSION, __ATOMIC_RELEASE);
    return true;
}

static bool allows(size_t size, size_t step, enum urgency urgency) {
    return size <= file_size && size <= own_limit / 100 * urgency && storage_allows(step, urgency);
}

static bool grow(enum urgency urgency) {
    size_t reserved = ledger_header()->reserved;
    size_t step = urgency == FOR_TOTALS ? PAGE : clamp(round_up(reserved / 16, PAGE), PAGE, LARGEST_STEP);
    if (!allows(reserved + step, step, urgency))
        return false;
    if (!view_extend(&ledger_view, reserved + step) || !storage_reserve(ledger_view.current.base + reserved, step)) {
        file_size = reserved;
        return false;
    }
    ledger_header()->reserved += step;
    if (this_thread->counting)
        this_thread->faults += step / PAGE;
    return true;
}

uint32_t ledger_file_take(unsigned rows, enum urgency urgency) {
    uint64_t first = ledger_header()->rows;
    bool fits = (first + rows) * LEDGER_ROW_SIZE <= ledger_header()->reserved;
    if (!first || !(fits ? storage_allows(0, urgency) : grow(urgency)))
        return 0;
    __atomic_store_n(&ledger_header()->rows, first + rows, __ATOMIC_RELEASE);
    return first;
}
