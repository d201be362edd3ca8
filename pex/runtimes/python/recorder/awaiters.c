/* Finding the task that waits for another, through the callbacks that will run when that one ends. */
#include "recorder/core/memory.h"
#include "runtimes/python/recorder/asyncio.h"

enum { MOST_FUTURES_BETWEEN = 3, MOST_CALLBACKS = 4, MOST_CAPTURED = 12 };
enum { BOUND_OBJECT = 1, PARTIAL_ARGUMENTS = 1, FUNCTION_CLOSURE = 7, LIST_LENGTH = 0, LIST_ITEMS = 1 };

static uint64_t awaiter_of(struct interpreter *interpreter, uint64_t future, int hops_left);

static uint64_t host_of_anyio_group(struct interpreter *interpreter, uint64_t group) {
    uint64_t scope = attribute_of(interpreter, group, "cancel_scope");
    uint64_t host = slot_of_kind(interpreter, scope, TASK_OBJECT) ?: attribute_of(interpreter, scope, "_host_task");
    return kind_of(interpreter, host) == TASK_OBJECT ? host : 0;
}

/* The callbacks of gather and its kin hold a plain future, which they complete and the task waits for. */
static uint64_t awaiter_among(struct interpreter *interpreter, uint64_t tuple, int hops_left) {
    uint64_t awaiter = 0;
    for (uint64_t index = 0, item; !awaiter && index < MOST_CAPTURED && (item = tuple_item(interpreter, tuple, index));
         index++) {
        item = kind_of(interpreter, item) == CELL_OBJECT ? member_of(interpreter, item, 0) : item;
        if (hops_left && kind_of(interpreter, item) == FUTURE_OBJECT)
            awaiter = awaiter_of(interpreter, item, hops_left - 1);
        else
            awaiter = host_of_anyio_group(interpreter, item);
    }
    return awaiter;
}

/* A task's way of waking is a built-in method, and a task group's callback a method of the group. */
static uint64_t woken_by(struct interpreter *interpreter, uint64_t callback, int hops_left) {
    uint64_t task = member_of(interpreter, callback, BOUND_OBJECT);
    switch (kind_of(interpreter, callback)) {
    case FUNCTION_OBJECT:
        return awaiter_among(interpreter, member_of(interpreter, callback, FUNCTION_CLOSURE), hops_left);
    case PARTIAL_OBJECT:
        return awaiter_among(interpreter, member_of(interpreter, callback, PARTIAL_ARGUMENTS), hops_left);
    case METHOD_OBJECT:
        task = attribute_of(interpreter, task, "_parent_task");
        /* fall through */
    case BUILTIN_OBJECT:
        return kind_of(interpreter, task) == TASK_OBJECT ? task : 0;
    default:
        return 0;
    }
}

/* 0 beyond the end. */
static uint64_t list_item(const struct interpreter *interpreter, uint64_t list, size_t index) {
    bool has_item = index < member_of(interpreter, list, LIST_LENGTH);
    return has_item ? memory_word(member_of(interpreter, list, LIST_ITEMS) + index * WORD) : 0;
}

/* Each callback but the first is in a list, paired with its context. */
static uint64_t awaiter_of(struct interpreter *interpreter, uint64_t future, int hops_left) {
    uint64_t awaiter = woken_by(interpreter, member_of(interpreter, future, FUTURE_FIRST_CALLBACK), hops_left);
    uint64_t others = awaiter ? 0 : member_of(interpreter, future, FUTURE_OTHER_CALLBACKS);
    for (uint64_t at = 0, pair; !awaiter && at < MOST_CALLBACKS && (pair = list_item(interpreter, others, at)); at++)
        awaiter = woken_by(interpreter, tuple_item(interpreter, pair, 0), hops_left);
    return awaiter;
}

uint64_t asyncio_awaiter(struct interpreter *interpreter, uint64_t task) {
    return awaiter_of(interpreter, task, MOST_FUTURES_BETWEEN);
}

uint64_t asyncio_woken_by(struct interpreter *interpreter, uint64_t callbacks) {
    uint64_t awaiter = 0;
    for (size_t at = 0; !awaiter && at < MOST_CALLBACKS; at++)
        awaiter = woken_by(interpreter, list_item(interpreter, callbacks, at), MOST_FUTURES_BETWEEN);
    return awaiter;
}
