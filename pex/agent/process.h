/* The life of the process: entering a session, forking and exiting. */
#pragma once

#include "agent/core/session.h"

/* Joins the session at this site, at the level of the job. */
bool process_join(const char *site);
/* This call has to come before the first `objects_walk` in a job that has threads. */
void process_watch_forks(void);

/* Around a fork: the first, and then one of the other two. */
void process_before_fork(void);
void process_after_fork(void);
void process_in_child(void);

void process_follow_unseen_fork(void);

/* A child that was made by a system call of the program's own runs none of the above. It joins the session here. */
HOT void process_notice_fork(void) {
    if (unlikely(!fork_guard.mask))
        process_follow_unseen_fork();
}

void process_exiting(int status);
