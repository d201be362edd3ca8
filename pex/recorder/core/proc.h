/* Reading a process's files in /proc. */
#pragma once

#include "recorder/core/base.h"

enum { TASK_NAME_SIZE = 16 };

/* Fields of /proc/PID/stat and of /proc/PID/status. */
struct process_facts {
    pid_t leader, parent, own_id;
    uint32_t uid;
    uint64_t born;
    bool has_not_execed, is_exiting, is_zombie, is_running, is_uninterruptible;
    char name[TASK_NAME_SIZE];
};

/* These return false if the thread is gone. `read_stat` leaves out `leader`, `own_id` and `uid`, and is quicker. */
bool read_stat(pid_t pid, pid_t tid, struct process_facts *facts);
bool read_facts(pid_t tid, struct process_facts *facts);
bool read_thread_name(pid_t pid, pid_t tid, char name[TASK_NAME_SIZE]);

/* The ids of the process's threads, with 0 after the last. The caller frees them. `error` may be NULL. Otherwise it
 * is set to the errno of a failure, or to 0. A process that is gone has no threads, which is no failure. */
pid_t *list_threads(pid_t pid, int *error);

struct maps_line {
    uint64_t start, end, offset, inode;
    bool is_code;
    const char *path; /* Good until the visitor returns. */
};

/* A job that has ended, or may not be looked into, has no lines. */
void maps_visit(pid_t pid, void (*visit)(const struct maps_line *line, void *argument), void *argument);
