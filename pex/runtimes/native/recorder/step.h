/* One step from a frame to its caller. */
#pragma once

#include "runtimes/native/recorder/address_space.h"
#include "runtimes/native/recorder/snapshot.h"

/* The rules for an address in the job, among the mappings that are known. NULL if there are none. */
const struct rules *rules_in(struct space *space, uint64_t address);

static inline bool lacks_frame_pointer(const struct rules *rules, const struct registers *registers) {
    return rules->cfa.kind == IN_REGISTER && rules->cfa.source == DWARF_FP && !(registers->known >> DWARF_FP & 1);
}

bool step_out(struct snapshot *snapshot, const struct rules *rules, const struct registers *own,
              struct registers *caller);
