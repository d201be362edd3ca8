/* Each system call is a node of KERNEL_CODE below its stack. */
#include "recorder/syscalls/counter.h"

#include "arch/syscalls.h"

static bool still_holds(const struct cached_stack *known, const char *stack, size_t size) {
    for (size_t at = 0; at < known->depth; at++)
        if (known->offsets[at] + 8u > size || number_at(stack + known->offsets[at], 8) != known->returns[at])
            return false;
    return true;
}

static bool remember(struct cached_stack *known, const struct native_stack *stack, const struct snapshot *snapshot) {
    if (!stack->depth || stack->depth > CACHED_FRAMES)
        return false;
    known->depth = stack->depth - 1;
    for (size_t at = 0; at < known->depth; at++) {
        const uint64_t *caller = stack->frames[at + 1].registers.values;
        known->offsets[at] = caller[DWARF_SP] + RETURN_ADDRESS_OFFSET - snapshot->registers.values[DWARF_SP];
        known->returns[at] = caller[DWARF_PC];
    }
    return still_holds(known, snapshot->stack, snapshot->stack_size); /* Not so across a signal's frame. */
}

static struct path *path_of(struct counter *counter, uint32_t number) {
    struct path *path = &counter->reader.recorder.path;
    path->steps[0] = (struct step){KERNEL_CODE, {.system_call = number}};
    path->depth = 1;
    return path;
}

int32_t stack_node_unseen(struct counter *counter, const struct counted_task *task, uint32_t number) {
    struct path *path = path_of(counter, number);
    path_add(path, UNSEEN_CODE, 0);
    return tree_node(&task->task, path);
}

int32_t stack_node(struct counter *counter, const struct counted_task *task, uint32_t number,
                   const struct user_state *user, size_t size) {
    struct space *space = &task->job->space;
    uint64_t copied = user->stack_size ? number_at(user->stack + user->stack_size, sizeof copied) : 0;
    size = copied < size ? copied : size;
    uint64_t key = mix(mix(mix(mix(mix(mix(0, task->task.number), space->changes), number), size), user->sp), user->pc);
    struct cached_stack *known = &counter->stacks[key % CACHED_STACKS];
    if (known->key == key && still_holds(known, user->stack, size))
        return known->node;

    bool has_no_rules =
        number == SYS_clone || number == SYS_clone3; /* The C library ends them just before `syscall`. */
    struct snapshot snapshot = {.registers = {{[DWARF_ARG0] = user->arg0,
                                               [DWARF_FP] = user->fp,
                                               [DWARF_SP] = user->sp,
                                               [DWARF_PC] = user->pc - has_no_rules},
                                              1 << DWARF_ARG0 | 1 << DWARF_FP | 1 << DWARF_SP | 1 << DWARF_PC},
                                .is_asleep = true,
                                .stack = user->stack,
                                .stack_size = size};
    const struct native_stack *stack = unwind(space, &snapshot, 0, 0);
    struct path *path = path_of(counter, number);
    unwind_to_path(stack->frames, stack->depth, path);
    if (stack->depth && stack->frames[0].image)
        path->steps[1].detail.position += has_no_rules;
    if (!stack->is_whole)
        path_add(path, stack->depth ? OUTER_CODE : UNSEEN_CODE, 0);
    known->key = remember(known, stack, &snapshot) ? key : 0;
    return known->node = tree_node(&task->task, path);
}
