/* Native code as a runtime of the sampler. Every snapshot gives a stack, if only one that says that it was not seen. */
#include "recorder/core/memory.h"
#include "runtimes/native/recorder/unwind.h"
#include "runtimes/recorder.h"

static struct reading read_stack(void *engine, struct runtime_thread *thread, const struct stack_request *request) {
    (void)engine, (void)thread;
    struct snapshot *snapshot = request->snapshot;
    struct path *path = request->path;
    if (!snapshot)
        return (struct reading){.result = NO_FRAMES};
    if (snapshot->in_kernel)
        path_add(path, KERNEL_CODE, 0);
    memory_look_at(request->memory);
    const struct native_stack *stack = snapshot->registers.known ? unwind(request->space, snapshot, 0, 0) : NULL;
    if (stack && stack->depth) {
        unwind_to_path(stack->frames, stack->depth, path);
        if (!stack->is_whole)
            path_add(path, OUTER_CODE, 0);
    } else if (!path->depth) {
        path_add(path, UNSEEN_CODE, 0);
    }
    return (struct reading){.result = READ_STACK};
}

const struct runtime_reader native_reader = {.read_stack = read_stack};
