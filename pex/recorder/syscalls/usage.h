/* The bytes and the memory of jobs. With no agent in it, a job says nothing of these as it ends. */
#pragma once

#include "recorder/syscalls/counter.h"

/* Each takes a tracepoint's data. */
void usage_note_transfer(const struct counter *counter, const struct counted_task *task, const char *data);
void usage_note_memory(const struct counter *counter, const struct counted_task *task, const char *data);
