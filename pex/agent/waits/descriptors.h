/* What a wait on the job's descriptors would be a wait for. Any thread may call these, in a signal handler too. */
#pragma once

#include "abi/causes.h"
#include "agent/core/agent.h"

/* The descriptors that a call watches. Start with zeros. */
struct watched {
    uint8_t kind; /* The one that says most. */
    bool has_pair;
};

/* Forgets all that is known, as a session begins. */
void descriptors_reset(void);
/* The descriptors from `first` to `last` are about to be closed or replaced. */
void descriptors_forget(unsigned first, unsigned last);
/* Before an epoll_ctl. */
void descriptors_watch(int epoll, unsigned descriptor, bool is_watched);

/* For a read or a write. The kernel is asked the first time, or if the answer has to be `fresh`. */
enum cause descriptor_cause(unsigned descriptor, bool fresh);

/* Returns whether a further descriptor could change the cause. */
bool watched_add(struct watched *watched, unsigned descriptor);
struct watched watched_by_epoll(unsigned epoll);
enum cause watched_cause(struct watched watched);
/* Whether there are at most such descriptors as a program wakes itself with. A wait that times out is then a sleep. */
bool watched_only_for_wake_ups(struct watched watched);
