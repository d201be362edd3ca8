/* What a thread's frames say of its locks. The thread must be the caller, or stand still for want of the GIL. */
#pragma once

#include "agent/events/locks/locks.h"
#include "runtimes/python/agent/api.h"
#include "runtimes/python/common/python.h"

SHARED struct python lock_reader;

/* A walk from the innermost frame outwards. It begins with `next` set. */
struct frame_walk {
    uint64_t next, address;
    struct python_frame frame;
    const struct procedure *procedure; /* Never NULL. */
};

/* False if frames cannot be read. Needs the GIL, and comes before the rest. */
bool frames_prepare(void);
struct frame_walk frames_of_state(uint64_t state);
struct frame_walk frames_of_own_thread(void);
bool frames_step(struct frame_walk *walk);
/* The object in one of the frame's slots, which must be in use. NULL if it has none. */
PyObject *frame_slot(const struct frame_walk *walk, size_t index);
/* 0 if it is not known. */
uint32_t frame_line(const struct frame_walk *walk);
/* The lines of the thread's innermost counted frames, for a `struct pending_wait`. */
void frames_find_lines(struct frame_walk walk, const struct thread *thread, uint16_t *lines);

/* Whether the code is that of the standard library's locks, conditions and queues. */
bool frame_is_of_locks(const struct frame_walk *walk);
/* Whether a thread with these frames waits for news, as on a condition or in a join, and not for its turn. */
bool frames_are_idle(struct frame_walk walk);

/* Gives the record the name under which these frames know the object, unless it has one. Needs the GIL. */
void frames_name_lock(struct frame_walk walk, PyObject *object, struct lock_record *record, bool is_idle);

/* A `threading.Semaphore` goes by the address of its inner lock. Its turns are followed apart from that lock's. */
HOT const void *semaphore_turns(const void *inner_lock) {
    return (const char *)inner_lock + 1;
}

/* The wait of a thread with these frames for the object, which gets its name if it has none yet. Needs the GIL. */
struct lock_wait frames_wait_for(struct frame_walk walk, PyObject *lock, bool is_idle);
