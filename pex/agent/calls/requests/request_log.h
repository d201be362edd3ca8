/* What one request in progress has spent, by call path: its long calls, its waits and its statements.
 *
 * The CPU time of a call that is too short to be logged stays with its caller, so the sum is the request's own. */
#pragma once

#include "agent/calls/thread.h"

enum { LOG_ROOM = 1024 };

struct request_log {
    uint64_t number; /* Of its request, or 0 once it is closed. */
    bool is_locked;
    struct request_log *next_spare, *next_made;
    uint32_t count;
    struct request_item items[LOG_ROOM];
    uint16_t places[2 * LOG_ROOM]; /* A hash table for `request_log_shrink`. */
};

struct request;

/* Adds to the request with this number, if it is still in progress. */
void request_log_add(struct thread *thread, uint64_t number, struct request_item item);

/* For the request that the thread works for, if any, and the path of `frame`. */
HOT void request_log_charge(struct thread *thread, const struct frame *frame, uint32_t part, int64_t time,
                            uint32_t calls) {
    if (!thread->context)
        return;
    thread->latency.logged += part == ITEM_CPU || part == ITEM_WAIT ? time : 0;
    uint32_t path = frame->tallied ? thread->record->anchor : frame->cell;
    request_log_add(
        thread, thread->context,
        (struct request_item){.node = path, .part = part, .calls = frame->tallied ? 0 : calls, .time = time});
}

/* For a statement that the thread has run, or gone on with, for the request with this number. */
HOT void request_log_statement(struct thread *thread, uint64_t number, uint32_t statement, int64_t time,
                               uint32_t calls) {
    if (number && thread->counting)
        request_log_add(thread, number,
                        (struct request_item){thread->top->tallied ? thread->record->anchor : thread->top->cell,
                                              ITEM_STATEMENT, statement, calls, time});
}

/* Adds up the items that are alike, and hands the smallest to their callers until there are no more than `most`. None
 * goes above a request's node. */
void request_log_shrink(struct request_log *log, uint32_t most);
/* Returns the log, if there is one. Nothing more is added to it. */
struct request_log *request_log_close(struct request *request);
/* A request that has ended within the one with this number is a part of that. */
void request_log_hand_on(struct thread *thread, const struct request_log *log, uint64_t number);
/* Takes back the request's log, if it has one. */
void request_log_end(struct request *request);
/* No request may have a log any more. */
void request_logs_unmap(void);
