/* Each run of Python frames has one evaluator on the C stack. What lies between two of those is an extension's, if
 * any of it is neither the interpreter nor the C library. */
#include "runtimes/python/recorder/extensions.h"

#include "runtimes/native/recorder/unwind.h"

bool is_outside_python(const struct python_stack *stack, const struct snapshot *snapshot) {
    enum { NEAR = 1 << 16 }; /* An extension may have a stack of its own, far away. */
    uint64_t outermost = stack->steps[stack->depth - 1].entered_at;
    return snapshot->registers.known && outermost && snapshot->registers.values[DWARF_SP] - outermost - 1 < NEAR;
}

static bool is_extension(const struct interpreter *interpreter, const struct image *image) {
    return image && image != interpreter->image && !image->is_c_library;
}

static bool is_evaluator(const struct interpreter *interpreter, const struct native_frame *frame) {
    return frame->registers.values[DWARF_PC] - interpreter->evaluator_from <
           interpreter->evaluator_to - interpreter->evaluator_from;
}

/* As asyncio's tasks are. Whether they are files of their own differs from build to build. */
static bool are_all_pythons_own(const struct interpreter *interpreter, struct space *space,
                                const struct native_frame *frame, const struct native_frame *end) {
    for (; frame < end; frame++) {
        const struct mapping *mapping = space_known(space, frame->registers.values[DWARF_PC]);
        if (is_extension(interpreter, frame->image) &&
            !(mapping && mapping->path && strstr(mapping->path, "/lib-dynload/")))
            return false;
    }
    return true;
}

/* Of the frames from `inner` to just before `outer`. The interpreter's own count only where they are the innermost. */
static bool add_extension(const struct interpreter *interpreter, struct space *space, const struct native_frame *inner,
                          const struct native_frame *outer, bool calls_python, struct path *path) {
    while (outer > inner && !is_extension(interpreter, outer[-1].image))
        outer--;
    for (const struct native_frame *frame = inner; frame < outer; frame++)
        if (is_evaluator(interpreter, frame)) {
            inner = frame;
            calls_python = true;
        }
    if (calls_python && are_all_pythons_own(interpreter, space, inner, outer))
        return false;
    while (calls_python && inner < outer && inner->image == interpreter->image)
        inner++;
    unwind_to_path(inner, outer - inner, path);
    return inner < outer;
}

static const struct native_stack *unwind_for(const struct interpreter *interpreter, struct space *space,
                                             const struct python_stack *stack, struct snapshot *snapshot) {
    for (size_t level = 0; level + 1 < stack->depth; level++)
        if (stack->steps[level].entered_at)
            return unwind(space, snapshot, 0, 0);
    return unwind(space, snapshot, interpreter->evaluator_from, interpreter->evaluator_to);
}

static void add_step(const struct python_step *step, struct path *path) {
    path_add(path, step->step.code_id, step->step.detail.position);
    if (step->request)
        path_add(path, step->request, 0);
    if (step->starts_task)
        path_add(path, TASK_CODE, 0);
}

bool extensions_weave(const struct interpreter *interpreter, struct space *space, const struct python_stack *stack,
                      struct snapshot *snapshot, struct path *path) {
    const struct native_stack *native =
        snapshot && snapshot->registers.known ? unwind_for(interpreter, space, stack, snapshot) : NULL;
    bool has_extension = false;
    for (size_t first = 0, last = 0, inner = 0, outer = 0; first < stack->depth; first = ++last, inner = outer) {
        while (last + 1 < stack->depth && !stack->steps[last].entered_at)
            last++;
        uint64_t entered_at = stack->steps[last].entered_at;
        while (native && outer < native->depth &&
               (entered_at ? native->frames[outer].registers.values[DWARF_SP] <= entered_at
                           : !is_evaluator(interpreter, &native->frames[outer])))
            outer++;
        if (native)
            has_extension |=
                add_extension(interpreter, space, native->frames + inner, native->frames + outer, first, path);
        for (size_t level = first; level <= last; level++)
            add_step(&stack->steps[level], path);
    }
    if (stack->is_cut)
        path_add(path, OUTER_CODE, 0);
    return has_extension;
}
