/* The kernel, without the C library. */
#include "agent/core/kernel.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

bool kernel_locks_memory, kernel_maps_apart;

pid_t kernel_tid_of(pthread_t thread) {
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) ? 0 : ~(clock >> 3);
}

int64_t kernel_thread_cpu_ns(pid_t tid) {
    enum { THREAD_SCHEDULER_CLOCK = 6 };
    struct timespec time = {0};
    if (KERNEL(clock_gettime, (clockid_t)(~(unsigned)tid << 3 | THREAD_SCHEDULER_CLOCK), &time) < 0)
        return -1;
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

uint64_t kernel_defer_signals(void) {
    uint64_t faults = BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) | BIT(SIGSYS);
    uint64_t deferred = ~(faults >> 1), blocked = 0;
    KERNEL(rt_sigprocmask, SIG_BLOCK, &deferred, &blocked, sizeof blocked);
    return blocked;
}

uint64_t kernel_block_signals(void) {
    uint64_t all = UINT64_MAX, blocked = 0;
    KERNEL(rt_sigprocmask, SIG_BLOCK, &all, &blocked, sizeof all);
    return blocked;
}

void kernel_restore_signals(uint64_t blocked) {
    if (~(blocked | BIT(SIGKILL - 1) | BIT(SIGSTOP - 1))) /* Otherwise blocking has changed nothing. */
        KERNEL(rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);
}

bool kernel_allows_file_size(uint64_t size) {
    struct rlimit limit = {0};
    return KERNEL(getrlimit, RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

void *kernel_map(uintptr_t hint, size_t size, int flags) {
    long address =
        KERNEL(mmap, hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
    if (address < 0)
        return NULL;
    KERNEL(madvise, address, size, MADV_RANDOM);
    kernel_unlock_pages((void *)address, size);
    return (void *)address;
}

enum { STOCK_SIZE = 8 * PAGE };
static char *stock;
static size_t stock_left;

void kernel_stock_pages(void) {
    if ((stock = kernel_map(0, STOCK_SIZE, MAP_POPULATE)))
        stock_left = STOCK_SIZE;
}

/* A hint, in a stretch below those of view.c. */
static uintptr_t place_for(size_t size) {
    const uintptr_t DISTANCE = 160ull << 30, STRETCH = 32ull << 30;
    static uintptr_t taken;
    uintptr_t agent = (uintptr_t)&taken & -PAGE;
    if (!kernel_maps_apart || agent < 2 * DISTANCE)
        return 0;
    return agent - DISTANCE + __atomic_fetch_add(&taken, round_up(size, PAGE), __ATOMIC_RELAXED) % STRETCH;
}

enum { HUGE_PAGE = 2 << 20 };

/* With small pages, nearly every look-up in a large hash table would miss the TLB. */
static void *huge_pages(size_t size) {
    volatile char *pages = lazy_pages(size);
    if (pages)
        KERNEL(madvise, pages, size, MADV_HUGEPAGE);
    for (size_t at = 0; pages && at < size; at += PAGE)
        pages[at] = 0;
    return (void *)pages;
}

void *kernel_pages(size_t size) {
    size_t whole = round_up(size, PAGE), left = __atomic_load_n(&stock_left, __ATOMIC_RELAXED);
    if (whole && whole <= left &&
        __atomic_compare_exchange_n(&stock_left, &left, left - whole, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return stock + left - whole;
    return size < HUGE_PAGE ? kernel_map(place_for(size), size, MAP_POPULATE) : huge_pages(size);
}

void *lazy_pages(size_t size) {
    return kernel_map(place_for(size), size, 0);
}

/* The kernel copies the page tables of a file's mapping in a fork once that has had a guard page, which Linux 6.15
 * allows. The constants share the code's mapping. */
void kernel_keep_code_mapped(void) {
    enum { GUARD_INSTALL = 102, GUARD_REMOVE = 103 };
    static const _Alignas(PAGE) char unused_page[PAGE] = {1};
    static bool is_done;
    if (!is_done && KERNEL(madvise, unused_page, PAGE, GUARD_INSTALL) == 0)
        KERNEL(madvise, unused_page, PAGE, GUARD_REMOVE);
    is_done = true;
}

/* Not nanosleep, which makes the kernel forget the time left of a sleep that a borrowed thread is to go on with. */
void kernel_sleep_ms(long milliseconds) {
    uint32_t never_woken = 0;
    struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    KERNEL(futex, &never_woken, FUTEX_WAIT_PRIVATE, 0, &time);
}
