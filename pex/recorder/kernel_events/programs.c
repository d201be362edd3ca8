/* What a job has mapped. The kernel tells of each new mapping, and of none that goes. */
#include "recorder/kernel_events/programs.h"

#include "recorder/kernel_events/reader.h"

static void drop_held(struct program *program) {
    while (program->held_count)
        free((char *)program->held[--program->held_count].event.object);
    program->awaits_agent = false;
}

void program_clear(struct program *program) {
    drop_held(program);
    free(program->spans);
    *program = (struct program){0};
}

/* The held events have a writer of their own, since the thread's has gone on in time. */
void program_write_held(struct traced_process *job) {
    struct writer writer = pool_writer(&job->process, FROM_KERNEL, job->process.pid, job->process.entry->name);
    for (size_t at = 0; at < job->program.held_count; at++) {
        const struct held *held = &job->program.held[at];
        if (writer.wanted & BIT(held->event.kind))
            writer_add(&writer, &held->event, (struct stack_cells){0}, ticks_at(job->reader, held->time_ns));
    }
    writer_finish(&writer);
    drop_held(&job->program);
}

static void record(struct traced_task *task, struct event event, uint64_t time_ns) {
    struct program *program = &task->job->program;
    if (program->held_count == COUNT_OF(program->held))
        program_write_held(task->job);
    if (program->awaits_agent && task->job->reader->is_recording) {
        event.object = strcpy(allocate(strlen(event.object)), event.object);
        program->held[program->held_count++] = (struct held){event, time_ns};
    } else if (!program->has_agent) {
        task_record(task, event, time_ns);
    }
}

void program_inherit(struct program *child, const struct program *parent) {
    size_t size = parent->span_count * sizeof *parent->spans;
    *child = (struct program){.spans = allocate(size), .span_count = parent->span_count};
    child->has_agent = parent->has_agent;
    if (size)
        memcpy(child->spans, parent->spans, size);
}

void program_begin(struct traced_process *job) {
    program_write_held(job);
    program_clear(&job->program);
    job->program.is_starting = true;
    job->program.awaits_agent = job->reader->agent_is_preloaded;
}

/* Returns whether the mapping is the code of a file that was not there. A change of access is told as a mapping too. */
static bool take_in(struct traced_process *job, struct span span, bool is_code, const char *path) {
    struct program *program = &job->program;
    const char *session_memory = job->reader->session_memory;
    const char *name = basename(path);
    bool is_agent = !strcmp(name, "libpexagent.so");
    bool is_of_session = !strncmp(path, session_memory, strlen(session_memory));
    if ((is_agent && program->awaits_agent) || (is_of_session && !strcmp(name, "events"))) {
        program->has_agent = true;
        drop_held(program);
    }
    for (size_t at = program->span_count; at--;) {
        struct span *old = &program->spans[at];
        if (old->start >= span.end || span.start >= old->end)
            continue;
        if (old->library && old->library == span.library)
            return false;
        if (old->end > span.end && old->start >= span.start)
            old->start = span.end;
        else
            *old = program->spans[--program->span_count];
    }
    bool is_new = is_code && span.library && *path == '/' && !is_agent && !is_of_session;
    if (is_new || is_agent || is_of_session) {
        program->spans = resize(program->spans, (program->span_count + 1) * sizeof span);
        program->spans[program->span_count++] = (struct span){span.start, span.end, is_new ? span.library : 0};
    }
    return is_new;
}

void program_map(struct traced_task *task, struct span span, uint64_t offset, bool is_code, const char *path,
                 uint64_t time_ns) {
    struct program *program = &task->job->program;
    if (!take_in(task->job, span, is_code, path))
        return;
    struct event load = {.kind = EVENT_LOAD, .object = path, .address = span.start - offset};
    record(task, program->is_starting ? (struct event){.kind = EVENT_EXEC, .object = path} : load, time_ns);
    program->is_starting = false;
}

static void take_in_line(const struct maps_line *line, void *job) {
    take_in(job, (struct span){line->start, line->end, line->inode}, line->is_code, line->path);
}

void program_read(struct traced_process *job) {
    maps_visit(job->process.pid, take_in_line, job);
}

bool program_is_agents(const struct program *program, uint64_t address) {
    for (size_t at = 0; at < program->span_count; at++)
        if (!program->spans[at].library && address >= program->spans[at].start && address < program->spans[at].end)
            return true;
    return false;
}
