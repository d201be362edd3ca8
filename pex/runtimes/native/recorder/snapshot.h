/* A thread's registers at one instant, with as much of its stack as was copied then. */
#pragma once

#include "runtimes/native/recorder/frame_table.h"

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint32_t known; /* A bit for each. */
};

enum { ALL_REGISTERS = (1 << REGISTER_COUNT) - 1 };

struct snapshot {
    struct registers registers;
    bool is_asleep;      /* The thread sleeps, so its stack holds still. */
    bool in_system_call; /* The address is that of the instruction after it. */
    bool in_kernel;
    const char *stack; /* From the stack pointer up. */
    size_t stack_size;
    bool read_beyond;      /* Set once the job's memory has had to be read, where the stack may have changed since. */
    uint64_t unknown_code; /* Set to the address at which unwinding ended for want of a mapping. */
    uint64_t time_ns;      /* From the origin. */
    uint32_t weight;       /* How many intervals it stands for. */
};

bool snapshot_word(struct snapshot *snapshot, uint64_t address, uint64_t *word);

/* Works out a rule that is not UNCHANGED. False if it needs a register or memory that is not to be had. */
bool snapshot_apply(struct snapshot *snapshot, const struct rules *rules, const struct rule *rule,
                    const struct registers *registers, uint64_t cfa, uint64_t *value);
