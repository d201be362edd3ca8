/* Measuring what the native hooks add to a call: a small function is called with a hook and without. */
#include "runtimes/native/agent/calibrate.h"

#include "agent/calls/calibration.h"
#include "arch/cpu.h"
#include "arch/gate.h"
#include "runtimes/native/agent/hook.h"

enum { CALLS = 256 };

bool native_calibrating;
static struct procedure counted = {.id = OTHER_PROCEDURE, .selected = true, .opens = true, .published = true};
__attribute__((used)) struct hook sample_hook, sample_outer_hook, sample_caller_hook;

static __attribute__((noinline)) struct timings time_calls(struct thread *thread, sample_function *function) {
    struct timings timings = {0};
    HIDE_VALUE(function);
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        struct stopwatch stopwatch = calibration_start(thread);
        for (uint64_t call = 0, value = 0; call < CALLS; call++)
            value = function(value);
        calibration_stop(thread, stopwatch, &timings);
    }
    return timings;
}

static struct cost cost_of(struct thread *thread, sample_function *plain, sample_function *hooked) {
    struct timings without = time_calls(thread, plain), with = time_calls(thread, hooked);
    return calibration_cost(&without, &with, CALLS);
}

static bool measure(void) {
    struct thread *own = this_thread, *thread = calibration_thread();
    if (!thread)
        return false;
    native_calibrating = true;
    sample_hook = (struct hook){&sample_hook, sample_moved, .procedure = &counted, .cost_kind = COST_OF_NATIVE};
    sample_outer_hook =
        (struct hook){&sample_outer_hook, sample_hooked, .procedure = &counted, .cost_kind = COST_OF_NATIVE};
    sample_caller_hook =
        (struct hook){&sample_caller_hook, sample_moved_call, .procedure = &counted, .cost_kind = COST_OF_NATIVE};
    struct cost call = calibrated_costs[COST_OF_NATIVE] = cost_of(thread, sample_plain, sample_hooked);
    struct cost moved = cost_of(thread, sample_caller, sample_hooked_caller),
                tail = cost_of(thread, sample_hooked, sample_tail_calling);
    calibrated_costs[COST_OF_MOVED_CALL] =
        (struct cost){clamp(moved.callee + moved.caller - call.caller, 0, INT32_MAX), call.caller};
    /* A chain has one return for all its calls, and that is charged to the last. */
    calibrated_costs[COST_OF_TAIL_CALL] = (struct cost){call.callee, tail.callee + tail.caller};
    sample_hook.procedure = &no_procedure;
    calibrated_costs[COST_OF_NATIVE_SKIP] = cost_of(thread, sample_plain, sample_hooked);
    calibration_end(thread, own);
    native_calibrating = false;
    return true;
}

/* Measuring takes longer than a small program runs. Later jobs take the median of the first three's results. */
void native_calibrate(void) {
    _Static_assert(NATIVE_COST_WORDS == 2 * (COST_OF_NOTHING - COST_OF_NATIVE), "Each cost has two parts.");
    int32_t *own = (int32_t *)&calibrated_costs[COST_OF_NATIVE];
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
