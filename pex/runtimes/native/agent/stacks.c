/* Native threads and frames that were running before the hooks saw them. */
#include "runtimes/native/agent/stacks.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unwind.h>

#include "agent/calls/requests/requests.h"
#include "agent/calls/stats.h"
#include "agent/core/lock.h"
#include "agent/core/own_stack.h"
#include "agent/events/process/signals.h"
#include "agent/loader/unwind_tables.h"
#include "agent/waits/waits.h"
#include "runtimes/native/agent/hook.h"
#include "runtimes/native/agent/native.h"

/* A stack with wrong unwind tables may have no end. */
enum { MOST_STEPS = 1 << 20 };

struct running {
    struct hook *hook;
    const void *mark;
};

struct walk {
    struct running *frames;
    size_t count, size, steps;
    struct hook *inner;
};

static bool make_room(struct walk *walk) {
    if ((walk->count + 1) * sizeof *walk->frames <= walk->size)
        return true;
    long grown = KERNEL(mremap, walk->frames, walk->size, 2 * walk->size, MREMAP_MAYMOVE);
    if (grown < 0)
        return false;
    walk->frames = (void *)grown;
    walk->size *= 2;
    return true;
}

/* Where a frame's return address lies is known only once its caller has been reached. */
static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *argument) {
    struct walk *walk = argument;
    if (walk->inner && walk->inner->wanted)
        walk->frames[walk->count++] = (struct running){walk->inner, (void **)_Unwind_GetCFA(frame) - 1};
    walk->inner = module_function_at(_Unwind_GetRegionStart(frame));
    return make_room(walk) && ++walk->steps < MOST_STEPS ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Their return addresses are left alone. Each is closed at the first event that shows it to be gone. */
static void adopt_frames(struct thread *thread) {
    struct walk walk = {.frames = thread_pages(PAGE), .size = PAGE};
    if (!walk.frames)
        return;
    _Unwind_Backtrace(note_frame, &walk);
    agent_lock(); /* Once for all the frames: in a visit, the runner stops the thread at each system call. */
    while (walk.count--) {
        struct frame *caller = thread->top;
        calls_adopt(thread, hook_procedure(walk.frames[walk.count].hook), walk.frames[walk.count].mark);
        if (thread->top != caller) {
            thread->top->origin = FROM_NATIVE;
            requests_adopt_procedure(thread);
        }
    }
    agent_unlock();
    KERNEL(munmap, walk.frames, walk.size);
}

bool native_stacks_start_thread(struct thread *thread, bool adopts) {
    char name[17] = "";
    KERNEL(prctl, PR_GET_NAME, name);
    signals_guard_thread();
    if (!stats_start_thread(thread, name))
        return false;
    thread->named_by_kernel = true;
    if (adopts && unwind_tables_are_in_reach()) {
        adopt_frames(thread);
        clock_restart(thread);
    }
    return true;
}

static void note_blocked(void *system_call) {
    waits_note_blocked(this_thread, system_call);
}

void native_stacks_visit(long number, long a, long b, long c, long d, long e) {
    struct thread *thread = native_hold(NULL);
    if (thread) {
        own_stack_run(note_blocked, (long[]){number, a, b, c, d, e});
        native_release(thread);
    }
}
