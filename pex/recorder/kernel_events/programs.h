/* What a job has mapped: its program, its libraries, and what is the agent's. */
#pragma once

#include "agent/events/writer.h"

struct process;
struct task;

struct span {
    uint64_t start, end;
    uint64_t library; /* Its inode. 0 for what is the agent's. */
};

struct program {
    struct span *spans;
    size_t span_count;
    bool is_starting;  /* Its executable is the next code to be mapped. */
    bool awaits_agent; /* Which would record the start itself. Meanwhile those events are held. */
    bool has_agent;    /* Which records the job's forks, exits and loads. */
    struct held {
        struct event event;
        uint64_t time_ns;
    } held[8];
    size_t held_count;
};

/* `memory` is the session's directory. With `is_preloaded`, its jobs hand the agent on to the programs they start. */
void programs_configure(const char *memory, bool is_preloaded);

/* For a job that was running already. */
void program_read(struct process *process);
void program_inherit(struct program *child, const struct program *parent);
void program_begin(struct process *process);
void program_map(struct task *task, struct span span, uint64_t offset, bool is_code, const char *path,
                 uint64_t time_ns);
bool program_is_agents(const struct program *program, uint64_t address);
/* No agent is coming. */
void program_write_held(struct process *process);
void program_clear(struct program *program);
