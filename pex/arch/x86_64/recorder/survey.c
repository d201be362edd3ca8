/* The work that planning does for every instruction of an object. decoding.py and branches.py call it. */
#include <stdbool.h>
#include <string.h>

#include "arch/code.h"
#include "arch/x86_64/common/decode.h"

/* Returns how many instructions it wrote, which is at most `capacity`. */
EXPORTED size_t pex_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *out,
                           size_t capacity) {
    size_t count = 0;
    for (size_t at = 0; at < size && count < capacity; at += out[count++].size)
        decode(code + at, size - at, address + at, &out[count]);
    return count;
}

/* The index of the last value that is at most `wanted`, or else 0. */
static size_t search(const uint64_t *values, size_t count, uint64_t wanted) {
    size_t low = 0;
    for (; count > 1; count -= count / 2)
        low += values[low + count / 2] <= wanted ? count / 2 : 0;
    return low;
}

static void add_link(struct survey *survey, struct link link) {
    if (survey->link_count++ < survey->link_capacity)
        survey->links[survey->link_count - 1] = link;
}

static void note_branch(struct survey *survey, uint32_t function, const struct instruction *branch) {
    uint64_t start = survey->addresses[function], target = branch->target, bit = target - survey->sections->address;
    if (bit < survey->span)
        survey->targets[bit / 8] |= 1 << bit % 8;
    if (target > start && target - start < survey->sizes[function])
        return;
    bool is_call = branch->flow == FLOW_CALL;
    size_t other = search(survey->addresses, survey->function_count, target);
    if (target == survey->addresses[other] && other == function && !is_call)
        survey->traits[other] |= IS_TARGET | LOOPS_TO_START;
    else if (target == survey->addresses[other])
        survey->traits[other] |= IS_TARGET | (is_call ? IS_CALLED : branch->flow == FLOW_BRANCH ? IS_BRANCHED_TO : 0);
    else if (target - survey->addresses[other] < survey->sizes[other])
        survey->traits[function] |= REJOINS;
    if (!is_call || survey->wants_calls)
        add_link(survey, (struct link){target, function, branch->address - start, is_call ? LINK_CALL : LINK_JUMP,
                                       branch->size});
}

/* Compilers keep a much-called import in a register. Such a load counts if the register's next use is a call. */
struct loads {
    unsigned registers; /* A bit for each that holds an import. */
    struct link links[R15 + 1];
};

static void note_imports(struct survey *survey, uint32_t function, const struct instruction *each,
                         struct loads *loads) {
    if (loads->registers && each->width == 8) {
        unsigned used = (each->first <= R15 ? BIT(each->first) : 0) | (each->second <= R15 ? BIT(each->second) : 0);
        if (used & loads->registers && each->flow == FLOW_INDIRECT_CALL)
            add_link(survey, loads->links[each->first]);
        loads->registers &= ~used;
    }
    if (each->base != PROGRAM_COUNTER || !survey->import_count)
        return;
    bool is_kept = each->first == RBX || each->first == RBP || each->first >= R12; /* Across a call. */
    uint64_t slot = each->displacement;
    if (!(each->slot || (each->operation == OP_LOAD && each->width == 8 && is_kept)) ||
        survey->imports[search(survey->imports, survey->import_count, slot)] != slot)
        return;
    struct link link = {slot, function, each->address - survey->addresses[function], LINK_IMPORT, each->size};
    if (each->slot) {
        add_link(survey, link);
    } else {
        loads->links[each->first] = link;
        loads->registers |= BIT(each->first);
    }
}

/* push %rbp, and soon after it mov %rsp, %rbp. */
static bool has_frame_pointer(const uint8_t *code, size_t size) {
    size_t at = size > 4 && !memcmp(code, "\xF3\x0F\x1E\xFA", 4) ? 4 : 0;
    return code[at] == 0x55 && memmem(code + at + 1, clamp(size - at - 1, 0, 15), "\x48\x89\xE5", 3);
}

/* Where a function has its return address, for finding the code that compilers make of __builtin_return_address. */
struct frame {
    uint8_t base; /* NO_REGISTER once that is unknown. */
    int64_t depth;
    bool is_built, has_branched;
};

/* Past the prologue the stack may be deeper, so a frame with no pointer is followed only until it grows again. */
static bool loads_return_address(struct frame *frame, const struct instruction *each, size_t offset) {
    enum { LONGEST_PROLOGUE = 64 };
    bool is_load = each->operation == OP_LOAD && each->width == 8 && each->index == NO_REGISTER;
    if (frame->base == RSP) {
        bool sets_stack = each->first == RSP && each->width == 8, is_push = each->operation == OP_PUSH;
        bool subtracts = sets_stack && each->operation == OP_SUBTRACT;
        frame->has_branched |= each->flow != FLOW_NEXT;
        frame->is_built |= frame->has_branched || each->operation == OP_POP || offset + each->size > LONGEST_PROLOGUE;
        if (frame->is_built ? frame->depth <= 0 || (frame->has_branched && (is_push || subtracts))
                            : sets_stack && !(subtracts && each->immediate))
            frame->base = NO_REGISTER;
        else if (!frame->is_built)
            frame->depth += is_push ? each->width : subtracts ? each->immediate : 0;
    }
    return is_load && frame->base != NO_REGISTER && each->base == frame->base && each->displacement == frame->depth;
}

static void survey_function(struct survey *survey, uint32_t function, const uint8_t *code) {
    size_t size = survey->sizes[function];
    unsigned traits = has_frame_pointer(code, size) ? HAS_FRAME_POINTER : 0;
    struct frame frame = {.base = traits ? RBP : RSP, .depth = traits ? 8 : 0};
    struct loads loads;
    struct instruction each;
    bool runs_anywhere = true;
    loads.registers = 0;
    for (size_t at = 0; at < size; at += each.size) {
        decode(code + at, size - at, survey->addresses[function] + at, &each);
        if (at < JUMP_SIZE) {
            /* An instruction with a 32-bit displacement is as long as a jump, and so the prologue's last. */
            bool is_far_branch = each.flow == FLOW_BRANCH && each.size == 6 && code[at] == 0x0F;
            size_t inside = is_far_branch ? 2 : each.base == PROGRAM_COUNTER ? each.displacement_at : 0;
            runs_anywhere &= each.flow == FLOW_NEXT || is_far_branch;
            if (runs_anywhere && at + each.size >= JUMP_SIZE)
                survey->prologues[function] = (struct plain_prologue){at + each.size, inside ? at + inside : 0};
        }
        if (each.target)
            note_branch(survey, function, &each);
        note_imports(survey, function, &each, &loads);
        traits |= each.operation == OP_SYSCALL ? HAS_SYSCALL : 0;
        traits |= loads_return_address(&frame, &each, at) ? READS_RETURN_ADDRESS : 0;
    }
    survey->traits[function] |= traits;
}

/* A function that lies in no section is passed over. */
EXPORTED void pex_survey(struct survey *survey) {
    if (!survey->section_count)
        return;
    const struct code_section *section = survey->sections, *last = section + survey->section_count - 1;
    for (uint32_t function = 0; function < survey->function_count; function++) {
        while (section < last && section[1].address <= survey->addresses[function])
            section++;
        uint64_t offset = survey->addresses[function] - section->address;
        if (offset < section->size && survey->sizes[function] - 1 < section->size - offset)
            survey_function(survey, function, section->code + offset);
    }
    for (uint32_t function = 0; function < survey->function_count; function++)
        for (uint64_t at = 1, bit; at < JUMP_SIZE; at++)
            if ((bit = survey->addresses[function] + at - survey->sections->address) < survey->span &&
                survey->targets[bit / 8] >> bit % 8 & 1)
                survey->traits[function] |= HAS_EARLY_TARGET;
}
