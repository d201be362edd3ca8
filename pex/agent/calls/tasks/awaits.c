/* The time for which frames are suspended. */
#include "agent/calls/tasks/awaits.h"

#include "agent/calls/nodes.h"
#include "agent/calls/requests/request_log.h"
#include "agent/calls/tasks/task_table.h"

uint64_t await_clock(void) {
    uint64_t now = (likely(session_is_collecting()) ? ticks() : control.paused_at) - control.skipped, unset = 0;
    if (unlikely(!area->await_origin))
        __atomic_compare_exchange_n(&area->await_origin, &unset, now, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return now - area->await_origin;
}

static void change(uint32_t cell, int64_t step, uint64_t now) {
    struct breakdown *breakdown = at_cell(cell);
    if (unlikely(task_table_needs_lock)) {
        __atomic_add_fetch(&breakdown->suspended, step, __ATOMIC_RELAXED);
        __atomic_sub_fetch(&breakdown->await_balance, step * now, __ATOMIC_RELAXED);
    } else {
        breakdown->suspended += step;
        breakdown->await_balance -= step * now;
    }
}

static uint32_t begin(struct thread *thread, uint32_t node, uint32_t role, uint64_t now) {
    uint32_t cell = nodes_find(thread, node, role);
    if (unlikely(!cell)) {
        struct breakdown *breakdown = nodes_breakdown(thread, node, role);
        if (!breakdown)
            return 0;
        cell = cell_of(breakdown);
    }
    change(cell, 1, now);
    return cell;
}

struct await await_begin(struct thread *thread, bool is_innermost, uint64_t now) {
    const struct frame *top = thread->top;
    struct await await = {0};
    if (unlikely(thread->is_unrecorded))
        return await;
    if (is_innermost)
        await.own = begin(thread, top->cell, INLINE_PARTS, now);
    if (likely(!top->tallied))
        return await;
    const struct tally *tally = (const struct tally *)top->node;
    if (is_innermost)
        await.fold = begin(thread, thread->fold->node.parent, INLINE_PARTS, now);
    if (tally->active == 1 && tally->outermost)
        await.cumulative = begin(thread, top->cell, CUMULATIVE_PARTS, now);
    return await;
}

void await_log(const struct await *await, uint64_t request, int64_t time) {
    if (!request || !await->own)
        return;
    uint32_t node = ((const struct breakdown *)at_cell(await->fold ?: await->own))->node;
    uint32_t path = await->fold ? ((const struct node *)at_cell(node))->parent : node;
    request_log_add(this_thread, request, (struct request_item){.node = path, .part = PART_AWAIT, .time = time});
}

void await_end(struct await *await, uint64_t now) {
    if (await->own)
        change(await->own, -1, now);
    if (await->fold)
        change(await->fold, -1, now);
    if (await->cumulative)
        change(await->cumulative, -1, now);
    *await = (struct await){0};
}
