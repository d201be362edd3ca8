/* A long gap among short ones. */
#include "agent/calls/time/long_gaps.h"

#include "agent/calls/time/clock.h"
#include "agent/calls/time/overhead.h"

enum {
    /* A suspect's long gap is within this factor of the one that it is charged. */
    LIKE_LENGTH = 3,
    /* A gap of this many times `long_gap` is seldom an interrupt or a page fault. If it has no suspect, the thread
     * times all its gaps for a while, to find one. */
    WORTH_A_SEARCH = 8,
    SEARCHED_GAPS = 1 << 17,
    /* Of CPU time: a server that mostly waits would otherwise do most of its work in a search. */
    NS_BETWEEN_SEARCHES = 200000000,
    MOST_DOUBLINGS = 4, /* Of that time. A collector's pauses come from many paths, and no search ends them. */
    /* The task switches and cold caches of a preemption, in the same unit as WORTH_A_SEARCH. */
    PREEMPTION_COST = 25,
};

int64_t bearable_gap, long_gap;
static int64_t earns_reading;

void long_gaps_configure(void) {
    bearable_gap = ticks_of_ns(2000);
    long_gap = clamp(ticks_of_ns(4000), 1, LONGEST_PACKED);
    earns_reading = clamp(ticks_of_ns(128), 1, INT64_MAX);
}

/* Changes when the path is on top of the stack, or is called. */
static uint32_t progress_of(const struct node *node) {
    return node->calls + node->elapsed;
}

static bool is_like(int64_t length, int64_t other) {
    return length < other * LIKE_LENGTH && other < length * LIKE_LENGTH;
}

void long_gap_note(struct thread *thread, int64_t gap) {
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

/* The ticks catch a fair sample of long gaps, so this one goes to the path that they last caught in one of like length.
 * That is charged when it is next on top, so that its callers get the time too. Until then it lies with the overhead.
 */
void long_gap_find_owner(struct thread *thread, int64_t time) {
    struct gaps *gaps = &thread->gaps;
    struct node *suspect = find_suspect(gaps, time);
    if (!suspect && time <= WORTH_A_SEARCH * long_gap && overhead_is_discounted(thread)) {
        clock_refund(thread, time); /* The profile gives back the program's share. */
        return;
    }
    /* The next such gap may then be seen as it happens. */
    gaps->all_timed = clamp(time / earns_reading / 4, 0, MOST_READINGS_DUE);
    int64_t cpu_time = thread->record->totals.elapsed - thread->record->totals.wait + thread->record->overhead;
    if (!suspect && time > WORTH_A_SEARCH * long_gap && cpu_time >= gaps->next_search) {
        gaps->all_timed = SEARCHED_GAPS;
        gaps->next_search = cpu_time + (ticks_of_ns(NS_BETWEEN_SEARCHES) << gaps->searches);
        gaps->searches += gaps->searches < MOST_DOUBLINGS;
    }
    if (!suspect)
        return;
    clock_refund(thread, time);
    gaps->owed += time;
    gaps->owed_to = suspect;
    set_readings_due(suspect, 1 + time / earns_reading);
}

int64_t long_gap_preempted_part(struct thread *thread, int64_t gap) {
    int64_t lost = clock_is_due(thread, gap) ? clock_ask_kernel(thread, gap) : 0;
    if (lost && overhead_is_discounted(thread)) { /* Most of its time, and so of its preemptions, is the hooks'. */
        int64_t cost = clamp(gap - lost, 0, PREEMPTION_COST * long_gap);
        gaps_charge(thread, -cost);
        overhead_add_timed(thread, cost);
    }
    return lost ? lost + PREEMPTION_COST * long_gap : 0;
}
