/* Applying unwinding rules to a snapshot, with the DWARF expressions that compilers, the C library and the agent use.
 */
#include "runtimes/native/recorder/snapshot.h"

#include "recorder/core/memory.h"

/* clang-format off */
enum operation {
    DEREF = 0x06, CONST_1_UNSIGNED = 0x08, CONST_8_SIGNED = 0x0F, DUP = 0x12, DROP = 0x13, AND = 0x1A, MINUS = 0x1C,
    MUL = 0x1E, PLUS = 0x22, PLUS_CONST = 0x23, SHL = 0x24, GE = 0x2A, LITERAL_0 = 0x30, LITERAL_31 = 0x4F,
    REGISTER_0 = 0x70, DEREF_SIZE = 0x94,
};
/* clang-format on */

bool snapshot_word(struct snapshot *snapshot, uint64_t address, uint64_t *word) {
    uint64_t offset = address - snapshot->registers.values[DWARF_SP];
    if (offset < snapshot->stack_size && snapshot->stack_size - offset >= sizeof *word) {
        memcpy(word, snapshot->stack + offset, sizeof *word);
        return true;
    }
    snapshot->read_beyond = !snapshot->is_asleep;
    return memory_read(address, word, sizeof *word);
}

static bool has(const struct registers *registers, unsigned number) {
    return number < REGISTER_COUNT && registers->known >> number & 1;
}

static bool combine(enum operation operation, uint64_t *left, uint64_t right) {
    switch (operation) {
    case DROP:
        return true;
    case AND:
        return *left &= right, true;
    case MINUS:
        return *left -= right, true;
    case MUL:
        return *left *= right, true;
    case PLUS:
        return *left += right, true;
    case SHL:
        return *left <<= right % 64, true;
    case GE:
        return *left = (int64_t)*left >= (int64_t)right, true;
    default:
        return false;
    }
}

static bool evaluate(struct snapshot *snapshot, struct cursor cursor, const struct registers *registers, uint64_t cfa,
                     uint64_t *value) {
    uint64_t stack[16] = {0, cfa}, *top = stack + 1;
    struct cursor program = take_part(&cursor, take_varying(&cursor, false));
    bool is_good = true;
    while (is_good && has_more(&program) && top > stack && top < stack + COUNT_OF(stack) - 1) {
        enum operation operation = take(&program, 1);
        if (operation == DEREF_SIZE) {
            uint64_t size = take(&program, 1);
            is_good = size <= sizeof *top && snapshot_word(snapshot, *top, top);
            *top = is_good ? number_at(top, size) : 0;
        } else if (operation == DUP) {
            top[1] = *top;
            top++;
        } else if (operation >= REGISTER_0) {
            if ((is_good = has(registers, operation - REGISTER_0)))
                *++top = registers->values[operation - REGISTER_0] + take_varying(&program, true);
        } else if (operation >= LITERAL_0 && operation <= LITERAL_31) {
            *++top = operation - LITERAL_0;
        } else if (operation >= CONST_1_UNSIGNED && operation <= CONST_8_SIGNED) {
            size_t size = 1 << (operation - CONST_1_UNSIGNED) / 2;
            *++top = operation & 1 ? (uint64_t)take_signed(&program, size) : take(&program, size);
        } else if (operation == DEREF) {
            is_good = snapshot_word(snapshot, *top, top);
        } else if (operation == PLUS_CONST) {
            *top += take_varying(&program, false);
        } else {
            top--;
            is_good = combine(operation, top, top[1]);
        }
    }
    *value = *top;
    return is_good && !program.failed && program.at == program.end;
}

bool snapshot_apply(struct snapshot *snapshot, const struct rules *rules, const struct rule *rule,
                    const struct registers *registers, uint64_t cfa, uint64_t *value) {
    if (rule->kind == IN_REGISTER && has(registers, rule->source))
        *value = registers->values[rule->source] + rule->offset;
    else if (rule->kind == SAVED_AT_CFA || rule->kind == IS_CFA)
        *value = cfa + rule->offset;
    else if (rule->kind < SAVED_AT_EXPRESSION ||
             !evaluate(snapshot, cursor_at(rules->expressions, rule->offset), registers, cfa, value))
        return false;
    if (rule->kind != SAVED_AT_CFA && rule->kind != SAVED_AT_EXPRESSION)
        return true;
    /* An epilogue's rules still name the slots that it has popped, which are not part of the copy. */
    bool is_popped = *value < registers->values[DWARF_SP] && !rules->is_signal_frame;
    bool is_in_agents_table = rule == &rules->registers[DWARF_PC] && rule->kind == SAVED_AT_EXPRESSION;
    return (!is_popped || is_in_agents_table) && snapshot_word(snapshot, *value, value);
}
