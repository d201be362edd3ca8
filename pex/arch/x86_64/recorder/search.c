/* Searching an x86-64 stack for the callers that the CFI does not lead to.
 *
 * A frame's unused words still hold the return addresses of earlier calls. So a word is believed only if the call
 * before it led to this very function, or else if the frames above it hold together. */
#include "arch/unwinding.h"

#include "arch/x86_64/recorder/call_instructions.h"
#include "recorder/core/memory.h"

enum { LARGEST_FRAME = 1 << 16, LARGEST_PLAIN_FRAME = 1 << 11, LONGEST_FUNCTION = 1 << 13, FRAMES_TRIED = 12 };

const struct rules BY_FRAME_POINTER = {
    .cfa = {IN_REGISTER, DWARF_FP, 16},
    .registers = {[DWARF_FP] = {SAVED_AT_CFA, 0, -16}, [DWARF_PC] = {SAVED_AT_CFA, 0, -8}}};

void rules_of_go_frame(struct rules *rules, int64_t frame_size) {
    rules->cfa = (struct rule){IN_REGISTER, DWARF_SP, frame_size + 8};
    rules->registers[DWARF_PC] = (struct rule){SAVED_AT_CFA, 0, -8};
    rules->registers[DWARF_FP] = (struct rule){frame_size >= 8 ? SAVED_AT_CFA : UNCHANGED, 0, -16};
}

bool follows_call(struct space *space, uint64_t address) {
    return call_before(space, address).is_there;
}

/* The caller's registers, if the return address lies in this slot. */
static bool returning_by(struct snapshot *snapshot, uint64_t slot, bool saves_frame_pointer, struct registers *caller) {
    *caller = (struct registers){.values = {[DWARF_SP] = slot + 8}, .known = 1 << DWARF_SP | 1 << DWARF_PC};
    if (saves_frame_pointer && snapshot_word(snapshot, slot - 8, &caller->values[DWARF_FP]))
        caller->known |= 1 << DWARF_FP;
    return snapshot_word(snapshot, slot, &caller->values[DWARF_PC]);
}

static bool holds_together(struct space *space, struct snapshot *snapshot, struct registers registers) {
    for (int depth = 0; depth < FRAMES_TRIED; depth++) {
        const struct rules *rules = rules_in(space, registers.values[DWARF_PC] - 1);
        struct registers own = registers;
        if (!rules)
            return depth && call_before(space, registers.values[DWARF_PC]).is_there;
        if (rules->registers[DWARF_PC].kind == UNDEFINED || rules->is_signal_frame || rules->switches_stacks ||
            lacks_frame_pointer(rules, &own))
            return true;
        if (!step_out(snapshot, rules, &own, &registers))
            return false;
    }
    return true;
}

/* What the prologue takes from the stack after it has set the frame pointer: its pushes and its `sub rsp, N`. */
static uint64_t fixed_frame_size(const struct rules *rules, uint64_t function) {
    uint8_t code[64];
    int64_t pushed = 0;
    for (int number = 0; number < DWARF_PC; number++)
        if (rules->registers[number].kind == SAVED_AT_CFA && -16 - rules->registers[number].offset > pushed)
            pushed = -16 - rules->registers[number].offset;
    for (size_t at = 0; !at ? memory_read(function, code, sizeof code) : at + 7 <= sizeof code; at++)
        if (code[at] == 0x48 && (code[at + 1] | 2) == 0x83 && code[at + 2] == 0xEC)
            return pushed + number_at(code + at + 3, code[at + 1] == 0x83 ? 1 : 4);
    return pushed;
}

/* Of a sleeping thread the kernel tells only the stack pointer and the address. A call that led to another function
 * is the last choice: that one may have reached this by a jump through a register. An earlier signal leaves a
 * whole frame behind, so one of those gives way to a call that led here. */
void search_frame_pointer(struct space *space, struct snapshot *snapshot, const struct rules *rules, uint64_t function,
                          struct registers *own) {
    uint64_t first = round_up(own->values[DWARF_SP] + fixed_frame_size(rules, function), 16), found = 0;
    struct registers caller;
    bool has_signal = false;
    for (uint64_t at = first; at < first + LARGEST_FRAME && returning_by(snapshot, at + 8, true, &caller); at += 16) {
        struct call call = call_before(space, caller.values[DWARF_PC]);
        const struct rules *above = call.is_there ? NULL : rules_in(space, caller.values[DWARF_PC] - 1);
        if ((!call.is_there && !(above && above->is_signal_frame)) || (has_signal && !call.target))
            continue;
        bool fits = !call.target || call.target == function || jumps_to(space, call.target, function);
        if ((fits || !found) && ((fits && call.target && !rules_in(space, caller.values[DWARF_PC] - 1)) ||
                                 holds_together(space, snapshot, caller))) {
            found = at;
            if (fits && !(has_signal = !call.is_there))
                break;
        }
    }
    own->values[DWARF_FP] = found;
    own->known |= found ? 1 << DWARF_FP : 0;
}

static bool is_caller(struct space *space, struct snapshot *snapshot, uint64_t address, const struct registers *caller,
                      bool allows_jump) {
    struct call call = call_before(space, caller->values[DWARF_PC]);
    if (!call.is_there)
        return false;
    if (call.target && rules_in(space, call.target))
        return allows_jump && holds_together(space, snapshot, *caller);
    if (call.target && address - call.target < LONGEST_FUNCTION && !rules_in(space, caller->values[DWARF_PC] - 1))
        return true;
    return holds_together(space, snapshot, *caller);
}

bool search_caller(struct space *space, struct snapshot *snapshot, const struct registers *own,
                   struct registers *caller) {
    uint64_t address = own->values[DWARF_PC], first = own->values[DWARF_SP], frame = own->values[DWARF_FP];
    bool has_frame = own->known >> DWARF_FP & 1 && frame - first < LARGEST_FRAME;
    if (has_frame && returning_by(snapshot, frame + 8, true, caller) &&
        is_caller(space, snapshot, address, caller, false))
        return true;
    for (int allows_jump = 0; allows_jump < 2; allows_jump++)
        for (uint64_t at = first; at < first + LARGEST_PLAIN_FRAME && returning_by(snapshot, at, false, caller);
             at += 8)
            if (is_caller(space, snapshot, address, caller, allows_jump))
                return true;
    return false;
}

/* Before Go 1.21 some of these functions had no frame, and then the frame pointer is their caller's. */
bool search_goroutine(struct space *space, struct snapshot *snapshot, uint64_t function, const struct registers *own,
                      struct registers *caller) {
    uint64_t frame = own->values[DWARF_FP];
    if (!(own->known >> DWARF_FP & 1))
        return false;
    if (returning_by(snapshot, frame + 8, true, caller) &&
        call_before(space, caller->values[DWARF_PC]).target == function)
        return true;
    for (uint64_t at = frame - 8; at > frame - LARGEST_PLAIN_FRAME && returning_by(snapshot, at, false, caller);
         at -= 8) {
        if (call_before(space, caller->values[DWARF_PC]).target != function)
            continue;
        const struct rules *rules = rules_in(space, caller->values[DWARF_PC] - 1);
        if (rules && caller->values[DWARF_SP] + rules->cfa.offset == frame + 16)
            return true;
    }
    return false;
}
