/* Walking the thread's own stack, by rules that are worked out once for each return address. */
#include "agent/syscalls/callers.h"

#include <errno.h>

#include "agent/core/kernel.h"
#include "agent/core/own_stack.h"
#include "agent/core/per_thread.h"
#include "agent/syscalls/mappings.h"
#include "agent/syscalls/slots.h"
#include "arch/gate.h"
#include "runtimes/agent.h"

enum { RULE_COUNT = 1 << 14, PROBES = 8, KNOWN_PAGES = 8, MOST_STEPS = 2 * CALL_FRAMES };
enum { NOT_SAVED, SAVED_AT_OFFSET, SAVED_IN_REGISTER };

/* What the unwinder that is linked into the agent tells of a frame. libgcc's ABI fixes the fields. */
struct frame_state {
    void *cfa, *handler_data;
    long cfa_offset, arguments_size, where[LIBGCC_COLUMNS];
    unsigned short cfa_register, return_column;
    char how[LIBGCC_COLUMNS];
};
struct frame_state *__frame_state_for(uintptr_t address, struct frame_state *state);

enum step { CANNOT_STEP, IS_OUTERMOST, FROM_SP, FROM_FP, RETURNS_THROUGH_ARG0 };

struct rule {
    uintptr_t address; /* 1 while it is being written. */
    const struct mapping *mapping;
    int32_t frame_size;
    int32_t fp_offset; /* From the frame's end. 0 if the frame pointer is unchanged. */
    enum step step;
};

static struct rule *rules;
static uintptr_t engines[MOST_RUNTIMES]; /* For each runtime, an address in its engine's code, or 0. */
static PER_THREAD uintptr_t readable_pages[KNOWN_PAGES];

bool callers_prepare(void) {
    for (size_t at = 0; runtimes[at]; at++)
        engines[at] = runtimes[at]->prepare_stacks ? runtimes[at]->prepare_stacks() : 0;
    return (rules = slots_table(RULE_COUNT * sizeof *rules));
}

static void work_out(void *argument) {
    struct rule *rule = argument;
    struct frame_state state;
    int error = errno;
    rule->mapping = mapping_at(rule->address);
    errno = error;
    /* We may be holding malloc's lock. Where finding a table would take the loader's, no mapping is found either. */
    if (!rule->mapping || !__frame_state_for(rule->address, &state))
        return;
    rule->frame_size = state.cfa_offset;
    rule->fp_offset = state.how[DWARF_FP] == SAVED_AT_OFFSET ? state.where[DWARF_FP] : 0;
    if (state.how[DWARF_PC] == SAVED_IN_REGISTER) /* As in vfork. */
        rule->step = state.where[DWARF_PC] == DWARF_ARG0 ? RETURNS_THROUGH_ARG0 : CANNOT_STEP;
    else if (state.how[DWARF_PC] != SAVED_AT_OFFSET)
        rule->step = IS_OUTERMOST;
    else if (state.where[DWARF_PC] == RETURN_ADDRESS_OFFSET && state.how[DWARF_FP] <= SAVED_AT_OFFSET)
        rule->step = state.cfa_register == DWARF_SP ? FROM_SP : state.cfa_register == DWARF_FP ? FROM_FP : CANNOT_STEP;
}

/* A rule is never changed once it can be seen. Those of an unloaded object are passed over. */
static struct rule rule_for(uintptr_t address) {
    struct rule *bucket = NULL;
    for (size_t probe = 0; probe < PROBES && (!bucket || bucket->address); probe++) {
        bucket = &rules[((address * 0x9E3779B97F4A7C15 >> 40) + probe) % RULE_COUNT];
        if (__atomic_load_n(&bucket->address, __ATOMIC_ACQUIRE) == address && bucket->mapping->start)
            return *bucket;
    }
    struct rule rule = {.address = address};
    own_stack_run(work_out, &rule);
    uintptr_t empty = 0;
    if (rule.mapping &&
        __atomic_compare_exchange_n(&bucket->address, &empty, 1, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        *bucket = (struct rule){1, rule.mapping, rule.frame_size, rule.fp_offset, rule.step};
        __atomic_store_n(&bucket->address, address, __ATOMIC_RELEASE);
    }
    return rule;
}

/* Hand-written code can have wrong rules. */
static bool read_word(uintptr_t address, uintptr_t *word) {
    uintptr_t page = address / PAGE, *known = &(*per_thread(readable_pages))[page % KNOWN_PAGES];
    if (!page || address % sizeof *word || (*known != page && !kernel_can_read_page(address)))
        return false;
    *known = page;
    *word = *(uintptr_t *)address;
    return true;
}

void callers_find(const struct saved_registers *saved, pid_t managed_tid, struct call_slot *call) {
    uintptr_t address = saved->pc, sp = (uintptr_t)(saved + 1), fp = saved->fp;
    call->depth = call->is_whole = 0;
    const struct mapping *unasked[MOST_RUNTIMES];
    size_t count = 0;
    for (; runtimes[count]; count++)
        unasked[count] = engines[count] ? rule_for(engines[count]).mapping : NULL;
    for (int steps = 0; steps < MOST_STEPS && call->depth < CALL_FRAMES; steps++) {
        struct rule rule = rule_for(address);
        if (!rule.mapping)
            return;
        for (size_t at = 0; at < count; at++)
            if (rule.mapping == unasked[at]) { /* Managed frames stand for all of the stack from here on. */
                if (runtimes[at]->read_stack(managed_tid, call))
                    return;
                unasked[at] = NULL;
            }
        if (rule.mapping->slot)
            call->frames[call->depth++] = (struct call_frame){rule.mapping->slot, address - rule.mapping->bias};
        if (!steps && rule.step == CANNOT_STEP) /* The rules for `clone` end just before its `syscall`. */
            rule = rule_for(address - 1);
        call->is_whole = rule.step == IS_OUTERMOST;
        uintptr_t end = (rule.step == FROM_FP ? fp : sp) + rule.frame_size;
        if (rule.step == RETURNS_THROUGH_ARG0 && !steps)
            address = saved->arg0;
        else if ((rule.step != FROM_SP && rule.step != FROM_FP) || end <= sp ||
                 !read_word(end + RETURN_ADDRESS_OFFSET, &address))
            return;
        if (address < PAGE || (rule.fp_offset && !read_word(end + rule.fp_offset, &fp)))
            return;
        sp = end;
        address--;
    }
}
