/* Which gaps between a thread's events are timed, and what the others are charged. */
#include "agent/calls/time/gaps.h"

#include "agent/calls/latency.h"
#include "agent/calls/nodes.h"
#include "agent/calls/time/blocking.h"
#include "agent/calls/time/clock.h"
#include "agent/calls/time/gap_samples.h"
#include "agent/calls/time/long_gaps.h"
#include "agent/calls/time/overhead.h"
#include "agent/waits/waits.h"

enum {
    FIRST_TIMED_GAPS = 2048,
    TIMED_SMOOTHING = 2, /* The share of a new reading in a path's mean. */
    LONGEST_TICK_NS = 10000000,
};

bool gaps_are_all_timed;

void gaps_configure(void) {
    gaps_are_all_timed = session.options & TRACE_EVENTS || !(session.options & USE_CYCLE_COUNTER);
    long_gaps_configure();
    latency_configure();
    overhead_configure();
    kernel_tick_prepare();
}

void gaps_start(struct thread *thread) {
    thread->gaps =
        (struct gaps){.tick = GAP_TIMED, .all_timed = FIRST_TIMED_GAPS, .random = ticks() | 1, .sample_factor = 1};
    gaps_take_costs(thread);
}

void gaps_take_costs(struct thread *thread) {
    for (int kind = 0; kind < COST_KINDS; kind++) {
        int64_t cost = clamp(thread->pace.costs[kind], 0, LONGEST_PACKED);
        /* A chain of tail calls has one exit, which is that of its first call. An interpreter does most of its extra
         * work on the caller's side of the events. */
        bool leans_to_caller = kind < MANAGED_COST_KINDS && !gaps_are_all_timed;
        int64_t on_leaving = kind == COST_OF_TAIL_CALL ? 0 : leans_to_caller ? cost * 3 / 4 : cost / 2;
        thread->gaps.on_entering[kind] = gaps_pack(cost - on_leaving);
        thread->gaps.on_leaving[kind] = gaps_pack(on_leaving);
    }
}

void gaps_time_all(struct thread *thread) {
    thread->gaps.all_timed = FIRST_TIMED_GAPS;
    clock_charge(thread);
}

static void end_timed_gap(struct thread *thread, int64_t span, int64_t excess, bool is_whole) {
    struct gaps *gaps = &thread->gaps;
    struct node *node = thread->top->node;
    int64_t gap = node->mean_gap + excess, discount = is_whole ? overhead_in(thread, gap, gap < bearable_gap) : 0;
    gaps_charge(thread, excess);
    clock_refund(thread, discount);
    gap -= discount;
    if (unlikely(node == gaps->owed_to)) {
        clock_refund(thread, -gaps->owed);
        gaps->owed = 0;
        gaps->owed_to = NULL;
    }
    int64_t preempted = long_gap_preempted_part(thread, span);
    gap -= preempted;
    if (!is_whole || (preempted && gap <= long_gap))
        return;
    if (gap > long_gap && !gaps->calibration)
        long_gap_note(thread, gap);
    else if (node->mean_gap > bearable_gap)
        set_readings_due(node, readings_due(node) ?: FIRST_READINGS);
    else if (node->readings_due && !gaps->all_timed && thread->top != thread->base)
        set_readings_due(node, readings_due(node) - 1);
    move_mean(node, gap < long_gap ? gap : long_gap, TIMED_SMOOTHING);
}

/* `last_gap` is the time of the window's last gap, if that is known. */
static void end_window(struct thread *thread, int64_t span, int64_t excess, int64_t last_gap) {
    struct gaps *gaps = &thread->gaps;
    int64_t unknown = 0;
    bool had_long_gap = excess - last_gap > span - excess + long_gap;
    bool met_tick = had_long_gap && gaps->tick < GAP_BLOCKS && gaps->tick != *kernel_tick;
    if (met_tick)
        last_gap = excess;
    else if (had_long_gap)
        unknown = excess - last_gap;
    gaps->excess += excess - last_gap - unknown;
    thread->record->overhead += excess - last_gap - unknown;
    gaps_charge(thread, last_gap + unknown);
    int64_t waited = thread->record->totals.wait, preempted = long_gap_preempted_part(thread, last_gap + unknown);
    if (gaps->calibration)
        return;
    /* The tick may have come while the thread was preempted, after an earlier gap had used up its time slice. */
    if (met_tick && preempted && last_gap - preempted < ticks_of_ns(LONGEST_TICK_NS))
        unknown = last_gap;
    else if (last_gap > preempted)
        long_gap_note(thread, last_gap - preempted);
    if (unknown > preempted && (preempted || waited == thread->record->totals.wait))
        long_gap_find_owner(thread, unknown - preempted);
}

static void end_sampled_window(struct thread *thread, int64_t span, int64_t excess) {
    int64_t gap = gap_sample_length(thread), waited = thread->record->totals.wait;
    end_window(thread, span, excess, clamp(gap - long_gap, 0, span));
    if (waited == thread->record->totals.wait)
        gap_sample_take(thread, gap);
    thread->gaps.ended = 0;
}

static void choose_next_gap(struct thread *thread, const struct node *next) {
    struct gaps *gaps = &thread->gaps;
    if ((int64_t)gaps->packed >= 0)
        gaps->packed = -gap_samples_draw(gaps) << PACKED_COUNT_SHIFT;
    if (unlikely(markers_are_due) && thread->waits.had_unknown_cause && next)
        blocking_add_markers(thread);
    bool is_timed = gaps->all_timed || !next || next->readings_due || !kernel_tick_find() ||
                    (unlikely(markers_are_due) && !blocking_add_markers(thread));
    gaps->all_timed -= gaps->all_timed > 0;
    gaps->tick = is_timed ? GAP_TIMED : *kernel_tick;
}

void gaps_read_clock(struct thread *thread, const struct node *next) {
    struct gaps *gaps = &thread->gaps;
    struct thread_record *record = thread->record;
    uint64_t now = gaps->tick == GAP_SAMPLED ? cpu_cycles_in_order() : ticks();
    latency_note_reading(thread, now);
    gaps_unpack(thread);
    int64_t span = now - record->last, cost = thread->pace.costs[COST_OF_READING], charged = gaps->charged;
    int64_t interrupts = overhead_read_profile(thread);
    if (interrupts && gaps->tick != GAP_TIMED && span - charged - cost < interrupts)
        cost = span - charged;
    int64_t excess = span - charged - cost;
    record->last = now;
    record->overhead += cost;
    gaps->charged = 0;
    if (gaps->tick == GAP_TIMED) {
        end_timed_gap(thread, span, excess, charged || gaps->calibration);
    } else if (gaps->tick == GAP_SAMPLED) {
        end_sampled_window(thread, span, excess);
    } else {
        int64_t blocked = gaps->tick == GAP_BLOCKS ? now - gaps->began : 0;
        end_window(thread, span, excess,
                   blocked > bearable_gap ? clamp(blocked - thread->top->node->mean_gap, 0, span) : 0);
    }
    waits_end_call(thread);
    choose_next_gap(thread, next);
}
