/* Measuring what the native hooks add to a call: a small function is called with a hook and without. */
#include "runtimes/native/agent/calibrate.h"

#include "agent/calls/time/calibration.h"
#include "arch/cpu.h"
#include "arch/gate.h"
#include "runtimes/native/agent/hook.h"

enum { CALLS = 256 };

bool native_calibrating;
static struct procedure counted = {.id = OTHER_PROCEDURE, .selected = true, .opens = true, .published = true};
__attribute__((used)) struct hook sample_hook, sample_outer_hook, sample_caller_hook;

static __attribute__((noinline)) void make_calls(sample_function *function) {
    HIDE_VALUE(function);
    for (uint64_t call = 0, value = 0; call < CALLS; call++)
        value = function(value);
}

static void make_hooked_calls(void) {
    make_calls(sample_hooked);
}

static struct timings time_calls(struct thread *thread, sample_function *function, bool times_all) {
    struct timings timings = {0};
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        struct stopwatch stopwatch = calibration_start(thread, times_all);
        make_calls(function);
        calibration_stop(thread, stopwatch, &timings);
    }
    return timings;
}

static int32_t cost_of(struct thread *thread, sample_function *plain, sample_function *hooked) {
    struct timings without = time_calls(thread, plain, false), with = time_calls(thread, hooked, false);
    return calibration_cost(&without, &with, CALLS);
}

static int32_t cost_of_reading(struct thread *thread) {
    struct timings without = time_calls(thread, sample_hooked, false), with = time_calls(thread, sample_hooked, true);
    return calibration_cost(&without, &with, 2 * CALLS);
}

static bool measure(void) {
    struct thread *thread = calibration_thread();
    if (!thread)
        return false;
    native_calibrating = true;
    sample_hook = (struct hook){&sample_hook, sample_moved, .procedure = &counted, .cost_kind = COST_OF_NATIVE};
    sample_outer_hook =
        (struct hook){&sample_outer_hook, sample_hooked, .procedure = &counted, .cost_kind = COST_OF_NATIVE};
    sample_caller_hook =
        (struct hook){&sample_caller_hook, sample_moved_call, .procedure = &counted, .cost_kind = COST_OF_NATIVE};
    calibrated_costs[COST_OF_NATIVE] = cost_of(thread, sample_plain, sample_hooked);
    calibrated_costs[COST_OF_MOVED_CALL] = cost_of(thread, sample_caller, sample_hooked_caller);
    calibrated_costs[COST_OF_TAIL_CALL] = cost_of(thread, sample_hooked, sample_tail_calling);
    calibrated_costs[COST_OF_READING] = cost_of_reading(thread);
    struct timings plain = time_calls(thread, sample_plain, false);
    calibrated_costs[COST_OF_SAMPLE] = calibration_sample_cost(thread, make_hooked_calls, &plain, 2 * CALLS);
    sample_hook.procedure = &no_procedure;
    calibrated_costs[COST_OF_NATIVE_SKIP] = cost_of(thread, sample_plain, sample_hooked);
    calibration_end(thread);
    native_calibrating = false;
    return true;
}

/* Measuring takes longer than a small program runs. Later jobs take the median of the first three's results. */
void native_calibrate(void) {
    _Static_assert(NATIVE_COST_WORDS == COST_OF_NOTHING - COST_OF_NATIVE, "Jobs share all these costs.");
    int32_t *own = &calibrated_costs[COST_OF_NATIVE];
    if (__atomic_load_n(&control.calibrations_done, __ATOMIC_ACQUIRE) >= SHARED_CALIBRATIONS) {
        for (int i = 0; i < NATIVE_COST_WORDS; i++) {
            int32_t a = control.native_costs[0][i], b = control.native_costs[1][i];
            own[i] = clamp(control.native_costs[2][i], a < b ? a : b, a < b ? b : a);
        }
        return;
    }
    uint32_t index = measure() ? __atomic_fetch_add(&control.calibrations_begun, 1, __ATOMIC_RELAXED) : UINT32_MAX;
    if (index >= SHARED_CALIBRATIONS)
        return;
    for (int i = 0; i < NATIVE_COST_WORDS; i++)
        control.native_costs[index][i] = own[i];
    __atomic_add_fetch(&control.calibrations_done, 1, __ATOMIC_RELEASE);
}
