/* A table-driven decoder of 64-bit code. It knows the shape of every opcode, but not whether a processor has it. */
#include "arch/x86_64/common/decode.h"

#include <stdbool.h>

/* An opcode's form is three letters. The first gives its general registers, in lower case if they are bytes:
 *   with a ModRM byte:  E r/m, reg    G reg, r/m    M r/m    R reg    S r/m as the source    V none
 *   without one:        O in the opcode    A the accumulator    . none    - a prefix    ! no instruction
 * The second gives what follows: 1, 2, 3 or 4 bytes, z 2 or 4, v 2, 4 or 8, an address, or a short or long distance.
 * The third is a key of MEANINGS, or * if the reg field or a prefix decides. */
static const char ONE_BYTE[16][65] = {
    "e.. E.. g.. G.. a1. Az. !.. !.. e.. E.. g.. G.. a1. Az. !.. !.. ",
    "e.. E.. g.. G.. a1. Az. !.. !.. e.. E.. g.. G.. a1. Az. !.. !.. ",
    "e.. E.. g.. G.. a1. Az. -.. !.. e.. E.s g.. G.s a1. Az. -.. !.. ",
    "e.x E.x g.x G.x a1. Az. -.. !.. e.. E.. g.. G.. a1. Az. -.. !.. ",
    "-.. -.. -.. -.. -.. -.. -.. -.. -.. -.. -.. -.. -.. -.. -.. -.. ",
    "O.> O.> O.> O.> O.> O.> O.> O.> O.< O.< O.< O.< O.< O.< O.< O.< ",
    "!.. !.. !.. R.. -.. -.. -.. -.. .z> Gz. .1> G1. ..m ..m ..m ..m ",
    ".sb .sb .sb .sb .sb .sb .sb .sb .sb .sb .sb .sb .sb .sb .sb .sb ",
    "m1. Mz* !.. M1* e.. E.. e.. E.. e.. E.. g.. G.l M.. R.a S.. M.* ",
    "O.* O.. O.. O.. O.. O.. O.. O.. ... ... !.. ... ..> ..< ... ... ",
    "aa. Aa. .a. .a. ..m ..m ..m ..m a1. Az. ..m ..m ..m ..m ..m ..m ",
    "o1. o1. o1. o1. o1. o1. o1. o1. Ovk Ovk Ovk Ovk Ovk Ovk Ovk Ovk ",
    "m1. M1. .2r ..r !.. !.. m1* Mz* .3> ..< .2r ..r ..t .1i !.. ..r ",
    "m.. M.. m.. M.. !.. !.. !.. ..m V.. V.. V.. V.. V.. V.. V.. V.. ",
    ".sB .sB .sB .sB a1. A1. .1. .1. .lc .lj !.. .sj a.. A.. ... ... ",
    "-.. ..i -.. -.. ... ... m1* Mz* ... ... ... ... ... ... m.* M.* ",
};
static const char AFTER_0F[16][65] = {
    "M.. V.. R.. R.. !.. ..y ... ..r ... ... !.. ..u !.. V.. ... V1. ",
    "V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. M.* ",
    "M.. M.. S.. S.. !.. !.. !.. !.. V.. V.. S.. V.. R.. R.. V.. V.. ",
    "... ... ... ... ..C ..r !.. ... !.. !.. !.. !.. !.. !.. !.. !.. ",
    "G.. G.. G.. G.. G.. G.. G.. G.. G.. G.. G.. G.. G.. G.. G.. G.. ",
    "R.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. ",
    "V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. S.. V.. ",
    "V1. V1. V1. V1. V.. V.. V.. ... V.* V.. !.. !.. V.. V.. M.* V.. ",
    ".lb .lb .lb .lb .lb .lb .lb .lb .lb .lb .lb .lb .lb .lb .lb .lb ",
    "m.. m.. m.. m.. m.. m.. m.. m.. m.. m.. m.. m.. m.. m.. m.. m.. ",
    "..> ..< ... E.. E1. E.. V.. V.. ..> ..< ... E.. E1. E.. V.. G.. ",
    "e.. E.. R.. E.. R.. R.. R.. R.. G.. G.u M1. E.. G.. G.. R.. R.. ",
    "e.. E.. V1. E.. S1. R1. V1. M.. O.. O.. O.. O.. O.. O.. O.. O.. ",
    "V.. V.. V.. V.. V.. V.. V.. R.. V.. V.. V.. V.. V.. V.. V.. V.. ",
    "V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. V.. ",
    "V.. V.. V.. V.. V.. V.. V.. V.m V.. V.. V.. V.. V.. V.. V.. G.u ",
};
static const struct {
    uint8_t flow, operation;
} MEANINGS[128] = {
    ['b'] = {FLOW_BRANCH, OP_OTHER},
    ['B'] = {FLOW_BRANCH, OP_IMMOVABLE},
    ['j'] = {FLOW_JUMP, OP_OTHER},
    ['J'] = {FLOW_INDIRECT_JUMP, OP_OTHER},
    ['c'] = {FLOW_CALL, OP_OTHER},
    ['C'] = {FLOW_CALL, OP_IMMOVABLE},
    ['d'] = {FLOW_INDIRECT_CALL, OP_OTHER},
    ['D'] = {FLOW_INDIRECT_CALL, OP_IMMOVABLE},
    ['y'] = {FLOW_CALL, OP_SYSCALL},
    ['r'] = {FLOW_RETURN, OP_OTHER},
    ['t'] = {FLOW_INTERRUPT, OP_FILLER},
    ['i'] = {FLOW_INTERRUPT, OP_IMMOVABLE},
    ['u'] = {FLOW_FAULT, OP_OTHER},
    ['n'] = {FLOW_NEXT, OP_FILLER},
    ['m'] = {FLOW_NEXT, OP_MAY_FAULT},
    ['l'] = {FLOW_NEXT, OP_LOAD},
    ['a'] = {FLOW_NEXT, OP_ADDRESS},
    ['k'] = {FLOW_NEXT, OP_CONSTANT},
    ['x'] = {FLOW_NEXT, OP_XOR},
    ['s'] = {FLOW_NEXT, OP_SUBTRACT},
    ['>'] = {FLOW_NEXT, OP_PUSH},
    ['<'] = {FLOW_NEXT, OP_POP},
};

enum { REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };
enum { OPERAND_SIZE = 0x66, ADDRESS_SIZE = 0x67, REPNE = 0xF2, REP = 0xF3 };
enum { ESCAPE = 0x0F, VEX3 = 0xC4, VEX2 = 0xC5, EVEX = 0x62, XOP = 0x8F };

struct form {
    char registers, follows, meaning;
};

struct decoder {
    const uint8_t *code;
    size_t size, at;
    unsigned opcode; /* With its map's number above the low byte. */
    uint8_t rex, repeat;
    bool is_16_bit, has_short_address;
};

static inline uint8_t peek(const struct decoder *d) {
    return d->at < d->size ? d->code[d->at] : 0;
}

static inline uint8_t take(struct decoder *d) {
    uint8_t byte = peek(d);
    d->at++;
    return byte;
}

static inline int64_t take_signed(struct decoder *d, size_t size) {
    typedef int32_t __attribute__((aligned(1), may_alias)) unaligned;
    size_t at = d->at;
    if ((d->at += size) > d->size || !size)
        return 0;
    if (size == 4)
        return *(const unaligned *)(d->code + at);
    int64_t value = (int8_t)d->code[at + --size];
    while (size)
        value = value * 256 + d->code[at + --size];
    return value;
}

static inline struct form form_in(const char table[16][65], uint8_t opcode) {
    const char *cell = &table[opcode / 16][opcode % 16 * 4];
    return (struct form){cell[0], cell[1], cell[2]};
}

/* The maps that only an escape or a vector prefix reaches. All of a map's opcodes have one length. */
static inline struct form form_in_map(struct decoder *d, unsigned map) {
    uint8_t opcode = take(d);
    d->opcode = map << 8 | opcode;
    switch (map) {
    case 1:
        if (opcode / 16 == 4 || opcode / 16 == 9 || (opcode >= 0x78 && opcode <= 0x7B)) /* Masks and conversions. */
            return (struct form){opcode == 0x93 ? 'R' : 'V', '.', '.'};
        return opcode < 0x10 || opcode / 16 == 8 ? (struct form){'!', '.', '.'} : form_in(AFTER_0F, opcode);
    case 2:
        return (struct form){opcode >= 0xF0 ? 'G' : 'V', '.', '.'};
    case 3:
        return (struct form){opcode >= 0xF0 ? 'G' : opcode / 4 == 5 ? 'M' : 'V', '1', '.'};
    default: /* EVEX has maps 5 and 6, and XOP 8 to 10. */
        return (struct form){map == 0 || map == 4 || map == 7 || map > 10 ? '!' : 'V',
                             map == 8    ? '1'
                             : map == 10 ? '4'
                                         : '.',
                             '.'};
    }
}

static inline struct form read_opcode(struct decoder *d) {
    struct form form;
    uint8_t byte;
    while ((form = form_in(ONE_BYTE, byte = take(d))).registers == '-') {
        d->rex = (byte & 0xF0) == REX ? byte : 0;
        d->is_16_bit |= byte == OPERAND_SIZE;
        d->has_short_address |= byte == ADDRESS_SIZE;
        d->repeat = byte == REP || byte == REPNE ? byte : d->repeat;
    }
    d->opcode = byte;
    if (byte == ESCAPE) {
        d->opcode = 0x100 | (byte = take(d));
        return byte == 0x38 || byte == 0x3A ? form_in_map(d, byte == 0x38 ? 2 : 3) : form_in(AFTER_0F, byte);
    }
    if (byte != VEX2 && byte != VEX3 && byte != EVEX && (byte != XOP || peek(d) % 32 < 8))
        return form;
    uint8_t first = take(d), last = byte == VEX2 ? first & 0x7F : take(d);
    d->rex = REX | (last & 0x80 ? REX_W : 0) | (~first >> 5 & (byte == VEX2 ? REX_R : REX_R | REX_X | REX_B));
    d->repeat = last % 4 == 2 ? REP : 0;
    d->at += byte == EVEX;
    return form_in_map(d, byte == VEX2 ? 1 : first % (byte == EVEX ? 16 : 32));
}

static inline struct form refined(const struct decoder *d, struct form form) {
    enum { TRANSACTION = 0xF8 }; /* The ModRM byte of xabort and xbegin. */
    unsigned reg = peek(d) >> 3 & 7;
    const char *meanings = "........";
    switch (d->opcode) {
    case 0x81:
    case 0x83:
        meanings = ".....s..";
        break;
    case 0x8F:
        meanings = "<!!!!!!!";
        break;
    case 0x90:
        return d->rex & REX_B ? form : (struct form){'.', '.', d->repeat == REP ? '.' : 'n'};
    case 0xC6:
    case 0xC7:
        if (peek(d) == TRANSACTION)
            return d->opcode == 0xC7 ? (struct form){'V', 'l', 'B'} : (struct form){'v', '1', '.'};
        meanings = "k!!!!!!!";
        break;
    case 0xF6:
    case 0xF7:
        return (struct form){form.registers, reg < 2 ? form.follows : '.', "......mm"[reg]};
    case 0xFE:
        meanings = "..!!!!!!";
        break;
    case 0xFF:
        meanings = "..dDJJ>!";
        break;
    case 0x11F:
        meanings = "nnnnnnnn";
        break;
    case 0x178: /* extrq and insertq */
        return (struct form){'V', d->is_16_bit || d->repeat ? '2' : '.', '.'};
    case 0x17E:
        return (struct form){d->repeat == REP ? 'V' : 'M', '.', '.'};
    }
    return (struct form){form.registers, form.follows, meanings[reg]};
}

/* Without a REX prefix, the byte registers 4 to 7 are the second bytes of the first four. */
static inline uint8_t register_of(const struct decoder *d, unsigned field, unsigned extension, unsigned width) {
    return d->rex & extension ? field % 8 + 8 : field % (width == 1 && !d->rex ? 4 : 8);
}

static inline void read_modrm(struct decoder *d, char registers, struct instruction *out) {
    uint8_t modrm = take(d), mode = d->opcode / 4 == 0x120 / 4 ? 3 : modrm >> 6; /* Control registers take no memory. */
    uint8_t reg = register_of(d, modrm >> 3, REX_R, out->width);
    uint8_t rm = mode == 3 ? register_of(d, modrm, REX_B, out->width) : NO_REGISTER;
    out->first = registers == 'E' || registers == 'M' ? rm : registers == 'G' || registers == 'R' ? reg : NO_REGISTER;
    out->second = registers == 'G' || registers == 'S' ? rm : registers == 'E' ? reg : NO_REGISTER;
    if (mode == 3)
        return;
    bool has_sib = modrm % 8 == RSP;
    uint8_t base = has_sib ? take(d) : modrm, index = register_of(d, base >> 3, REX_X, 8);
    bool has_no_base = mode == 0 && base % 8 == RBP;
    out->has_memory = true;
    out->index = has_sib && index != RSP ? index : NO_REGISTER;
    out->base = !has_no_base ? register_of(d, base, REX_B, 8) : has_sib ? NO_REGISTER : PROGRAM_COUNTER;
    out->displacement_at = d->at;
    out->displacement = take_signed(d, mode == 2 || has_no_base ? 4 : mode);
}

void decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *out) {
    static const uint8_t SIZES[128] = {['1'] = 1, ['2'] = 2, ['3'] = 3, ['4'] = 4, ['s'] = 1, ['l'] = 4};
    struct decoder d = {.code = code, .size = size < LONGEST_INSTRUCTION ? size : LONGEST_INSTRUCTION};
    struct form form = read_opcode(&d);
    if (form.meaning == '*')
        form = refined(&d, form);
    bool is_byte = form.registers >= 'a', is_on_stack = form.meaning == '<' || form.meaning == '>';
    bool is_indirect = d.opcode == 0xFF && (form.meaning == 'd' || form.meaning == 'J');
    char registers = is_byte ? form.registers - 'a' + 'A' : form.registers;
    unsigned width = is_byte ? 1 : d.rex & REX_W ? 8 : d.is_16_bit ? 2 : is_on_stack || is_indirect ? 8 : 4;
    *out = (struct instruction){.address = address, .width = width, .opcode_at = d.at - 1};
    out->first = out->second = out->base = out->index = NO_REGISTER;
    if (registers == 'O' || registers == 'A')
        out->first = registers == 'A' ? RAX : register_of(&d, d.opcode, REX_B, width);
    else if (registers > 'A')
        read_modrm(&d, registers, out);
    size_t rest = SIZES[(int)form.follows];
    if (form.follows == 'z' || form.follows == 'v')
        rest = form.follows == 'z' && width == 8 ? 4 : width;
    if (form.follows == 'a')
        out->has_memory = true, rest = d.has_short_address ? 4 : 8;
    out->immediate = take_signed(&d, rest);
    if (d.at > d.size || registers == '!' || form.meaning == '!') {
        *out = (struct instruction){address, address + 1, .size = 1, .flow = FLOW_FAULT, .operation = OP_UNKNOWN};
        out->first = out->second = out->base = out->index = NO_REGISTER;
        return;
    }
    out->end = address + (out->size = d.at);
    out->flow = MEANINGS[(int)form.meaning].flow;
    out->operation = MEANINGS[(int)form.meaning].operation;
    if (out->base == PROGRAM_COUNTER)
        out->displacement = out->end + out->displacement;
    if (is_indirect && out->base == PROGRAM_COUNTER)
        out->slot = out->displacement;
    if (form.follows == 's' || form.follows == 'l')
        out->target = out->end + out->immediate;
}
