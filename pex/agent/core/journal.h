/* What a job tells the runner about itself and its children. Safe in a signal handler and in a vfork child. */
#pragma once

#include <sys/resource.h>

#include "agent/core/session.h"

/* Where the whole job's file I/O is counted: in its data area if it has one, so that it survives a kill. */
SHARED struct file_io *job_io;
void journal_count_io_in(struct file_io *counters);

/* Spares reading the command again, at each fork and exit, for as long as this text has not changed. */
void journal_watch_title(const char *first_argument);

void journal_began(void);
/* On the thread that has attached the agent, once the hooks are in. `own_ns` is the CPU time of that. */
void journal_joined(int64_t own_ns);
/* The agent has started a thread of its own. */
void journal_own_thread(pid_t tid);
/* JOB_WAITING or JOB_ANSWERED. */
void journal_waiting(enum journal_kind kind);
/* `parent` is as the runner knows it. */
void journal_forked(pid_t parent);
void journal_launched(pid_t pid, pid_t parent, int preload, const char *path, char *const arguments[]);
/* JOB_EXECUTING or JOB_EXITING. */
void journal_leaving(enum journal_kind kind, int status);
/* `parent` is 0 for what may be a thread that this job traces, and no child. */
void journal_reaped(pid_t pid, pid_t parent, int status, const struct rusage *usage, const struct file_io *io);
/* Leaves a warning for the report: a sentence whose subject is the job, such as "has no figures for...". */
void journal_note(const char *sentence);
/* As `journal_note`, when an unknown number of calls or events that the session asked for will be missing. */
void journal_lost_calls(const char *sentence);
void journal_note_as(enum note_kind kind, const char *sentence);
/* Whether this child, which is not reported as reaped yet, is known to have written its exit to the journal. */
bool journal_has_exit(pid_t child);
