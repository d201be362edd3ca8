/* This job's trace: what is asked for, and recording an event for the calling thread. All of it keeps errno. */
#pragma once

#include "agent/core/session.h"
#include "agent/events/writer.h"

union lock_holder {
    struct {
        int32_t tid;   /* 0 if it is not known. */
        uint32_t cell; /* Where it took the lock, or 0. */
    };
    uint64_t both;
};

/* A bit for each kind of event that is to be recorded. 0 outside a trace. */
SHARED uint64_t trace_kinds;
/* While this count is above 0, the thread has no events but calls. That keeps out the agent's own doings, and the parts
 * of an operation that is recorded as a whole. */
#define trace_muted (nesting.trace_mutes)
/* The value of a call, which has no events of its own. */
#define MUTED(call)                                                                                                    \
    ({                                                                                                                 \
        trace_muted++;                                                                                                 \
        __auto_type muted_result = call;                                                                               \
        trace_muted--;                                                                                                 \
        muted_result;                                                                                                  \
    })

/* Joins the session's trace, if it is one, and starts the heap's ledger. The start of a program that has just begun is
 * an event. */
void trace_start(bool is_new_program);
void trace_stop(void);
/* Stops, and gives back all of the pool's addresses. No other thread may be inside the agent. */
void trace_unmap(void);
void trace_forked(void);
/* The job has a new data area. */
void trace_follow_area(void);

bool trace_admits_thread(void);

/* Whether an event of any of these kinds is to be recorded here and now. Ask before working one out. */
HOT bool trace_wants(uint64_t kinds) {
    return unlikely(trace_kinds & kinds) && !trace_muted && trace_admits_thread();
}

/* Records the event with the present time and stack, if it is wanted. `began` is when the caller took up the job's
 * time, so that it can be left out of the statistics, or 0. */
void trace_event(const struct event *event, uint64_t began);
/* As `trace_event`, for an operation that ended at `time`. The time since then was the agent's. */
void trace_event_at(const struct event *event, uint64_t time);
/* As `trace_event_at`, for an event that is wanted and has only a constant object, an address and perhaps bytes. Its
 * time was taken before. */
void trace_block(enum event_kind kind, const char *object, const void *address, uint64_t bytes, uint64_t time);
/* Leaves the time since `began` out of the statistics. */
void trace_exclude(uint64_t began);
/* Removes the thread's last event if it is such a one, of this kind and address. */
bool trace_take_back(enum event_kind kind, const void *address);
/* As `trace_event`, from a signal handler, which may have interrupted the agent. The object must be a constant. */
void trace_interruption(const struct event *event);

/* For an operation that may block. If it never ends, the trace still has it. Returns when it began. */
uint64_t trace_begin(const struct event *event);
/* As `trace_begin`, for a wait for a lock. */
uint64_t trace_begin_wait(const struct event *event, union lock_holder holder);
/* Keeps a wait that another thread is in already as its unfinished operation. `lines` may be NULL. False if the
 * thread is not selected. */
bool trace_note_found(pid_t tid, const struct event *event, union lock_holder holder, const uint16_t *lines);
/* Keeps that the thread has held the lock since then, until this is called with 0. */
void trace_note_hold(const void *address, uint64_t since);
/* Records the operation, with the time that it took. Its kind must be the one that began. */
void trace_end(struct event *event, uint64_t since);
/* Keeps the signal as the thread's unfinished operation, wanted or not. It is safe in a signal handler. */
void trace_note_signal(struct fatal_signal signal);
/* As `trace_note_signal`, from the handler of a signal that is about to end the job. */
void trace_note_fatal(struct fatal_signal signal);
/* The job is about to start a thread. */
void trace_note_threads(void);
/* The operation that began has turned out to be no event. */
void trace_cancel(enum event_kind kind);
