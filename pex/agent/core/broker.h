/* Asking the runner for what this process cannot get by itself, after a change of user, root directory or namespace.
 * runner/broker.py answers. Safe in a signal handler and in a vfork child. */
#pragma once

#include "abi/broker.h"
#include "agent/core/session.h"

/* Set once the job is in a seccomp sandbox that would not allow sockets, or not those that listen. */
SHARED bool broker_is_forbidden, listening_is_forbidden;

/* Before one of root's jobs may become another user. Until then only root can reach the socket by its path, which is
 * the only way to it from another network namespace. */
void broker_admit_other_users(void);

/* False if no runner answers. `fd`, if it is given, gets the named file, closed on exec, or a negative number. The
 * caller has to be inside `with_descriptors` for that, unless the job is to have the file.
 * BROKER_COPY asks for a copy of the agent under this root directory. Its path is empty if it has nowhere to go. */
bool broker_ask(enum broker_request_kind kind, const char *name, struct broker_answer *answer, long *fd);

/* An abstract name is of one network namespace. A job that enters another opens a socket of that name there, and hands
 * it to the runner, which it can then reach whatever it mounts. It connects before, as it may change its mounts too.
 * One with other threads connects afterwards, and gets a negative number here. */
long broker_connect(void);
/* Closes the connection, which may be negative. */
void broker_extend(long connection);
