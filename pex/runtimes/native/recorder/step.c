/* Working out a caller's registers by its callee's rules. */
#include "runtimes/native/recorder/step.h"

const struct rules *rules_in(struct space *space, uint64_t address) {
    struct mapping *mapping = space_known(space, address);
    struct image *image = mapping ? space_image(space, mapping) : NULL;
    return image ? rules_at(image, address - mapping->bias) : NULL;
}

bool step_out(struct snapshot *snapshot, const struct rules *rules, const struct registers *own,
              struct registers *caller) {
    uint64_t cfa;
    if (!snapshot_apply(snapshot, rules, &rules->cfa, own, 0, &cfa))
        return false;
    *caller = *own;
    caller->known = (own->known & CALLEE_SAVED) | 1 << DWARF_SP;
    caller->values[DWARF_SP] = cfa;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        const struct rule *rule = &rules->registers[number];
        uint64_t value;
        if (rule->kind != UNCHANGED && snapshot_apply(snapshot, rules, rule, own, cfa, &value)) {
            caller->values[number] = value;
            caller->known |= 1 << number;
        }
    }
    /* A handler may have had a stack of its own, and vfork has popped its return address. */
    return caller->known >> DWARF_PC & 1 &&
           (rules->is_signal_frame || cfa > own->values[DWARF_SP] || rules->registers[DWARF_PC].kind == IN_REGISTER);
}
