/* The forms of x86-64's call instruction, and of the stubs that calls of other files go through. */
#include "arch/x86_64/recorder/call_instructions.h"

#include "recorder/core/memory.h"
#include "runtimes/native/recorder/step.h"

enum { DIRECT = 0xE8, JUMP = 0xE9, DIRECT_SIZE = 5, THROUGH_SLOT_SIZE = 6, BOUND_PREFIX = 0xF2 };

/* A direct call and one through a slot both end with a distance from the next instruction. */
static uint64_t relative_to(uint64_t next, const uint8_t *end) {
    int32_t distance;
    memcpy(&distance, end - sizeof distance, sizeof distance);
    return next + distance;
}

static uint64_t in_slot(uint64_t slot) {
    uint64_t target;
    return memory_read(slot, &target, sizeof target) ? target : 0;
}

static uint64_t past_stub(uint64_t target) {
    uint8_t code[12];
    if (!memory_read(target, code, sizeof code))
        return target;
    size_t at = memcmp(code, "\xF3\x0F\x1E\xFA", 4) ? 0 : 4;
    at += code[at] == BOUND_PREFIX;
    size_t end = at + THROUGH_SLOT_SIZE;
    return memcmp(code + at, "\xFF\x25", 2) ? target : in_slot(relative_to(target + end, code + end));
}

struct call call_before(struct space *space, uint64_t return_address) {
    uint8_t code[8], *end = code + sizeof code;
    if (!space_known(space, return_address - 1) || !memory_read(return_address - sizeof code, code, sizeof code))
        return (struct call){0};
    if (end[-DIRECT_SIZE] == DIRECT && space_known(space, relative_to(return_address, end)))
        return (struct call){true, past_stub(relative_to(return_address, end))};
    if (!memcmp(end - THROUGH_SLOT_SIZE, "\xFF\x15", 2))
        return (struct call){true, in_slot(relative_to(return_address, end))};
    for (const uint8_t *call = end - 2; call > code; call--)
        if (call != end - DIRECT_SIZE && call[0] == 0xFF && (call[1] >> 3 & 7) == 2)
            return (struct call){.is_there = true};
    return (struct call){0};
}

bool jumps_to(struct space *space, uint64_t from, uint64_t to) {
    const struct rules *rules = rules_in(space, from);
    uint8_t code[PAGE];
    size_t size = rules ? clamp(rules->function_size, 0, sizeof code) : 0;
    if (!memory_read(from, code, size))
        return false;
    for (size_t end = DIRECT_SIZE; end <= size; end++) {
        uint64_t target = relative_to(from + end, code + end);
        if (code[end - DIRECT_SIZE] == JUMP && target - from >= size && space_known(space, target) &&
            past_stub(target) == to)
            return true;
    }
    return false;
}
