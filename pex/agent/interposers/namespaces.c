/* Entering another network namespace, from which the job must still reach the runner's broker. */
#include "agent/interposers/namespaces.h"

#include <sched.h>

#include "agent/calls/time/kernel_tick.h"
#include "agent/core/broker.h"
#include "agent/interposers/interposer.h"

static long connect_if(bool may_change_network) {
    return may_change_network && session_is_open() && !listening_is_forbidden ? broker_connect() : -1;
}

static bool clone_changes_network(long flags) {
    return (flags & (CLONE_NEWNET | CLONE_VM | CLONE_FILES)) == CLONE_NEWNET;
}

static bool setns_may_change_network(int kinds) {
    return !kinds || kinds & CLONE_NEWNET;
}

long namespaces_before_clone(long flags) {
    return connect_if(clone_changes_network(flags));
}

INTERPOSER(int, unshare, (int flags)) {
    long connection = connect_if(flags & CLONE_NEWNET);
    int result = REAL(unshare)(flags);
    broker_extend(connection);
    return result;
}

INTERPOSER(int, setns, (int fd, int kinds)) {
    long connection = connect_if(setns_may_change_network(kinds));
    kernel_tick_forget();
    int result = REAL(setns)(fd, kinds);
    broker_extend(connection);
    return result;
}

bool namespaces_want_call(long number, long a, long b) {
    return (number == SYS_unshare && a & CLONE_NEWNET) || (number == SYS_setns && setns_may_change_network(b)) ||
           (number == SYS_clone && clone_changes_network(a) && !b);
}

long namespaces_call(system_call_function *real, long number, long a, long b, long c, long d, long e) {
    long connection = connect_if(true), result = real(number, a, b, c, d, e, 0);
    if (result == 0)
        broker_extend(connection);
    else if (connection >= 0)
        KERNEL(close, connection);
    return result;
}
