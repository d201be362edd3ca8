/* What the recorders that read inherited perf events share: the system call counter and the kernel event reader. */
#pragma once

#include "recorder/core/recorder.h"
#include "recorder/perf/rings.h"

struct ring_reader {
    struct recorder recorder;
    struct rings rings;
    pthread_mutex_t lock; /* Held by the recorder's thread as it reads, and by any thread that adds a job. */
    uint32_t state;       /* The session's, as the reader last took it from the store. */
    bool is_running;
    bool awaits_launch; /* The next program that starts in an unknown process is the session's command. */
    /* These two are called under the lock. The first takes in all records so far, and updates `state`. */
    void (*catch_up)(struct ring_reader *reader);
    int (*follow)(struct ring_reader *reader, pid_t pid);
};

void ring_reader_init(struct ring_reader *reader, typeof(reader->catch_up) catch_up, typeof(reader->follow) follow);

/* The `run` and `follow` of such a recorder's type. */
void ring_reader_run(struct recorder *recorder);
int ring_reader_follow(struct recorder *recorder, pid_t pid, uint64_t born, bool is_new);

/* Tells whoever has changed the state that all records up to this time have been taken in. */
void ring_reader_settle(struct ring_reader *reader, uint64_t time_ns);

/* A thread that inherits events and is given more has each record twice. `chosen` remembers the first event that is
 * heard from, and only that one's records count. */
static inline bool is_chosen_event(uint64_t *chosen, uint64_t event) {
    return (*chosen = *chosen ?: event) == event;
}
