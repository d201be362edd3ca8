/* The thread that waits while a session is suspended. */
#include "runtimes/python/agent/watcher.h"

#include "agent/core/background.h"
#include "agent/core/lock.h"
#include "agent/events/trace.h"

enum { POLL_MS = 10 };

static volatile bool running, wanted;
static volatile int dismissed; /* By how many threads. */
static volatile pid_t watcher_tid;

static bool carry_on(void) {
    agent_lock();
    running = wanted && !dismissed;
    wanted = false;
    agent_unlock();
    return running;
}

static void *watch(void *changed) {
    background_name_thread();
    watcher_tid = KERNEL(gettid);
    trace_muted++;
    while (carry_on()) {
        while (control.state == SUSPENDED && !dismissed)
            kernel_sleep_ms(POLL_MS);
        if (!dismissed)
            ((void (*)(void))changed)();
    }
    return NULL;
}

bool watcher_start(void (*changed)(void)) {
    agent_lock();
    bool starts = !running, refused = dismissed;
    if (!refused)
        running = wanted = true;
    agent_unlock();
    if (!refused && starts && !MUTED(background_start(watch, changed)))
        running = false;
    return !refused && running;
}

bool watcher_is_running(void) {
    return running;
}

void watcher_stop(void) {
    __atomic_add_fetch(&dismissed, 1, __ATOMIC_SEQ_CST);
    while (running || KERNEL(tgkill, session.pid, watcher_tid, 0) == 0)
        kernel_sleep_ms(1);
    __atomic_sub_fetch(&dismissed, 1, __ATOMIC_SEQ_CST);
}

void watcher_forget(void) {
    running = wanted = false;
    dismissed = 0;
}
