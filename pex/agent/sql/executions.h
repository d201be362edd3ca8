/* Counting and timing the executions of SQL statements, by statement, caller and request.
 *
 * An execution is no frame on the thread's stack: it may go on while the program does other things, and end on another
 * thread. Its time is the sum of its stretches. All of this is for use during a visit. */
#pragma once

#include "agent/calls/time/gaps.h"
#include "agent/sql/names.h"
#include "agent/sql/visit.h"

struct execution {
    uint64_t area_number; /* That of the area which `cell` is in. */
    uint64_t request;     /* The number of the request that it is a part of, or 0. */
    uint32_t cell;        /* Of its record. 0 if it is not counted. */
    uint32_t unfinished;  /* The calls that were counted when it began, until its first stretch ends. */
    uint32_t calls;
    int64_t elapsed;
    uint64_t since; /* When the present stretch began, by `sql_clock`. */
};

/* The session's clock, which stands still while collection is suspended. It needs no visit. */
HOT uint64_t sql_clock_at(uint64_t tick) {
    return (session_is_collecting() ? tick : control.paused_at) - control.skipped;
}

HOT uint64_t sql_clock(void) {
    return sql_clock_at(ticks());
}

/* What the hooks have taken of the calling thread's time. It needs no visit. */
HOT int64_t sql_overhead(void) {
    const struct thread *thread = this_thread;
    return sql_is_wanted() && thread->counting ? thread->record->overhead + gaps_cost_of(thread->gaps.packed) : 0;
}

/* Counts the calls, and begins a stretch. With no calls, the time is added to that of the statement's others. */
struct execution execution_begin(const struct sql_visit *visit, struct procedure *statement, uint32_t calls);
/* Adds calls before the first stretch has ended. */
void execution_add_calls(struct execution *execution, uint32_t calls);
/* Ends a stretch at a time by `sql_clock`. To begin another, set `since`. */
void execution_pause(struct execution *execution, uint64_t at);
/* These two bracket a stretch in which the thread does the work itself, so that the hooks' cost is no part of it. They
 * need no visit. */
HOT void execution_resume_now(struct execution *execution) {
    execution->since = sql_clock() - sql_overhead();
}

void execution_pause_now(struct execution *execution);
/* Takes the calls back before the first stretch has ended, as a lower layer has counted them. */
void execution_retract(struct execution *execution);

/* Keeps one of the calling thread's last few executions that have more rows to give, under any address. */
void execution_keep(const void *key, const struct execution *execution);
/* Removes it again, and returns false if it is gone. It needs no visit. */
bool execution_take(const void *key, struct execution *execution);

/* A runtime sets this if it counts the calls of drivers, which may go on to a library. The library's execution is the
 * one that counts. The answer is the statement that the driver was given, or NULL. */
SHARED struct procedure *(*sql_supersede_drivers)(enum sql_dialect dialect);
