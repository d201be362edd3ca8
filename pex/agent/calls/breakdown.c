/* Charging the figures that few paths have. */
#include "agent/calls/breakdown.h"

#include <string.h>

#include "agent/calls/nodes.h"
#include "agent/calls/requests/request_log.h"

struct charge {
    int part;
    int64_t time;
    uint64_t switches;
};

static void add_charge(struct breakdown *breakdown, const struct charge *charge) {
    breakdown->parts[charge->part] += charge->time;
    if (charge->switches)
        breakdown->switches[charge->part] += charge->switches;
}

static void add_to(struct thread *thread, uint32_t node, uint32_t role, const struct charge *charge) {
    struct breakdown *breakdown = nodes_breakdown(thread, node, role);
    if (breakdown)
        add_charge(breakdown, charge);
}

/* A procedure may be on the stack many times. The charge's number tells whether it has had its share. */
static void add_to_open(struct thread *thread, const struct tally *tally, const struct charge *charge) {
    struct breakdown *breakdown =
        tally->active && tally->outermost ? nodes_breakdown(thread, cell_of(tally), CUMULATIVE_PARTS) : NULL;
    if (breakdown && breakdown->last_charge != thread->breakdown_charges) {
        breakdown->last_charge = thread->breakdown_charges;
        add_charge(breakdown, charge);
    }
}

/* In a deep recursion the ring of all tallies is shorter than the stack. */
static void add_to_callers(struct thread *thread, const struct charge *charge) {
    const struct frame *frame = thread->top;
    thread->breakdown_charges++;
    for (unsigned left = thread->tally_count + 1; left && frame->tallied; left--, frame--)
        add_to_open(thread, (const struct tally *)frame->node, charge);
    if (!frame->tallied)
        return;
    add_to_open(thread, thread->other, charge);
    const struct tally *tally = thread->eviction_hand;
    for (unsigned left = thread->tally_count; left; left--, tally = at_cell(tally->next_of_thread))
        add_to_open(thread, tally, charge);
}

static void add(struct thread *thread, const struct charge *charge) {
    if (thread->is_unrecorded || charge->time <= 0)
        return;
    add_to(thread, thread->top->cell, INLINE_PARTS, charge);
    request_log_charge(thread, thread->top, charge->part, charge->time, 0);
    if (thread->top->tallied) {
        add_to(thread, thread->fold->node.parent, INLINE_PARTS, charge);
        add_to_callers(thread, charge);
    }
}

void breakdown_add(struct thread *thread, int part, int64_t time) {
    add(thread, &(struct charge){part, time, 0});
}

void breakdown_add_wait(struct thread *thread, int cause, int64_t time, uint64_t switches) {
    add(thread, &(struct charge){cause, time, switches});
}

static void move_parts(const struct thread *thread, uint32_t node, uint32_t role, int64_t parts[PARTS]) {
    uint32_t cell = nodes_find(thread, node, role);
    if (cell) {
        struct breakdown *breakdown = at_cell(cell);
        memcpy(parts, breakdown->parts, sizeof breakdown->parts);
        parts[PART_AWAIT] += breakdown->await_balance;
        breakdown->await_balance = 0;
        memset(breakdown->switches, 0, sizeof breakdown->switches);
        memset(breakdown->parts, 0, sizeof breakdown->parts);
    }
}

static bool has_suspended(const struct thread *thread, uint32_t node, uint32_t role) {
    uint32_t cell = nodes_find(thread, node, role);
    return cell && ((const struct breakdown *)at_cell(cell))->suspended;
}

bool breakdown_is_open(const struct thread *thread, const struct tally *tally) {
    return has_suspended(thread, cell_of(tally), INLINE_PARTS) ||
           has_suspended(thread, cell_of(tally), CUMULATIVE_PARTS);
}

void breakdown_evict(struct thread *thread, const struct tally *tally, struct procedure_totals *totals) {
    move_parts(thread, cell_of(tally), INLINE_PARTS, totals->inline_parts);
    move_parts(thread, cell_of(tally), CUMULATIVE_PARTS, totals->cumulative_parts);
}
