/* Walking a native stack: by its image's rules where there are any, else by the frame pointer or a search.
 *
 * The rules are .eh_frame or Go's own table, and the frame pointer serves generated code. The innermost 16 KB of a
 * running stack are copied with the sample. The rest is read a moment later, and used only if it unwinds to the end. */
#include "runtimes/native/recorder/unwind.h"

#include "arch/unwinding.h"

enum { LONGEST_ENTRY = 128 };

/* The loader's first instructions have no rules that would say so. */
static bool is_outermost(const struct native_frame *frame, const struct rules *rules) {
    if (rules)
        return rules->registers[DWARF_PC].kind == UNDEFINED;
    return frame->image && frame->image->header.e_entry &&
           frame->address - frame->image->header.e_entry < LONGEST_ENTRY;
}

static bool find_caller(struct space *space, struct snapshot *snapshot, const struct rules *rules, uint64_t bias,
                        struct native_frame *frame, struct registers *caller) {
    struct registers *own = &frame->registers;
    if (!rules && frame->image && frame->image->is_elf && search_caller(space, snapshot, own, caller))
        return true;
    if (!rules)
        return step_out(snapshot, &BY_FRAME_POINTER, own, caller) && follows_call(space, caller->values[DWARF_PC]);
    if (rules->switches_stacks)
        return search_goroutine(space, snapshot, rules->function + bias, own, caller);
    if (lacks_frame_pointer(rules, own))
        search_frame_pointer(space, snapshot, rules, rules->function + bias, own);
    return step_out(snapshot, rules, own, caller);
}

const struct native_stack *unwind(struct space *space, struct snapshot *snapshot, uint64_t stop_from,
                                  uint64_t stop_to) {
    struct native_stack *stack = &space->unwinder->stack;
    struct registers registers = snapshot->registers;
    uint64_t back = snapshot->in_system_call ? SYSCALL_INSTRUCTION_SIZE : 0;
    size_t certain = 1;
    stack->is_whole = false;
    for (stack->depth = 0; stack->depth < MOST_FRAMES;) {
        uint64_t address = registers.values[DWARF_PC] - back;
        struct mapping *mapping = space_find(space, address);
        if (!mapping) {
            snapshot->unknown_code = address;
            break;
        }
        struct native_frame *frame = &stack->frames[stack->depth++];
        frame->image = space_image(space, mapping);
        frame->address = address - mapping->bias;
        frame->registers = registers;
        certain = snapshot->read_beyond ? certain : stack->depth;
        const struct rules *rules = frame->image ? rules_at(frame->image, frame->address) : NULL;
        if ((stack->is_whole = address - stop_from < stop_to - stop_from))
            break;
        if ((stack->is_whole = is_outermost(frame, rules)))
            break;
        if (!find_caller(space, snapshot, rules, mapping->bias, frame, &registers))
            break;
        if ((stack->is_whole = !registers.values[DWARF_PC]))
            break;
        back = !rules || !rules->is_signal_frame;
    }
    /* What was read after the moment of the sample is believed only if it leads to the end. */
    if (!stack->is_whole && stack->depth < MOST_FRAMES && certain < stack->depth)
        stack->depth = certain;
    return stack;
}

void unwind_to_path(const struct native_frame *frames, size_t count, struct path *path) {
    for (const struct native_frame *frame = frames; frame < frames + count; frame++)
        path_add(path, frame->image ? frame->image->code_id : GENERATED_CODE, frame->image ? frame->address : 0);
}
