/* x86-64's part of arch/entry_jump.h. */
#include "arch/entry_jump.h"

#include "agent/loader/unwind_tables.h"
#include "arch/x86_64/agent/encoding.h"
#include "arch/x86_64/common/decode.h"

static uint8_t *put_address(uint8_t *code, const void *opcode, size_t opcode_size, uintptr_t address) {
    __builtin_memcpy(code, opcode, opcode_size);
    __builtin_memcpy(code + opcode_size, &address, sizeof address);
    return code + opcode_size + sizeof address;
}

/* Writes code that does what the instruction did. Returns its end, or NULL. */
static uint8_t *move(uint8_t *code, const struct instruction *moved) {
    const uint8_t *bytes = (void *)moved->address;
    if (moved->operation == OP_UNKNOWN || moved->operation == OP_IMMOVABLE || moved->operation == OP_SYSCALL ||
        moved->flow >= FLOW_INTERRUPT || moved->flow == FLOW_INDIRECT_CALL)
        return NULL;
    if (moved->flow == FLOW_BRANCH)
        return put_relative(code, (uint8_t[]){0x0F, 0x80 | (bytes[moved->opcode_at] & 0x0F)}, 2, moved->target);
    if (moved->flow == FLOW_JUMP)
        return put_relative(code, "\xE9", 1, moved->target);
    /* The callee has to return into the function itself, or no exception could pass: push 5(%rip); jmp TARGET */
    if (moved->flow == FLOW_CALL)
        return put_address(put_relative(code, "\xFF\x35\x05\0\0\0\xE9", 7, moved->target), "", 0, moved->end);
    __builtin_memcpy(code, bytes, moved->size);
    if (moved->has_memory && moved->base == PROGRAM_COUNTER) {
        int64_t distance = moved->displacement - (uintptr_t)(code + moved->size);
        if ((*(displacement *)(code + moved->displacement_at) = distance) != distance)
            return NULL;
    }
    return code + moved->size;
}

static bool is_branched_into(const uint8_t *entry, size_t size) {
    struct instruction each;
    for (const uint8_t *at = entry; at < entry + size; at += each.size) {
        decode(at, entry + size - at, (uintptr_t)at, &each);
        if (each.target > (uintptr_t)entry && each.target < (uintptr_t)entry + JUMP_SIZE)
            return true;
    }
    return false;
}

bool entry_jump_plan(struct entry_jump *plan, const uint8_t *entry, size_t size, const void *target) {
    uint8_t *end = plan->bypass;
    const uint8_t *at = entry;
    bool goes_on = true;
    for (struct instruction each; at < entry + JUMP_SIZE; at += each.size) {
        decode(at, LONGEST_INSTRUCTION, (uintptr_t)at, &each);
        if (goes_on ? !(end = move(end, &each))
                    : each.operation != OP_FILLER || (at >= entry + size && unwind_tables_cover(at)))
            return false;
        goes_on &= each.flow == FLOW_NEXT || each.flow == FLOW_BRANCH;
    }
    if (goes_on)
        put_relative(end, "\xE9", 1, (uintptr_t)at);
    put_address(plan->way_out, "\xFF\x25\0\0\0\0", 6, (uintptr_t)target); /* jmp *0(%rip) */
    plan->jump = (struct patch){(uintptr_t)entry, JUMP_SIZE, {JUMP}};
    *(displacement *)(plan->jump.bytes + 1) = plan->way_out - (entry + JUMP_SIZE);
    __builtin_memcpy(plan->original, entry, JUMP_SIZE);
    return !is_branched_into(entry, size);
}
