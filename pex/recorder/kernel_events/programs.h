/* What a job has mapped: its program, its libraries, and what is the agent's. */
#pragma once

#include "agent/events/writer.h"

struct traced_process;
struct traced_task;

struct span {
    uint64_t start, end;
    uint64_t library; /* The file's inode. 0 for what is the agent's. */
};

struct program {
    struct span *spans;
    size_t span_count;
    bool is_starting;  /* The executable is the next code to be mapped. */
    bool awaits_agent; /* The agent would record the start itself, so those events are held meanwhile. */
    bool has_agent;    /* The agent records the job's forks, exits and loads. */
    struct held {
        struct event event;
        uint64_t time_ns;
    } held[8];
    size_t held_count;
};

/* For a job that was running already. */
void program_read(struct traced_process *job);
void program_inherit(struct program *child, const struct program *parent);
void program_begin(struct traced_process *job);
void program_map(struct traced_task *task, struct span span, uint64_t offset, bool is_code, const char *path,
                 uint64_t time_ns);
bool program_is_agents(const struct program *program, uint64_t address);
/* Writes the held events, once no agent is coming. */
void program_write_held(struct traced_process *job);
void program_clear(struct program *program);
