/* Telling from a call's arguments what it would wait for. A bad pointer among them is left for the kernel to refuse. */
#include "agent/waits/arguments.h"

#include <poll.h>
#include <sys/epoll.h>

#include "agent/core/kernel.h"
#include "agent/waits/descriptors.h"
#include "runtimes/agent.h"

/* Of the descriptors given to poll or select, no more than so many are examined. */
enum { MOST_EXAMINED = 256, BITS_IN_WORD = 64, FOR_EVER = -1 };

enum wait_rule wait_rule_of(enum wait_rule rule, const long **arguments) {
    if (rule == BY_SYSTEM_CALL)
        rule = rule_of_system_call(*(*arguments)++);
    return rule == BY_RESTART ? rule_of_restart(*arguments) : rule;
}

void arguments_note_changes(enum wait_rule rule, const long *arguments) {
    if (rule == BY_CLOSE || rule == BY_DUP)
        descriptors_forget(arguments[rule == BY_DUP], arguments[rule == BY_DUP]);
    else if (rule == BY_CLOSE_RANGE)
        descriptors_forget(arguments[0], arguments[1]);
    else if (rule == BY_EPOLL_CTL)
        descriptors_watch(arguments[0], arguments[2], (int)arguments[1] != EPOLL_CTL_DEL);
}

static int64_t of_milliseconds(int time) {
    return time < 0 ? FOR_EVER : time * 1000000l;
}

/* Of a timespec or a timeval. */
static int64_t of_structure(long address, int ns_in_fraction) {
    const uint64_t *time = (const uint64_t *)address;
    if (!kernel_can_read(time, 2 * sizeof *time) || time[0] > UINT32_MAX)
        return FOR_EVER;
    return time[0] * 1000000000 + time[1] * ns_in_fraction;
}

static int64_t timeout_of(enum wait_rule rule, const long *arguments) {
    switch (rule) {
    case BY_POLL:
        return of_milliseconds(arguments[2]);
    case BY_PPOLL:
        return of_structure(arguments[2], 1);
    case BY_EPOLL:
        return of_milliseconds(arguments[3]);
    case BY_EPOLL2:
        return of_structure(arguments[3], 1);
    default:
        return of_structure(arguments[4], rule == BY_SELECT ? 1000 : 1);
    }
}

static struct watched watched_by_poll(const struct pollfd *list, unsigned count) {
    struct watched watched = {0};
    count = clamp(count, 0, MOST_EXAMINED);
    if (count && kernel_can_read(list, count * sizeof *list))
        while (count-- && watched_add(&watched, list++->fd))
            continue;
    return watched;
}

static struct watched watched_by_select(const long *arguments) {
    struct watched watched = {0};
    unsigned count = clamp((int)arguments[0], 0, FD_SETSIZE), words = round_up(count, BITS_IN_WORD) / BITS_IN_WORD;
    uint64_t any[FD_SETSIZE / BITS_IN_WORD] = {0};
    for (int set = 1; set <= 3; set++)
        if (words && kernel_can_read((void *)arguments[set], words * sizeof *any))
            for (unsigned word = 0; word < words; word++)
                any[word] |= ((const uint64_t *)arguments[set])[word];
    for (unsigned at = 0; at < count; at++)
        if (any[at / BITS_IN_WORD] & BIT(at % BITS_IN_WORD) && !watched_add(&watched, at))
            break;
    return watched;
}

static bool examine_watching(enum wait_rule rule, const long *arguments, struct blocking_call *call) {
    int64_t timeout_ns = timeout_of(rule, arguments);
    if (!timeout_ns)
        return false;
    struct watched watched = rule <= BY_PPOLL     ? watched_by_poll((void *)arguments[0], arguments[1])
                             : rule <= BY_PSELECT ? watched_by_select(arguments)
                                                  : watched_by_epoll(arguments[0]);
    call->cause = watched_cause(watched);
    call->timeout_ns = timeout_ns > 0 && watched_only_for_wake_ups(watched) ? timeout_ns : 0;
    return true;
}

bool arguments_examine(enum wait_rule rule, const long *arguments, struct blocking_call *call) {
    *call = (struct blocking_call){(enum cause)rule, NO_DESCRIPTOR, 0};
    if (rule == BY_DESCRIPTOR)
        call->cause = descriptor_cause(call->descriptor = arguments[0], false);
    else if (rule == BY_LOCK || (rule == BY_FUTEX && is_futex_wait(arguments[1])))
        call->cause = is_global_lock(arguments[0]) ? CAUSE_GIL : CAUSE_LOCK;
    else if (rule == BY_CLOSE)
        call->cause = CAUSE_DISK;
    else if (rule >= BY_POLL && rule <= BY_EPOLL2)
        return examine_watching(rule, arguments, call);
    return call->cause < CAUSES;
}
