/* Running the call frame instructions of DWARF (version 5, section 6.4.2) up to an address. */
#include "runtimes/native/common/cfi.h"

/* clang-format off */
enum instruction {
    NOP, ADVANCE_1 = 2, ADVANCE_2, ADVANCE_4, OFFSET_EXTENDED, RESTORE_EXTENDED, SET_UNDEFINED, SAME_VALUE, REGISTER,
    REMEMBER_STATE, RESTORE_STATE, DEF_CFA, DEF_CFA_REGISTER, DEF_CFA_OFFSET, DEF_CFA_EXPRESSION, EXPRESSION,
    OFFSET_SIGNED, DEF_CFA_SIGNED, DEF_CFA_OFFSET_SIGNED, VAL_OFFSET, VAL_OFFSET_SIGNED, VAL_EXPRESSION,
    ARGUMENTS_SIZE = 0x2E, ADVANCE = 0x40, OFFSET = 0x80, RESTORE = 0xC0, /* The last three hold an operand. */
};
/* clang-format on */

enum { MOST_REMEMBERED = 8 };

struct machine {
    const struct entry *entry;
    uint64_t address;
    struct rules now, initial, remembered[MOST_REMEMBERED];
    size_t depth;
    struct rule unwanted; /* Stands for the vector registers. */
};

static struct rule *rule_of(struct machine *machine, uint64_t number) {
    return number < REGISTER_COUNT ? &machine->now.registers[number] : &machine->unwanted;
}

static int32_t take_expression(struct cursor *program) {
    int32_t start = program->at;
    take_part(program, take_varying(program, false));
    return start;
}

static void set_register_rule(struct machine *machine, struct cursor *program, enum instruction code, uint64_t number) {
    struct rule *rule = rule_of(machine, number);
    bool is_signed = code == OFFSET_SIGNED || code == VAL_OFFSET_SIGNED;
    if (code == RESTORE || code == RESTORE_EXTENDED)
        *rule = machine->initial.registers[number % REGISTER_COUNT];
    else if (code == SET_UNDEFINED || code == SAME_VALUE)
        *rule = (struct rule){.kind = code == SAME_VALUE ? UNCHANGED : UNDEFINED};
    else if (code == REGISTER)
        *rule = (struct rule){IN_REGISTER, take_varying(program, false), 0};
    else if (code == EXPRESSION || code == VAL_EXPRESSION)
        *rule = (struct rule){code == EXPRESSION ? SAVED_AT_EXPRESSION : IS_EXPRESSION, 0, take_expression(program)};
    else
        *rule = (struct rule){code == VAL_OFFSET || code == VAL_OFFSET_SIGNED ? IS_CFA : SAVED_AT_CFA, 0,
                              take_varying(program, is_signed) * machine->entry->data_factor};
}

static void set_cfa_rule(struct machine *machine, struct cursor *program, enum instruction code) {
    struct rule *cfa = &machine->now.cfa;
    if (code == DEF_CFA || code == DEF_CFA_SIGNED || code == DEF_CFA_REGISTER) {
        cfa->kind = IN_REGISTER;
        cfa->source = take_varying(program, false);
    }
    if (code == DEF_CFA || code == DEF_CFA_OFFSET)
        cfa->offset = take_varying(program, false);
    else if (code == DEF_CFA_SIGNED || code == DEF_CFA_OFFSET_SIGNED)
        cfa->offset = take_varying(program, true) * machine->entry->data_factor;
    else if (code == DEF_CFA_EXPRESSION)
        *cfa = (struct rule){IS_EXPRESSION, 0, take_expression(program)};
}

static bool run(struct machine *machine, struct cursor program, uint64_t target) {
    while (has_more(&program) && machine->address <= target) {
        uint8_t byte = take(&program, 1), operand = byte % ADVANCE;
        enum instruction code = byte < ADVANCE ? byte : byte - operand;
        switch (code) {
        case NOP:
            break;
        case ADVANCE:
        case ADVANCE_1 ... ADVANCE_4:
            machine->address +=
                (code == ADVANCE ? operand : take(&program, 1 << (code - ADVANCE_1))) * machine->entry->code_factor;
            break;
        case OFFSET:
        case RESTORE:
            set_register_rule(machine, &program, code, operand);
            break;
        case OFFSET_EXTENDED ... REGISTER:
        case EXPRESSION ... OFFSET_SIGNED:
        case VAL_OFFSET ... VAL_EXPRESSION:
            set_register_rule(machine, &program, code, take_varying(&program, false));
            break;
        case DEF_CFA ... DEF_CFA_EXPRESSION:
        case DEF_CFA_SIGNED ... DEF_CFA_OFFSET_SIGNED:
            set_cfa_rule(machine, &program, code);
            break;
        case REMEMBER_STATE:
            machine->remembered[machine->depth++ % MOST_REMEMBERED] = machine->now;
            break;
        case RESTORE_STATE:
            machine->now = machine->remembered[--machine->depth % MOST_REMEMBERED];
            break;
        case ARGUMENTS_SIZE:
            take_varying(&program, false);
            break;
        default:
            return false;
        }
    }
    return !program.failed;
}

bool cfi_rules(const struct entry *entry, uint64_t address, struct rules *rules) {
    struct machine machine = {.entry = entry, .address = entry->address};
    bool is_good = run(&machine, entry->common_program, address);
    machine.initial = machine.now;
    is_good &= run(&machine, entry->own_program, address);
    *rules = machine.now;
    rules->is_signal_frame = entry->is_signal_frame;
    rules->function = entry->address;
    rules->function_size = entry->size;
    rules->expressions = entry->own_program.section;
    return is_good;
}
