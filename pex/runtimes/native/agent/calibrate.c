/* Measuring what the native hooks add to a call: a small function is called with a hook and without. */
#include "runtimes/native/agent/calibrate.h"

#include "agent/calls/calibration.h"
#include "arch/x86_64/agent/gate.h"
#include "runtimes/native/agent/hook.h"

enum { CALLS = 256 };

typedef uint64_t sample_function(uint64_t);

bool native_calibrating;
static struct procedure counted = {.id = OTHER_PROCEDURE, .selected = true, .opens = true, .published = true};
__attribute__((used)) struct hook sample_hook, sample_outer_hook, sample_caller_hook;
__attribute__((used)) void (*const sample_gate)(void) = gate_enter;

/* The sample does a dozen cycles of work, as the smallest functions that are not inlined do. The processor runs those
 * alongside the hook, so an empty sample would find a cost that no real function shows.
 *
 * The hooked forms go the way a patched function does: a jump, the thunk, the gate, and a jump back. The callers call
 * `sample_plain` at once, the hooked one as symbols/patching/prologue.py does for a call that it has moved. */
SHARED sample_function sample_plain, sample_hooked, sample_tail_calling, sample_caller, sample_hooked_caller;
SHARED const char sample_moved[], sample_moved_call[];
__asm__(".macro sample name\n"
        "    .p2align 4\n"
        "    .hidden sample_\\name\n"
        "    .globl sample_\\name\n"
        "sample_\\name:\n"
        ".endm\n"
        ".macro sample_thunk hook\n"
        "    jmp 1f\n"
        "    .p2align 6\n"
        "1:  push \\hook(%rip)\n"
        "    jmp *sample_gate(%rip)\n"
        ".endm\n"
        ".text\n"
        "sample plain\n"
        "    lea 1(%rdi, %rdi, 2), %rax\n"
        "    .rept 4\n"
        "    imul %rax, %rax\n"
        "    .endr\n"
        "    ret\n"
        "sample caller\n"
        "    call sample_plain\n"
        "2:  ret\n"
        "sample hooked\n"
        "    sample_thunk sample_hook\n"
        "sample moved\n"
        "    jmp sample_plain\n"
        "sample tail_calling\n"
        "    sample_thunk sample_outer_hook\n"
        "sample hooked_caller\n"
        "    sample_thunk sample_caller_hook\n"
        "sample moved_call\n"
        "    call 1f\n"
        "    int3\n"
        "1:  push %rax\n"
        "    lea 2b(%rip), %rax\n"
        "    mov %rax, 8(%rsp)\n"
        "    pop %rax\n"
        "    jmp sample_plain\n");

static __attribute__((noinline)) struct timings time_calls(struct thread *thread, sample_function *function) {
    struct timings timings = {0};
    __asm__("" : "+r"(function));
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
    uint32_t place = measure() ? __atomic_fetch_add(&control.calibrations_begun, 1, __ATOMIC_RELAXED) : UINT32_MAX;
    if (place >= SHARED_CALIBRATIONS)
        return;
    for (int i = 0; i < NATIVE_COST_WORDS; i++)
        control.native_costs[place][i] = own[i];
    __atomic_add_fetch(&control.calibrations_done, 1, __ATOMIC_RELEASE);
}
