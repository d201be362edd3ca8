/* What an architecture's decoder says of machine code: of one instruction, and of all the functions of an object. */
#pragma once

#include <stdint.h>

/* Where the processor goes after an instruction. */
enum {
    FLOW_NEXT,
    FLOW_BRANCH, /* To the target or to the next instruction, by a condition. */
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_CALL, /* A system call too, which has no target. */
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_INTERRUPT,
    FLOW_FAULT,
};

/* The operations that planning tells apart. */
enum {
    OP_OTHER,
    OP_UNKNOWN,   /* The bytes are no instruction, or are cut short. */
    OP_FILLER,    /* What compilers pad with: a `nop` or a breakpoint. */
    OP_IMMOVABLE, /* A transfer of control that has no form which works from another address. */
    OP_MAY_FAULT, /* A division, or an access to memory that no operand describes. */
    OP_SYSCALL,
    OP_LOAD,
    OP_ADDRESS, /* Computes its memory operand's address, and does not read there. */
    OP_CONSTANT,
    OP_SUBTRACT,
    OP_XOR,
    OP_PUSH,
    OP_POP,
};

/* General registers go by their numbers in the encoding. */
enum { PROGRAM_COUNTER = 254, NO_REGISTER = 255 };

struct instruction {
    uint64_t address, end;
    uint64_t target;      /* Where a direct call or jump leads, or 0. */
    uint64_t slot;        /* The fixed address of the pointer that an indirect call or jump follows, or 0. */
    int64_t displacement; /* Of the memory operand. With PROGRAM_COUNTER for its base, this is the whole address. */
    int64_t immediate;
    uint8_t size, flow, operation;
    uint8_t width;         /* Of the operands, in bytes. */
    uint8_t first, second; /* The operands that are general registers, the destination first. */
    uint8_t has_memory, base, index;
    uint8_t opcode_at, displacement_at; /* Offsets in the instruction. */
};

/* A function's traits. */
enum {
    IS_TARGET = 1 << 0,      /* Something calls its first instruction, or jumps there. */
    IS_CALLED = 1 << 1,      /* Something calls it directly. */
    IS_BRANCHED_TO = 1 << 2, /* A conditional branch leads to its first instruction. */
    LOOPS_TO_START = 1 << 3,
    REJOINS = 1 << 4,          /* It leaves for the middle of another function. */
    HAS_EARLY_TARGET = 1 << 5, /* A branch lands inside the bytes that a hook's jump would take. */
    HAS_FRAME_POINTER = 1 << 6,
    HAS_SYSCALL = 1 << 7,
    READS_RETURN_ADDRESS = 1 << 8,
};

enum { LINK_CALL, LINK_JUMP, LINK_IMPORT };

/* A direct call or jump that leaves its function or restarts it, or a use of an import's slot. */
struct link {
    uint64_t target;
    uint32_t function, offset; /* The function's index, and the instruction's offset in it. */
    uint32_t kind, size;
};

struct code_section {
    const uint8_t *code;
    uint64_t address, size;
};

/* The instructions that a jump displaces, if a copy of them runs anywhere once one displacement has been adjusted. */
struct plain_prologue {
    uint8_t size;            /* 0 if it would not. */
    uint8_t displacement_at; /* The offset of 32 bits that count from the prologue's end, or 0 if there are none. */
};

/* What `pex_survey` reads and writes. */
struct survey {
    const uint64_t *addresses, *sizes; /* Of the functions, in order of address. */
    uint64_t function_count;
    const struct code_section *sections; /* In order of address. */
    uint64_t section_count;
    const uint64_t *imports; /* Their slots, in order. */
    uint64_t import_count;
    uint8_t *targets; /* Gets a bit for each branch's target, among `span` addresses from the first section's. */
    uint64_t span;
    uint16_t *traits;
    struct plain_prologue *prologues;
    struct link *links;
    uint64_t link_capacity, wants_calls, link_count; /* Links beyond the capacity are only counted. */
};
