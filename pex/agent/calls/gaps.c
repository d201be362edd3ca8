/* Which gaps between a thread's events are timed, and what the others are charged. */
#include "agent/calls/gaps.h"

#include "agent/calls/blocking.h"
#include "agent/calls/clock.h"
#include "agent/calls/nodes.h"

enum {
    FIRST_TIMED_GAPS = 2048,
    MOST_READINGS_DUE = WAS_ESTIMATED - 1,
    /* The share of a new reading in a path's mean. */
    TIMED_SMOOTHING = 2,
    SAMPLED_SMOOTHING = 8,
    /* The windows' excess is shared out over about this many samples. */
    SAMPLES_PER_EXCESS = 16,
    /* A suspect's long gap is within this factor of the one that it is charged. */
    LIKE_LENGTH = 3,
    /* A gap of this many times `long_gap` is seldom an interrupt or a page fault. If it has no suspect, the thread
     * times all its gaps for a while, to find one. */
    WORTH_A_SEARCH = 8,
    SEARCHED_GAPS = 1 << 17,
    NS_BETWEEN_SEARCHES = 200000000,
    MOST_DOUBLINGS = 4, /* Of that time. A collector's pauses come from many paths, and no search ends them. */
    LONGEST_TICK_NS = 10000000,
    /* The task switches and cold caches of a preemption, in the same unit as WORTH_A_SEARCH. */
    PREEMPTION_COST = 25,
    /* In a large program a native hook may cost this many times more than it did in calibration. */
    COLD_HOOK_FACTOR = 6,
};

/* A path with a longer mean gap stays timed: the readings then cost it a few percent at most. */
static int64_t bearable_gap;
/* A gap over this length stands for no others. It is charged as it is, and earns its path readings. */
static int64_t long_gap;
static int64_t earns_reading;
bool gaps_are_all_timed;

void gaps_configure(void) {
    bearable_gap = ticks_of_ns(2000);
    long_gap = clamp(ticks_of_ns(4000), 1, LONGEST_PACKED);
    earns_reading = clamp(ticks_of_ns(128), 1, INT64_MAX);
    gaps_are_all_timed = session.options & TRACE_EVENTS || !(session.options & USE_CYCLE_COUNTER);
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

static void charge(struct thread *thread, int64_t time) {
    thread->top->node->elapsed += time;
    thread->record->totals.elapsed += time;
}

/* Time that has no path yet is kept with the overhead, so that the books balance at every moment. */
static void charge_from_overhead(struct thread *thread, int64_t time) {
    clock_refund(thread, -time);
}

static void set_readings_due(struct node *node, int64_t count) {
    bool was_estimated = !node->readings_due || node->readings_due & WAS_ESTIMATED;
    count = clamp(count, 0, MOST_READINGS_DUE);
    node->readings_due = count && was_estimated ? count + WAS_ESTIMATED : count;
}

static int64_t readings_due(const struct node *node) {
    return node->readings_due & MOST_READINGS_DUE;
}

/* Changes when the path is on top of the stack, or is called. */
static uint32_t progress_of(const struct node *node) {
    return node->calls + node->elapsed;
}

static bool is_like(int64_t length, int64_t other) {
    return length < other * LIKE_LENGTH && other < length * LIKE_LENGTH;
}

/* The path on top has had a long gap. It is timed for a while, and after that it is a suspect for other long gaps. */
static void note_long_gap(struct thread *thread, int64_t gap) {
    struct node *node = thread->top->node;
    struct suspect *suspects = thread->gaps.suspects;
    set_readings_due(node, readings_due(node) + gap / earns_reading);
    if (node->mean_gap > bearable_gap)
        return;
    struct suspect moved = {node, progress_of(node), clamp(gap, 0, UINT32_MAX)};
    for (struct suspect *place = suspects; place < suspects + SUSPECTS; place++) {
        struct suspect displaced = *place;
        *place = moved;
        if ((moved = displaced).node == node && is_like(displaced.length, gap))
            break;
    }
}

/* The latest suspect that has had such a gap, is not timed, and has run since it was last asked for. */
static struct node *find_suspect(struct gaps *gaps, int64_t gap) {
    struct node *found = NULL;
    for (struct suspect *suspect = gaps->suspects; suspect < gaps->suspects + SUSPECTS && suspect->node; suspect++) {
        if (!found && is_like(suspect->length, gap) && !suspect->node->readings_due &&
            suspect->progress != progress_of(suspect->node))
            found = suspect->node;
        suspect->progress = progress_of(suspect->node);
    }
    return found;
}

/* Some gap of the window was long, and no tick fell in it. The ticks catch a fair sample of such gaps, so this one goes
 * to the path that they last caught in one of like length. That is charged when it is next on top, so that its callers
 * get the time too. */
static void charge_to_suspect(struct thread *thread, int64_t time) {
    struct gaps *gaps = &thread->gaps;
    struct node *suspect = find_suspect(gaps, time);
    /* The next such gap may then be seen as it happens. */
    gaps->all_timed = clamp(time / earns_reading / 4, 0, MOST_READINGS_DUE);
    if (!suspect && time > WORTH_A_SEARCH * long_gap && thread->record->last > gaps->next_search) {
        gaps->all_timed = SEARCHED_GAPS;
        gaps->next_search = thread->record->last + (ticks_of_ns(NS_BETWEEN_SEARCHES) << gaps->searches);
        gaps->searches += gaps->searches < MOST_DOUBLINGS;
    }
    if (!suspect)
        return;
    charge_from_overhead(thread, -time);
    gaps->owed += time;
    gaps->owed_to = suspect;
    set_readings_due(suspect, 1 + time / earns_reading);
}

static void move_mean(struct node *node, int64_t gap, int smoothing) {
    node->mean_gap = clamp(node->mean_gap + (gap - node->mean_gap) / smoothing, 0, long_gap);
}

/* The hooks' cost is a calibrated guess. For a gap that began or ended in a runtime's engine it is all there is, so the
 * windows decide the sum, and the samples only how it is shared. The errors of both are alike for all gaps, so the
 * windows' excess is shared out equally.
 *
 * A native gap is timed between the edges of the gate, and that is the better measure: a processor may run the whole
 * hook in the shadow of the program's own work, or take several times as long over it when its caches are cold. So an
 * excess is put down to the hooks as far as they can explain it. */
static void take_sample(struct thread *thread, int64_t gap, bool is_native) {
    struct node *node = thread->top->node;
    struct gaps *gaps = &thread->gaps;
    int64_t hooks = is_native ? thread->pace.costs[COST_OF_NATIVE] * GAPS_PER_SAMPLE / 2 : 0;
    gaps->excess -= clamp(gaps->excess, -hooks, COLD_HOOK_FACTOR * hooks);
    gap = clamp(gap, -long_gap, long_gap) + gaps->excess / (SAMPLES_PER_EXCESS * GAPS_PER_SAMPLE);
    int64_t correction = (gap - node->mean_gap) * GAPS_PER_SAMPLE;
    charge_from_overhead(thread, correction);
    gaps->excess -= correction;
    move_mean(node, gap, SAMPLED_SMOOTHING);
}

/* Asks the kernel if that is due. Returns the part of the gap that tells nothing about its path: the time for which the
 * thread lost its processor, and what that may have cost it. */
static int64_t preempted_part(struct thread *thread, int64_t gap) {
    int64_t lost = clock_is_due(thread, gap) ? clock_ask_kernel(thread, gap) : 0;
    return lost ? lost + PREEMPTION_COST * long_gap : 0;
}

static void end_timed_gap(struct thread *thread, int64_t span, int64_t excess, bool is_whole) {
    struct gaps *gaps = &thread->gaps;
    struct node *node = thread->top->node;
    int64_t gap = node->mean_gap + excess;
    charge(thread, excess);
    if (unlikely(node == gaps->owed_to)) {
        charge_from_overhead(thread, gaps->owed);
        gaps->owed = 0;
        gaps->owed_to = NULL;
    }
    int64_t preempted = preempted_part(thread, span);
    gap -= preempted;
    if (!is_whole || (preempted && gap <= long_gap))
        return;
    if (gap > long_gap && !gaps->calibration)
        note_long_gap(thread, gap);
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
    charge(thread, last_gap + unknown);
    int64_t waited = thread->record->totals.wait, preempted = preempted_part(thread, last_gap + unknown);
    if (gaps->calibration)
        return;
    /* The tick may have come while the thread was preempted, after an earlier gap had used up its time slice. */
    if (met_tick && preempted && last_gap - preempted < ticks_of_ns(LONGEST_TICK_NS))
        unknown = last_gap;
    else if (last_gap > preempted)
        note_long_gap(thread, last_gap - preempted);
    if (unknown > preempted && (preempted || waited == thread->record->totals.wait))
        charge_to_suspect(thread, unknown - preempted);
}

static void end_sampled_window(struct thread *thread, int64_t span, int64_t excess) {
    struct gaps *gaps = &thread->gaps;
    bool is_native = gaps->sample_cost == FROM_GATE && gaps->ended;
    int64_t gap = is_native ? gaps->ended - gaps->began - thread->pace.costs[COST_OF_SAMPLE]
                            : thread->record->last - gaps->began - gaps->sample_cost;
    int64_t waited = thread->record->totals.wait;
    gaps->ended = 0;
    end_window(thread, span, excess, clamp(gap - long_gap, 0, span));
    if (gaps->calibration && gap < bearable_gap / 4)
        *gaps->calibration = (struct sample_sum){gaps->calibration->time + gap, gaps->calibration->count + 1};
    else if (!gaps->calibration && waited == thread->record->totals.wait)
        take_sample(thread, gap, is_native);
}

static uint64_t gaps_until_sample(struct gaps *gaps) {
    gaps->random ^= gaps->random << 13;
    gaps->random ^= gaps->random >> 17;
    gaps->random ^= gaps->random << 5;
    return 1 + gaps->random % MOST_IN_WINDOW / gaps->sample_factor;
}

static void choose_next_gap(struct thread *thread, const struct node *next) {
    struct gaps *gaps = &thread->gaps;
    if ((int64_t)gaps->packed >= 0)
        gaps->packed = -gaps_until_sample(gaps) << PACKED_COUNT_SHIFT;
    bool is_timed = gaps->all_timed || !next || next->readings_due || !kernel_tick_find() ||
                    (unlikely(markers_are_due) && !blocking_add_markers(thread));
    gaps->all_timed -= gaps->all_timed > 0;
    gaps->tick = is_timed ? GAP_TIMED : *kernel_tick;
}

void gaps_read_clock(struct thread *thread, const struct node *next) {
    struct gaps *gaps = &thread->gaps;
    struct thread_record *record = thread->record;
    uint64_t now = gaps->tick == GAP_SAMPLED ? cpu_cycles_in_order() : ticks();
    gaps_unpack(thread);
    int64_t span = now - record->last, cost = thread->pace.costs[COST_OF_READING], charged = gaps->charged;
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
    choose_next_gap(thread, next);
}
