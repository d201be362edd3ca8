/* Replacing by a jump one of the instructions that a function of the C library begins with. */
#include "agent/loader/unwind_tables.h"
#include "arch/detour.h"
#include "arch/x86_64/agent/encoding.h"
#include "arch/x86_64/common/decode.h"

enum { REX = 0x40, REX_WIDE = 0x48, PUSH = 0x50, POP = 0x58 };

/* The last five bytes of an eight-byte `nop` are an address that it never uses. Whatever they hold, it stays a `nop`.
 */
static bool is_end_of_long_nop(const uint8_t *at) {
    return (uintptr_t)(at + JUMP_SIZE) % 8 == 0 && begins_with(at - 3, "\x0F\x1F\x84\0\0\0\0\0", 8);
}

/* Filler that does not stay a `nop` will do only between two functions, as that inside one may be run. */
static bool is_between_functions(const uint8_t *at) {
    bool is_filler = begins_with(at, "\x0F\x1F\x44\0\0", 5) || begins_with(at, "\x0F\x1F\x80\0\0", 5) ||
                     begins_with(at, "\x66\x2E\x0F\x1F\x84", 5) || begins_with(at, "\x66\x66\x2E\x0F\x1F", 5) ||
                     begins_with(at, "\xCC\xCC\xCC\xCC\xCC", 5);
    return is_filler && !unwind_tables_cover(at) && !unwind_tables_cover(at + JUMP_SIZE - 1);
}

/* Room for a far jump, in reach of a short one that ends at `from`. */
static uint8_t *find_padding(uint8_t *from) {
    bool has_tables = unwind_tables_cover(from - 1);
    for (int distance = 0; distance < 2 * INT8_MAX; distance++) {
        uint8_t *at = from + (distance <= INT8_MAX ? distance : INT8_MAX - distance);
        if (is_end_of_long_nop(at) || (has_tables && is_between_functions(at)))
            return at;
    }
    return NULL;
}

/* Writes into `bytes` a jump that is to lie at `at`. */
static void put_jump(uint8_t *bytes, const uint8_t *at, const void *target) {
    *bytes = JUMP;
    *(displacement *)(bytes + 1) = (const uint8_t *)target - (at + JUMP_SIZE);
}

/* Code that takes back what the instructions before the patch point have done. It is written from its end. */
struct undoing {
    uint8_t code[sizeof(((struct prologue *)0)->way_out) - JUMP_SIZE];
    size_t size;
    unsigned free_registers; /* A bit for each that may be changed: it holds no argument, or has been pushed. */
    bool has_frame_pointer;
};

static bool undo_by(struct undoing *undoing, const uint8_t *bytes, size_t size) {
    if (undoing->size + size > sizeof undoing->code)
        return false;
    undoing->size += size;
    __builtin_memcpy(undoing->code + sizeof undoing->code - undoing->size, bytes, size);
    return true;
}

/* Passes over an instruction that only sets up the function's frame. False for any other. */
static bool pass_over(struct undoing *undoing, const uint8_t *code) {
    enum { MOVE = 0x89 };
    if (begins_with(code, "\x48\x83\xEC", 3)) /* sub $N, %rsp */
        return undo_by(undoing, (uint8_t[]){0x48, 0x83, 0xC4, code[3]}, 4);
    uint8_t rex = (*code & 0xF0) == REX ? *code++ : 0, high = rex & 1 ? 8 : 0;
    if ((*code & ~7) == PUSH) {
        undoing->free_registers |= BIT(high | (*code & 7));
        return undo_by(undoing, (uint8_t[]){rex, POP | (*code & 7)} + !rex, 1 + !!rex);
    }
    unsigned mode = code[1] >> 6, target = high | (code[1] & 7);
    if (*code != MOVE)
        return false;
    if (mode == 3) {
        if (target == RBP)
            undoing->has_frame_pointer = rex == REX_WIDE && code[1] == 0xE5; /* mov %rsp, %rbp */
        return undoing->free_registers & BIT(target);
    }
    return mode == 1 && target == RBP && undoing->has_frame_pointer && (int8_t)code[2] < 0; /* A local variable. */
}

static size_t jump_size(const struct prologue *prologue) {
    return prologue->padding ? SHORT_JUMP_SIZE : JUMP_SIZE;
}

static bool can_take_jump(struct prologue *prologue, const struct instruction *replaced) {
    if (replaced->size < SHORT_JUMP_SIZE || left_in_block(prologue->point) < SHORT_JUMP_SIZE)
        return false;
    return replaced->size >= JUMP_SIZE || (prologue->padding = find_padding(prologue->point + SHORT_JUMP_SIZE));
}

static bool write_bypass(struct prologue *prologue, const struct instruction *replaced) {
    uint8_t *copy = prologue->bypass;
    size_t size = prologue->point + replaced->size - prologue->entry;
    if (size + JUMP_SIZE > sizeof prologue->bypass)
        return false;
    __builtin_memcpy(copy, prologue->entry, size);
    put_jump(copy + size, copy + size, prologue->entry + size);
    size_t offset = replaced->target ? replaced->opcode_at + 1 : replaced->displacement_at;
    if (!replaced->target && replaced->base != PROGRAM_COUNTER)
        return true;
    displacement *field = (displacement *)(copy + size - replaced->size + offset);
    int64_t distance = *field + (prologue->entry - copy);
    *field = distance;
    return *field == distance;
}

bool prologue_plan(struct prologue *prologue, uint8_t *entry, const void *target) {
    bool has_endbr64 = begins_with(entry, "\xF3\x0F\x1E\xFA", 4);
    *prologue = (struct prologue){.entry = entry, .point = entry + 4 * has_endbr64};
    struct undoing undoing = {.free_registers = BIT(R10) | BIT(R11)};
    struct instruction replaced;
    for (;; prologue->point += replaced.size) {
        decode(prologue->point, LONGEST_INSTRUCTION, (uintptr_t)prologue->point, &replaced);
        if (replaced.flow != FLOW_NEXT && *prologue->point != JUMP)
            return false;
        if (can_take_jump(prologue, &replaced))
            break;
        if (!pass_over(&undoing, prologue->point))
            return false;
    }
    if (!write_bypass(prologue, &replaced))
        return false;
    uint8_t *end = prologue->way_out + undoing.size;
    __builtin_memcpy(prologue->way_out, undoing.code + sizeof undoing.code - undoing.size, undoing.size);
    put_jump(end, end, target);
    __builtin_memcpy(prologue->original, prologue->point, JUMP_SIZE);
    if (prologue->padding) {
        prologue->jump[0] = SHORT_JUMP;
        prologue->jump[1] = prologue->padding - (prologue->point + SHORT_JUMP_SIZE);
        __builtin_memcpy(prologue->filler, prologue->padding, JUMP_SIZE);
        prologue_claim_padding(prologue);
    } else {
        put_jump(prologue->jump, prologue->point, prologue->way_out);
    }
    return true;
}

void prologue_claim_padding(const struct prologue *prologue) {
    if (prologue->padding && *prologue->padding != JUMP)
        put_jump(prologue->padding, prologue->padding, prologue->way_out);
}

void prologue_free_padding(const struct prologue *prologue) {
    if (prologue->padding && begins_with(prologue->point, prologue->original, SHORT_JUMP_SIZE))
        __builtin_memcpy(prologue->padding, prologue->filler, JUMP_SIZE);
}

void prologue_patch(const struct prologue *prologue, bool is_wanted) {
    if (begins_with(prologue->point, is_wanted ? prologue->original : prologue->jump, jump_size(prologue)))
        code_replace_running(prologue->point, is_wanted ? prologue->jump : prologue->original, jump_size(prologue));
}
