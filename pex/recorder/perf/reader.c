/* The loop of a thread that reads perf rings. */
#include "recorder/perf/reader.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NICENESS = -15 };

void ring_reader_init(struct ring_reader *reader, typeof(reader->catch_up) catch_up, typeof(reader->follow) follow) {
    pthread_mutex_init(&reader->lock, NULL);
    reader->state = recorder_session_state(&reader->recorder);
    reader->is_running = true;
    reader->catch_up = catch_up;
    reader->follow = follow;
}

static void leave(void *argument) {
    struct ring_reader *reader = argument;
    reader->is_running = false;
    rings_close(&reader->rings);
    pthread_mutex_unlock(&reader->lock);
}

void ring_reader_run(struct recorder *recorder) {
    struct ring_reader *reader = (struct ring_reader *)recorder;
    setpriority(PRIO_PROCESS, syscall(SYS_gettid), NICENESS); /* A full ring drops records. */
    pthread_mutex_lock(&reader->lock);
    pthread_cleanup_push(leave, reader); /* The thread also ends if memory runs out. */
    while (reader->state != STOPPED && !recorder_is_ending(recorder)) {
        pthread_mutex_unlock(&reader->lock);
        rings_wait(&reader->rings);
        pthread_mutex_lock(&reader->lock);
        reader->catch_up(reader);
    }
    pthread_cleanup_pop(true);
}

int ring_reader_follow(struct recorder *recorder, pid_t pid, uint64_t born, bool is_new) {
    struct ring_reader *reader = (struct ring_reader *)recorder;
    (void)born, (void)is_new;
    pthread_mutex_lock(&reader->lock);
    reader->awaits_launch |= !pid;
    int error = reader->is_running ? reader->follow(reader, pid) : 0;
    pthread_mutex_unlock(&reader->lock);
    return error;
}

void ring_reader_settle(struct ring_reader *reader, uint64_t time_ns) {
    uint64_t settled_ns = reader->state == STOPPED ? UINT64_MAX : time_ns;
    __atomic_store_n(&reader->recorder.store.header->settled_ns, settled_ns, __ATOMIC_RELEASE);
}
