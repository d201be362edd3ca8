/* Timing single calls, from their start to their last return. */
#include "agent/calls/latency.h"

#include <string.h>

#include "agent/calls/histograms.h"
#include "agent/calls/requests/request_log.h"
#include "agent/calls/requests/requests.h"
#include "agent/calls/time/clock.h"

/* After a short call, an armed node is disarmed with a chance of one in this many. */
enum { ARMED_SHORT_CALLS = 4 };
/* In a thread with this many buckets, a record misses the processor's caches. Only longer calls then bear it. */
enum { MANY_BUCKETS = 4096 };

static int64_t shortest_call; /* That is recorded. */
static int64_t long_call;     /* That bears the cost of being timed, however short its gaps are. */

void latency_configure(void) {
    shortest_call = ticks_of_ns(2000);
    long_call = ticks_of_ns(40000);
    histograms_configure();
}

int64_t latency_time_removed(const struct thread *thread) {
    const struct gaps *gaps = &thread->gaps;
    return thread->record->last - thread->record->totals.elapsed - gaps->excess - gaps->owed + gaps->charged +
           gaps_cost_of(gaps->packed);
}

static int64_t time_unlogged(const struct thread *thread, uint64_t now) {
    return now - latency_time_removed(thread) - thread->latency.logged;
}

static struct call_timing *timing_of(const struct thread *thread, const struct frame *frame) {
    return thread->latency.timings + (frame - thread->base);
}

/* The old array is left mapped, as the old stack is. */
static __attribute__((noinline)) bool grow_timings(struct thread *thread) {
    struct latency *latency = &thread->latency;
    struct hold hold = thread_hold(thread);
    size_t count = thread->limit - thread->base + 1;
    struct call_timing *fresh = thread_pages(round_up(count * sizeof *fresh, PAGE));
    if (fresh) {
        if (latency->timings)
            memcpy(fresh, latency->timings, latency->timing_count * sizeof *fresh);
        latency->timings = fresh;
        latency->timing_count = count;
    }
    thread_release(thread, hold);
    return fresh;
}

static bool has_timings(struct thread *thread) {
    return likely((size_t)(thread->top - thread->base) < thread->latency.timing_count) || grow_timings(thread);
}

/* A coroutine's first step is like any call. Its later ones get their timing from `latency_resume`.
 * A request is timed by requests.c. */
static bool is_timed(const struct procedure *procedure) {
    return (!procedure->resumable || procedure->awaits) && procedure->kind != REQUEST_PROCEDURE;
}

/* Gives a start to this frame and to those below it that have none. A trace's quick route passes over all of this. */
static void stamp(struct thread *thread, struct frame *frame, uint64_t began, bool is_exact) {
    for (; frame != thread->base && !frame->stamped && !gaps_are_all_timed; frame--) {
        *timing_of(thread, frame) = (struct call_timing){.began = began,
                                                         .removed = latency_time_removed(thread),
                                                         .unlogged = time_unlogged(thread, began),
                                                         .is_timed = is_timed(frame->procedure),
                                                         .is_exact = is_exact};
        frame->stamped = true;
        frame->watched = is_exact && frame->node->readings_due;
        is_exact = false;
    }
}

static void watch_old_frames(struct thread *thread, uint64_t now) {
    for (struct frame *frame = thread->top; frame != thread->base && !frame->is_old; frame--) {
        const struct call_timing *timing = timing_of(thread, frame);
        if (frame->stamped && (int64_t)(now - timing->began) >= long_call) {
            frame->is_old = true;
            frame->watched = timing->is_timed || thread->context;
        }
    }
    thread->latency.next_review = now + long_call / 2;
}

/* A time when the window's last event had happened. */
static uint64_t last_event(const struct thread *thread, uint64_t now) {
    const struct gaps *gaps = &thread->gaps;
    if (gaps->tick == GAP_TIMED)
        return thread->record->last;
    if (gaps->tick >= GAP_BLOCKS)
        return gaps->began;
    uint64_t expected =
        thread->record->last + gaps->charged + gaps_cost_of(gaps->packed) + (gaps->packed & PACKED_MASK);
    return gaps->tick != *kernel_tick && expected < now ? expected : now;
}

void latency_note_reading(struct thread *thread, uint64_t now) {
    if (!has_timings(thread))
        return;
    if (!thread->top->stamped)
        stamp(thread, thread->top, last_event(thread, now), thread->gaps.tick == GAP_TIMED);
    if (now >= thread->latency.next_review)
        watch_old_frames(thread, now);
}

/* Whether the clock has been read in this event. */
static bool has_read_clock(const struct thread *thread) {
    return !thread->gaps.charged && !(thread->gaps.packed << (64 - PACKED_COUNT_SHIFT));
}

static uint64_t time_of_event(const struct thread *thread) {
    return has_read_clock(thread) ? thread->record->last : ticks();
}

static void set_timing(struct thread *thread, struct frame *frame, uint64_t now, struct call_timing timing) {
    if (!has_timings(thread))
        return;
    stamp(thread, frame - 1, now, false);
    timing.unlogged = time_unlogged(thread, now);
    *timing_of(thread, frame) = timing;
    frame->stamped = true;
    frame->watched = timing.is_timed || thread->context;
    frame->is_old = false;
}

void latency_begin(struct thread *thread) {
    uint64_t now = time_of_event(thread);
    set_timing(thread, thread->top, now,
               (struct call_timing){.began = now,
                                    .removed = latency_time_removed(thread),
                                    .is_timed = true,
                                    .is_exact = true,
                                    .was_armed = true});
}

/* The clock is read only if the time will matter. */
static uint64_t time_of_push(const struct thread *thread, const struct frame *frame) {
    return thread->context || !frame[-1].stamped ? time_of_event(thread) : thread->record->last;
}

/* The frame's CPU time is all that has passed on the stack, and that neither a callee nor a wait has logged. */
static void log_step(struct thread *thread, const struct frame *frame, uint64_t now, uint32_t calls) {
    struct call_timing *timing = timing_of(thread, frame);
    int64_t own = clamp(time_unlogged(thread, now) - timing->unlogged, 0, INT64_MAX);
    if (calls || own >= shortest_call)
        request_log_charge(thread, frame, ITEM_CPU, own, calls);
}

void latency_leave_request(struct thread *thread, bool has_returned) {
    if (thread->context && thread->top->stamped)
        log_step(thread, thread->top, time_of_event(thread), has_returned);
}

void latency_ignore(struct thread *thread) {
    set_timing(thread, thread->top, time_of_push(thread, thread->top), (struct call_timing){0});
}

/* While a call is suspended, `removed` is minus what has been removed from it so far. */
struct call_timing latency_suspend(struct thread *thread, struct frame *frame) {
    if (!has_timings(thread))
        return (struct call_timing){0};
    if (!frame->stamped)
        stamp(thread, frame, ticks(), false);
    if (thread->context && frame->stamped)
        log_step(thread, frame, time_of_event(thread), 0);
    struct call_timing timing = frame->stamped ? *timing_of(thread, frame) : (struct call_timing){0};
    frame->stamped = frame->watched = frame->is_old = false;
    timing.removed -= latency_time_removed(thread);
    timing.area_number = area_number;
    if (timing.is_timed && !timing.is_counted_unfinished)
        timing.is_counted_unfinished = histograms_count_unfinished(thread, frame, 1);
    return timing;
}

/* A call that began before a fork, or in an earlier session, is not one of this data area's. */
void latency_resume(struct thread *thread, struct frame *frame, struct call_timing timing) {
    timing.removed += latency_time_removed(thread);
    if (timing.area_number != area_number)
        timing.is_timed = false;
    set_timing(thread, frame, time_of_push(thread, frame), timing);
}

void latency_end(struct thread *thread) {
    struct frame *frame = thread->top;
    const struct call_timing *timing = timing_of(thread, frame);
    if (!(timing->is_timed || thread->context) || !(frame->watched || has_read_clock(thread)) ||
        thread->gaps.calibration)
        return;
    uint64_t now = time_of_event(thread);
    bool ends_request = unlikely(frame->procedure->is_request) && !frame->procedure->resumable;
    if (thread->context && (ends_request || (int64_t)(now - timing->began) >= long_call))
        log_step(thread, frame, now, timing->is_timed);
    if (!timing->is_timed)
        return;
    if (ends_request) {
        requests_end_procedure(thread);
        now = time_of_event(thread);
    }
    int64_t length = now - timing->began;
    length -= clamp(latency_time_removed(thread) - timing->removed, 0, length);
    bool is_long = length >= long_call;
    if (!frame->node->readings_due && is_timed(frame->procedure) &&
        (is_long || (timing->was_armed && (now >> 4) % ARMED_SHORT_CALLS)))
        frame->node->readings_due = ARMED;
    int64_t least = !timing->is_exact ? long_call : thread->latency.used < MANY_BUCKETS ? shortest_call : long_call / 2;
    if (length < least && !timing->is_counted_unfinished)
        return;
    if (timing->is_counted_unfinished)
        histograms_count_unfinished(thread, frame, -1);
    histograms_add(thread, frame, length, false);
    clock_exclude(thread, now);
}
