/* Reads the facts of a child that is in many groups, and the first process of its PID namespace. */
#include <assert.h>
#include <grp.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/core/proc.h"

int main(void) {
    gid_t groups[2000];
    for (size_t at = 0; at < COUNT_OF(groups); at++)
        groups[at] = 1000000000 + at;
    if (setgroups(COUNT_OF(groups), groups) || unshare(CLONE_NEWPID))
        return 99;
    pid_t child = fork();
    assert(child >= 0);
    if (!child)
        return pause();
    struct process_facts facts;
    bool is_read = read_facts(child, &facts);
    kill(child, SIGKILL);
    wait(NULL);
    assert(is_read && facts.leader == child && facts.own_id == 1);
}
