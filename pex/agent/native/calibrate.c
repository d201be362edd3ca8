/* Measuring what the native hooks add to a call: a small function is called with a hook and without. */
#include "native/calibrate.h"

#include "native/gate.h"
#include "native/hook.h"
#include "stats/calibration.h"

enum { ROUNDS = 9, CALLS = 256 };

typedef uint64_t sample_function(uint64_t);

bool native_calibrating;
static struct procedure counted = {.id = OTHER_PROCEDURE, .selected = true, .opens = true, .published = true};
__attribute__((used)) struct hook sample_hook, sample_outer_hook;

/* The hooked form goes the way a patched function does: a jump, the thunk, the gate, and a jump back. */
SHARED sample_function sample_plain, sample_hooked, sample_tail_calling;
SHARED const char sample_moved[];
__asm__(".text\n"
        ".irp name, sample_plain, sample_hooked, sample_tail_calling, sample_moved\n"
        ".hidden \\name\n"
        ".globl \\name\n"
        ".endr\n"
        ".p2align 4\n"
        "sample_plain:\n"
        "    lea 1(%rdi, %rdi, 2), %rax\n"
        "    ret\n"
        ".p2align 4\n"
        "sample_hooked:\n"
        "    jmp 1f\n"
        ".p2align 4\n"
        "sample_tail_calling:\n"
        "    jmp 2f\n"
        ".p2align 6\n"
        "1:  push sample_hook(%rip)\n"
        "    jmp gate_enter\n"
        ".p2align 4\n"
        "2:  push sample_outer_hook(%rip)\n"
        "    jmp gate_enter\n"
        "sample_moved:\n"
        "    jmp sample_plain\n");

static __attribute__((noinline)) struct timing time_calls(struct thread *thread, sample_function *function) {
    struct timing best = {0};
    __asm__("" : "+r"(function));
    for (int round = 0; round < ROUNDS; round++) {
        struct stopwatch stopwatch = calibration_start(thread);
        for (uint64_t call = 0, value = 0; call < CALLS; call++)
            value = function(value);
        calibration_stop(thread, stopwatch, &best);
    }
    return best;
}

void native_calibrate(void) {
    /* The thread may be counting Python already, so a stand-in does the timing. */
    struct thread *own = this_thread, *thread = calibration_thread();
    if (!thread)
        return;
    native_calibrating = true;
    costs[COST_OF_NATIVE] = costs[COST_OF_TAIL_CALL] = costs[COST_OF_NATIVE_SKIP] = (struct cost){0};
    sample_hook = (struct hook){&sample_hook, sample_moved, .procedure = &counted};
    sample_outer_hook = (struct hook){&sample_outer_hook, sample_hooked, .procedure = &counted};
    struct timing plain = time_calls(thread, sample_plain), hooked = time_calls(thread, sample_hooked);
    struct timing chained = time_calls(thread, sample_tail_calling);
    sample_hook.procedure = &no_procedure;
    costs[COST_OF_NATIVE_SKIP].caller = calibration_cost(plain, time_calls(thread, sample_hooked), CALLS).caller;
    costs[COST_OF_NATIVE] = calibration_cost(plain, hooked, CALLS);
    /* A chain has one return for all its calls, and that is charged to the last. */
    costs[COST_OF_TAIL_CALL] =
        (struct cost){costs[COST_OF_NATIVE].callee, clamp(chained.whole - hooked.whole, 0, INT32_MAX) / CALLS};
    calibration_end(thread, own);
    native_calibrating = false;
}
