/* Walking a native stack: by its image's rules where there are any, else by the frame pointer. */
#include "native/unwind.h"

#include "memory.h"

enum { SYSCALL_SIZE = 2, LARGEST_FRAME_SEARCHED = 1 << 16 };

static const struct rules BY_FRAME_POINTER = {
    .cfa = {IN_REGISTER, RBP, 16}, .registers = {[RBP] = {SAVED_AT_CFA, 0, -16}, [RIP] = {SAVED_AT_CFA, 0, -8}}};

/* Direct, or through a register or memory, in each length that these have. */
static bool follows_call(struct space *space, uint64_t address) {
    uint8_t code[8];
    if (!space_known(space, address - 1) || !memory_read(address - sizeof code, code, sizeof code))
        return false;
    for (size_t length = 2; length < sizeof code; length++) {
        const uint8_t *call = code + sizeof code - length;
        if ((length == 5 && call[0] == 0xE8) || (length != 5 && call[0] == 0xFF && (call[1] >> 3 & 7) == 2))
            return true;
    }
    return false;
}

/* What the prologue takes from the stack after it has set the frame pointer: its pushes and its `sub rsp, N`. */
static uint64_t fixed_frame_size(const struct rules *rules, uint64_t function) {
    uint8_t code[64];
    int64_t pushed = 0;
    for (int number = 0; number < RIP; number++)
        if (rules->registers[number].kind == SAVED_AT_CFA && -16 - rules->registers[number].offset > pushed)
            pushed = -16 - rules->registers[number].offset;
    for (size_t at = 0; !at ? memory_read(function, code, sizeof code) : at + 7 <= sizeof code; at++)
        if (code[at] == 0x48 && (code[at + 1] | 2) == 0x83 && code[at + 2] == 0xEC)
            return pushed + number_at(code + at + 3, code[at + 1] == 0x83 ? 1 : 4);
    return pushed;
}

/* Of a sleeping thread the kernel tells only the stack pointer and the address. Unless a callee has saved the frame
 * pointer, it has to be found: it points just below the first return address above the frame's fixed part. */
static void find_frame_pointer(struct space *space, struct registers *registers, uint64_t fixed_size) {
    uint64_t first = round_up(registers->values[RSP] + fixed_size, 16), address;
    for (uint64_t at = first; at < first + LARGEST_FRAME_SEARCHED && memory_read(at + 8, &address, 8); at += 16)
        if (follows_call(space, address)) {
            registers->values[RBP] = at;
            registers->known |= 1 << RBP;
            return;
        }
}

static bool step_out(struct snapshot *snapshot, const struct rules *rules, const struct registers *own,
                     struct registers *caller) {
    enum { KEPT_BY_CALLEES = 1 << 3 | 1 << RBP | 0xF << 12 };
    uint64_t cfa;
    if (!snapshot_apply(snapshot, rules, &rules->cfa, own, 0, &cfa))
        return false;
    *caller = *own;
    caller->known = (own->known & KEPT_BY_CALLEES) | 1 << RSP;
    caller->values[RSP] = cfa;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        const struct rule *rule = &rules->registers[number];
        uint64_t value;
        if (rule->kind != UNCHANGED && snapshot_apply(snapshot, rules, rule, own, cfa, &value)) {
            caller->values[number] = value;
            caller->known |= 1 << number;
        }
    }
    /* A handler may have had a stack of its own, and vfork has popped its return address. */
    return caller->known >> RIP & 1 &&
           (rules->is_signal_frame || cfa > own->values[RSP] || rules->registers[RIP].kind == IN_REGISTER);
}

const struct native_stack *unwind(struct space *space, struct snapshot *snapshot, uint64_t stop_from,
                                  uint64_t stop_to) {
    static struct native_stack stack;
    struct registers registers = snapshot->registers;
    uint64_t back = snapshot->in_system_call ? SYSCALL_SIZE : 0;
    size_t certain = 1;
    stack.is_whole = stack.has_stopped = false;
    for (stack.depth = 0; stack.depth < MOST_FRAMES;) {
        uint64_t address = registers.values[RIP] - back;
        struct mapping *mapping = space_find(space, address);
        if (!mapping)
            break;
        struct native_frame *frame = &stack.frames[stack.depth++];
        frame->image = space_image(space, mapping);
        frame->address = address - mapping->bias;
        frame->registers = registers;
        certain = snapshot->read_beyond ? certain : stack.depth;
        const struct rules *rules = frame->image ? rules_at(frame->image, frame->address) : NULL;
        if ((stack.is_whole = stack.has_stopped = address - stop_from < stop_to - stop_from))
            break;
        if ((stack.is_whole = rules && rules->registers[RIP].kind == UNDEFINED))
            break;
        if (rules && rules->cfa.kind == IN_REGISTER && rules->cfa.source == RBP && !(registers.known >> RBP & 1))
            find_frame_pointer(space, &frame->registers, fixed_frame_size(rules, rules->function + mapping->bias));
        if (!step_out(snapshot, rules ?: &BY_FRAME_POINTER, &frame->registers, &registers))
            break;
        if ((stack.is_whole = rules && !registers.values[RIP]) ||
            (!rules && !follows_call(space, registers.values[RIP])))
            break;
        back = !rules || !rules->is_signal_frame;
    }
    /* What was read after the moment of the sample is believed only if it leads to the end. */
    if (!stack.is_whole && stack.depth < MOST_FRAMES && certain < stack.depth)
        stack.depth = certain;
    return &stack;
}

void unwind_to_path(const struct native_stack *stack, size_t depth, struct path *path) {
    for (const struct native_frame *frame = stack->frames; frame < stack->frames + depth; frame++)
        path_add(path, frame->image ? frame->image->unit : GENERATED_UNIT, frame->image ? frame->address : 0);
}
