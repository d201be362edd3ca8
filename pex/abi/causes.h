/* Why a thread waits. The order is that of WAIT_CAUSES in model/metrics.py. */
#pragma once

enum cause {
    CAUSE_RUNQUEUE,
    CAUSE_GIL,
    CAUSE_LOCK,
    CAUSE_DISK,
    CAUSE_NETWORK,
    CAUSE_PIPE,
    CAUSE_SLEEP,
    CAUSE_CHILD,
    CAUSE_OTHER,
    CAUSES
};
