/* Snapshots on a CPU timer's signal.
 *
 * A thread's CPU timer fires as the thread returns to its own code, so no system call is cut short. The signal is one
 * that the C library keeps for itself: a program cannot block it, wait for it or replace its handler, and the library's
 * own handler ignores a timer's. */
#include "agent/timer/timer.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "abi/timer_ring.h"
#include "agent/core/per_thread.h"
#include "agent/core/session.h"
#include "arch/cpu.h"
#include "arch/signals.h"

enum { SIGNAL = 33, NO_TIMER = -1 };

static struct timer_ring *ring;
static struct kernel_action libc_action;
static pthread_key_t ending;
static PER_THREAD int own_timer = NO_TIMER;

static void take_snapshot(const ucontext_t *context, int intervals) {
    uint64_t number = __atomic_fetch_add(&ring->begun, 1, __ATOMIC_RELAXED), top = context_stack_pointer(context),
             end = top;
    struct timer_snapshot *slot = &ring->slots[number % TIMER_SLOTS];
    __atomic_store_n(&slot->number, 0, __ATOMIC_SEQ_CST);
    slot->tid = KERNEL(gettid);
    slot->intervals = intervals;
    context_registers(context, slot->registers);
    while (end - top < sizeof slot->stack && kernel_can_read_page(end))
        end = round_up(end + 1, PAGE);
    size_t size = slot->stack_size = clamp(end - top, 0, sizeof slot->stack);
    cpu_copy(slot->stack, (const void *)top, size);
    __atomic_store_n(&slot->number, number + 1, __ATOMIC_RELEASE);
}

static void forget_timer(void) {
    if (*per_thread_peek(own_timer) != NO_TIMER)
        *per_thread(own_timer) = NO_TIMER;
}

static void stop_timer(void *unused) {
    (void)unused;
    if (*per_thread_peek(own_timer) != NO_TIMER)
        KERNEL(timer_delete, *per_thread_peek(own_timer));
    forget_timer();
}

static void on_signal(int number, siginfo_t *signal, void *context) {
    if (signal->si_code != SI_TIMER) {
        if (libc_action.flags & SA_SIGINFO)
            libc_action.handler(number, signal, context);
    } else if (session_is_collecting() && ring) {
        take_snapshot(context, 1 + signal->si_overrun);
    } else if (!session_is_open()) {
        stop_timer(NULL);
    }
}

/* The C library installs its handler when the first thread is made, so ours is put back after that. */
static void install_handler(void) {
    struct kernel_action present = {0};
    kernel_sigaction(SIGNAL, NULL, &present);
    if (present.handler == on_signal)
        return;
    libc_action = present;
    /* Unwinders know the library's own way back from a handler. Setting any action to what it is shows where that is.
     */
    struct sigaction any;
    struct kernel_action lent = {0};
    sigaction(SIGSYS, NULL, &any);
    sigaction(SIGSYS, &any, NULL);
    kernel_sigaction(SIGSYS, NULL, &lent);
    struct kernel_action ours = {on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER, lent.restorer, ~0ull};
    kernel_sigaction(SIGNAL, &ours, NULL);
}

static void start_timer(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGNAL, ._sigev_un._tid = KERNEL(gettid)};
    struct timespec interval = {0, control.sample_interval_ns};
    int *timer = per_thread(own_timer);
    if (!timer || KERNEL(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, timer) < 0)
        forget_timer();
    else
        KERNEL(timer_settime, *timer, 0, (&(struct itimerspec){interval, interval}), NULL);
}

static bool is_locked(long fd, void *unused) {
    (void)unused;
    return KERNEL(flock, fd, LOCK_SH | LOCK_NB);
}

/* The sampler holds a lock on the site. Without it, nothing would read a ring or remove it. */
static bool has_sampler(void) {
    char path[SITE_PATH_SIZE + 64];
    session_path(path, ".");
    return with_file(path, O_RDONLY, is_locked, NULL) > 0;
}

static bool map_ring(long fd, void *argument) {
    long *address = argument;
    KERNEL(fchmod, fd, 0600);
    *address = KERNEL(fallocate, fd, 0, 0, sizeof *ring)
                   ?: KERNEL(mmap, NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return true;
}

/* The ring's file has its name only once all its pages are there. */
static struct timer_ring *make_ring(void) {
    char name[64], draft[SITE_PATH_SIZE + 64], path[SITE_PATH_SIZE + 64];
    snprintf(name, sizeof name, "%d-%lu.ring", session.pid, session.born);
    session_path(path, name);
    session_path(draft, strcat(name, "~"));
    long address = -1;
    if (!kernel_allows_file_size(sizeof *ring) || with_file(draft, O_RDWR | O_CREAT, map_ring, &address) < 0)
        return NULL;
    if (address < 0) {
        session_report(TROUBLE_NO_SPACE);
        KERNEL(unlinkat, AT_FDCWD, draft, 0);
        return NULL;
    }
    kernel_rename(draft, path);
    return (void *)address;
}

void timers_unmap(void) {
    if (ring)
        KERNEL(munmap, ring, sizeof *ring);
    ring = NULL;
}

void timers_start(void) {
    static bool has_key;
    timers_unmap();
    forget_timer();
    ring = session_is_open() && session.options & SAMPLE_BY_TIMER && has_sampler() ? make_ring() : NULL;
    if (ring && (has_key = has_key || !pthread_key_create(&ending, stop_timer))) {
        install_handler();
        start_timer();
    }
}

bool timers_are_running(void) {
    return ring && session_is_open();
}

void timers_begin_thread(void) {
    if (ring) {
        pthread_setspecific(ending, &ending);
        start_timer();
    }
}

void timers_keep_handler(void) {
    if (ring)
        install_handler();
}
