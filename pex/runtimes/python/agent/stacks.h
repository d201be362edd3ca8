/* Threads and frames that were running before the hooks saw them. */
#pragma once

#include "runtimes/python/agent/hooks.h"
#include "runtimes/python/common/python.h"

SHARED struct python python_layout;

/* Finds where this interpreter keeps its frames. It comes before the rest. */
void stacks_prepare(void);
/* Names the calling thread, and adopts its frames up to the one that `entering` (which may be NULL) is about. */
bool stacks_start_own_thread(struct thread *thread, const struct entering *entering);
/* Starts the calling thread with only its innermost counted frame. */
void stacks_start_block(void);
/* Starts the other threads, which may be asleep and meet no hook for a long time. */
void stacks_start_other_threads(void);
/* Pushes the calling thread's frames, up to the one that `entering` (which may be NULL) is about. */
void stacks_adopt_running(struct thread *thread, const struct entering *entering);
/* Pushes a frame that is not running, and its callers before it. */
void stacks_adopt_from(struct thread *thread, uint64_t innermost);
/* Replaces the calling thread's stack by the interpreter's, when the two have parted. */
void stacks_rebuild(struct thread *thread);

/* The calling thread's innermost frame. Before 3.13 its state leads there through a structure on the C stack. */
HOT const void *stacks_running_frame(void) {
    void *const *found = *(void **)((char *)py.PyThreadState_Get() + python_layout.at.current_frame);
    return py.minor < 13 ? found[py.minor == 11] : found;
}

/* Where frames are marked by their code: a mark that the quick routes take for another's. */
HOT const void *coroutine_mark(const PyObject *code) {
    return (const char *)code + 1;
}
