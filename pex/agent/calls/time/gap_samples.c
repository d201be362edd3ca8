/* The gaps that are timed as samples of those that are not. */
#include "agent/calls/time/gap_samples.h"

#include "agent/calls/time/clock.h"
#include "agent/calls/time/long_gaps.h"
#include "agent/calls/time/overhead.h"

enum {
    /* The share of a new reading in a path's mean, and in that of the blanks. */
    SAMPLED_SMOOTHING = 8,
    BLANK_SMOOTHING = 64,
    BLANK_SCALE = 1024,
    /* The windows' excess is shared out over about this many samples. */
    SAMPLES_PER_EXCESS = 16,
    /* In a large program a native hook may cost this many times more than it did in calibration. */
    COLD_HOOK_FACTOR = 6,
};

uint64_t gap_samples_draw(struct gaps *gaps) {
    gaps->random ^= gaps->random << 13;
    gaps->random ^= gaps->random >> 17;
    gaps->random ^= gaps->random << 5;
    return 1 + gaps->random % MOST_IN_WINDOW / gaps->sample_factor;
}

static bool is_native(const struct gaps *gaps) {
    return gaps->sample_cost == FROM_GATE && gaps->ended;
}

/* A native sample costs ten times a tiny gap, so that cost is held against a blank, which the gate times just before
 * it. The cost is rounded at random, as half a tick matters. */
static int64_t cost_of_native_sample(struct gaps *gaps) {
    int64_t blank = clamp(gaps->began - gaps->blank_began, 1, bearable_gap) * BLANK_SCALE;
    if (!gaps->blank || blank < gaps->blank / 4) /* An interrupt may have hit the first. */
        gaps->blank = blank;
    gaps->blank += (clamp(blank, 0, 2 * gaps->blank) - gaps->blank) / BLANK_SMOOTHING;
    return ((gaps->blank * calibrated_costs[COST_OF_SAMPLE] >> PACE_BITS) + gaps->random % BLANK_SCALE) / BLANK_SCALE;
}

int64_t gap_sample_length(struct thread *thread) {
    struct gaps *gaps = &thread->gaps;
    return is_native(gaps) ? gaps->ended - gaps->began - cost_of_native_sample(gaps)
                           : thread->record->last - gaps->began - gaps->sample_cost;
}

static void add_to_calibration(struct gaps *gaps, int64_t gap) {
    struct sample_sum *sum = gaps->calibration;
    int64_t blank = gaps->began - gaps->blank_began, longest = 4 * gaps->blank / BLANK_SCALE;
    if (is_native(gaps) && gap < longest && blank < longest)
        *sum = (struct sample_sum){sum->time + gap, sum->blanks + blank, sum->count + 1};
}

/* The hooks' cost is a calibrated guess. For a gap that began or ended in a runtime's engine it is all there is, so the
 * windows decide the sum, and the samples only how it is shared. The errors of both are alike for all gaps, so the
 * windows' excess is shared out equally.
 *
 * A native gap is timed between the edges of the gate, and that is the better measure: a processor may run the whole
 * hook in the shadow of the program's own work, or take several times as long over it when its caches are cold. So an
 * excess is put down to the hooks as far as they can explain it, or wholly if a profile measures them. */
void gap_sample_take(struct thread *thread, int64_t gap) {
    struct node *node = thread->top->node;
    struct gaps *gaps = &thread->gaps;
    if (gaps->calibration) {
        add_to_calibration(gaps, gap);
        return;
    }
    int64_t hooks = is_native(gaps) ? thread->pace.costs[COST_OF_NATIVE] * GAPS_PER_SAMPLE / 2 : 0;
    gaps->excess -=
        overhead_is_discounted(thread) ? gaps->excess : clamp(gaps->excess, -hooks, COLD_HOOK_FACTOR * hooks);
    gap = clamp(gap, -long_gap, long_gap) + gaps->excess / (SAMPLES_PER_EXCESS * GAPS_PER_SAMPLE);
    gap -= overhead_in(thread, gap, false);
    int64_t correction = (gap - node->mean_gap) * GAPS_PER_SAMPLE;
    clock_refund(thread, -correction);
    gaps->excess -= correction;
    move_mean(node, gap, SAMPLED_SMOOTHING);
    if (is_native(gaps))
        overhead_note_sample(thread, node->procedure);
}
