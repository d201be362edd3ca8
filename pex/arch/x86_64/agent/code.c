/* x86-64's part of arch/code.h. */
#include <string.h>
#include <sys/mman.h>

#include "arch/syscalls.h"
#include "arch/x86_64/agent/encoding.h"

enum { RET = 0xC3, LEA = 0x8D };

const void *code_find_return(const void *code, size_t size) {
    return memchr(code, RET, size);
}

struct patch code_patch_for(const struct patch_point *point, uintptr_t address, uintptr_t target) {
    struct patch patch = {.address = address, .size = point->opcode_size + sizeof(displacement)};
    __builtin_memcpy(patch.bytes, point->opcode, sizeof point->opcode);
    *(displacement *)(patch.bytes + point->opcode_size) = target - (address + patch.size);
    return patch;
}

bool code_loads_address(const struct patch_point *point) {
    return point->opcode_size == 3 && point->opcode[1] == LEA;
}

void code_relocate(char *fixup, intptr_t distance) {
    *(displacement *)fixup += distance;
}

/* push HOOK(%rip); call *GATE(%rip); jmp *-8(%rsp)
 * The last jump is the thunk's, and not the gate's, so that the processor predicts it for each function apart. */
void code_write_thunk(char *thunk, const void *hook, const void *gate) {
    void *end = put_relative(put_relative(thunk, "\xFF\x35", 2, (uintptr_t)hook), "\xFF\x15", 2, (uintptr_t)gate);
    __builtin_memcpy(end, "\xFF\x64\x24\xF8", 4);
}

/* One store, of a word that begins `before` bytes earlier. */
static void store_in_word(uint8_t *at, size_t before, const void *bytes, size_t size) {
    typedef volatile uint64_t __attribute__((aligned(1), may_alias)) word;
    uint64_t merged = *(word *)(at - before);
    __builtin_memcpy((uint8_t *)&merged + before, bytes, size);
    *(word *)(at - before) = merged;
}

static void store_within_block(uint8_t *at, const void *bytes, size_t size) {
    store_in_word(at, sizeof(uint64_t) - clamp(left_in_block(at), 0, sizeof(uint64_t)), bytes, size);
}

/* Taking the right to write from a page that was just written interrupts every processor that runs the job, and each
 * then fetches the code anew. */
static void store_everywhere(uint8_t *at, const uint8_t *bytes, size_t size) {
    uintptr_t page = (uintptr_t)at & -PAGE, span = (uintptr_t)at + size - page;
    for (size_t done = 0, part; done < size; done += part)
        store_within_block(at + done, bytes + done, part = clamp(left_in_block(at + done), 0, size - done));
    KERNEL(mprotect, page, span, PROT_READ | PROT_EXEC);
    KERNEL(mprotect, page, span, PROT_READ | PROT_EXEC | PROT_WRITE);
}

/* An instruction that changes in two blocks first becomes a jump to itself, which holds other threads while the rest is
 * written. */
void code_replace_running(uint8_t *code, const uint8_t *bytes, size_t size) {
    size_t left = left_in_block(code);
    if (size <= left) {
        store_within_block(code, bytes, size);
    } else if (begins_with(code, bytes, left)) {
        store_within_block(code + left, bytes + left, size - left);
    } else if (left >= SHORT_JUMP_SIZE) {
        store_everywhere(code, (uint8_t[]){SHORT_JUMP, -SHORT_JUMP_SIZE}, SHORT_JUMP_SIZE);
        store_everywhere(code + SHORT_JUMP_SIZE, bytes + SHORT_JUMP_SIZE, size - SHORT_JUMP_SIZE);
        store_within_block(code, bytes, SHORT_JUMP_SIZE);
    }
}

/* The word reaches towards the middle of the page, as the next page may not be writable. */
void code_replace_stopped(uint8_t *code, const uint8_t *bytes, size_t size) {
    store_in_word(code, (uintptr_t)code % PAGE < PAGE / 2 ? 0 : sizeof(uint64_t) - size, bytes, size);
}
