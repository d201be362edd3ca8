/* Changing user. The job will need the runner's broker afterwards, to find that user's site. */
#include <unistd.h>

#include "agent/core/broker.h"
#include "agent/interposers/interposer.h"

#define CHANGES_USER(name, parameters, arguments)                                                                      \
    INTERPOSER(int, name, parameters) {                                                                                \
        broker_admit_other_users();                                                                                    \
        return REAL(name) arguments;                                                                                   \
    }

CHANGES_USER(setuid, (uid_t user), (user))
CHANGES_USER(seteuid, (uid_t effective), (effective))
CHANGES_USER(setreuid, (uid_t real, uid_t effective), (real, effective))
CHANGES_USER(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
