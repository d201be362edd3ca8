/* How far a job has got in leaving a stopped session. */
#pragma once

enum release_stage {
    RELEASE_BUSY = 0, /* A thread is at work in the agent. A later try may succeed. */
    RELEASE_UNHOOKED,
    RELEASE_DONE,
    RELEASE_REFUSED, /* No later try will succeed. */
};

/* What the caller has seen of the job's threads. */
enum release_fact {
    ALL_THREADS_ASLEEP = 1 << 0,
    ONLY_THREAD = 1 << 1, /* The job has one thread, which is not half-way through starting another. */
};
