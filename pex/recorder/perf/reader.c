/* The life of the thread that reads the rings. */
#include "recorder/perf/reader.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder/core/store.h"
#include "recorder/perf/rings.h"

enum { NICENESS = -15 };

uint32_t reader_state;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;
static bool is_running, is_ending;
static void (*catch_up)(void), (*finish)(void);

bool reader_lock(void) {
    pthread_mutex_lock(&lock);
    return is_running;
}

void reader_unlock(void) {
    pthread_mutex_unlock(&lock);
}

void reader_settle(uint64_t time_ns) {
    __atomic_store_n(&store->settled_ns, reader_state == STOPPED ? UINT64_MAX : time_ns, __ATOMIC_RELEASE);
}

static void leave(void *unused) {
    (void)unused;
    is_running = false;
    finish();
    reader_unlock();
}

static void *read_rings(void *unused) {
    setpriority(PRIO_PROCESS, syscall(SYS_gettid), NICENESS); /* A full ring drops records. */
    reader_lock();
    pthread_cleanup_push(leave, NULL); /* It also ends if memory runs out. */
    while (reader_state != STOPPED && !__atomic_load_n(&is_ending, __ATOMIC_RELAXED)) {
        reader_unlock();
        rings_wait();
        reader_lock();
        catch_up();
    }
    pthread_cleanup_pop(true);
    return unused;
}

int reader_start(const char *name, void (*each_turn)(void), void (*at_end)(void)) {
    catch_up = each_turn;
    finish = at_end;
    reader_state = store->state;
    is_ending = false;
    reader_lock();
    int error = start_thread(&thread, name, read_rings);
    is_running = !error;
    reader_unlock();
    return error;
}

void reader_end(void) {
    __atomic_store_n(&is_ending, true, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
}
