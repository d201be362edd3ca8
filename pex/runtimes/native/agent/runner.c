/* What a job asks of the runner, through a named pipe in the site. runtimes/native/requests.py answers. */
#include "runtimes/native/agent/runner.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/attach/attach.h"
#include "agent/core/journal.h"
#include "agent/core/text.h"

enum { PATIENCE_MS = 120000 };

/* Opening a pipe for writing alone fails at once if it has no reader. */
static bool runner_listens(void) {
    return session_is_open() && session_with_file("requests", O_WRONLY | O_NONBLOCK, NULL, NULL) > 0;
}

static bool write_request(long fd, void *request) {
    return KERNEL(write, fd, request, sizeof(struct runner_request)) == sizeof(struct runner_request);
}

/* The pipe is opened for reading too, so that a write can never raise SIGPIPE. */
static bool send_request(struct runner_request *request) {
    request->pid = session.job_pid;
    return runner_listens() && session_with_file("requests", O_RDWR | O_NONBLOCK, write_request, request) > 0;
}

/* The pauses grow, as each look may be a request to the runner's broker. */
static bool keep_waiting(int *waited_ms) {
    int pause_ms = clamp(*waited_ms / 16, 1, 50);
    kernel_sleep_ms(pause_ms);
    return (*waited_ms += pause_ms) < PATIENCE_MS && runner_listens();
}

/* The program runs on while the thread that attaches the agent waits. */
static void note_wait(enum journal_kind kind) {
    if (!attach_is_under_way())
        journal_waiting(kind);
}

/* The same for every job that has loaded this very file. */
static uint64_t key_of(const struct module *module) {
    struct stat file = {0};
    kernel_stat(module->is_executable && getauxval(AT_BASE) ? "/proc/self/exe" : module->path, &file);
    int64_t identity[] = {file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
    uint64_t key = module_digest(module_build_of(&module->object), module->path, strlen(module->path));
    return module_digest(key, identity, sizeof identity);
}

struct plan_file {
    bool is_wanted;
    long address;
    size_t size;
};

static bool map_plan_file(long fd, void *argument) {
    struct plan_file *plan = argument;
    struct stat file = {0};
    KERNEL(fstat, fd, &file);
    if (plan->is_wanted)
        plan->address = KERNEL(mmap, 0, plan->size = file.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    return true;
}

static bool map_plan(struct module *module, const char *name) {
    struct plan_file plan = {!module->plan, -1, 0};
    bool exists = session_with_file(name, O_RDONLY, map_plan_file, &plan) > 0;
    if (plan.address >= 0)
        module_take_plan(module, (void *)plan.address, plan.size);
    return exists;
}

/* A module that has its plan from an earlier session keeps it, but still asks: the runner notes what it covers. */
bool runner_plan(struct module *module, enum request_kind kind) {
    struct runner_request request = {.kind = kind, .address = module->start, .number = key_of(module) + kind};
    char name[32];
    request.number |= BIT(63); /* The name has 16 digits. */
    append_number(append_text(name, "plans/"), request.number, 16);
    memcpy(request.name, module->name, strnlen(module->name, sizeof request.name - 1));
    int waited_ms = 0;
    if (!map_plan(module, name)) {
        note_wait(JOB_WAITING);
        if (send_request(&request))
            while (!map_plan(module, name) && keep_waiting(&waited_ms))
                continue;
        note_wait(JOB_ANSWERED);
    }
    return module->plan && module->plan->version == PLAN_VERSION;
}

/* A runner that may not write to our memory cannot answer there, and leaves a file beside the plans. */
static bool was_refused(const struct runner_request *request) {
    char name[sizeof request->name + sizeof "plans/"];
    strcpy(stpcpy(name, "plans/"), request->name);
    return session_with_file(name, O_RDONLY, NULL, NULL) > 0;
}

bool runner_patch(const struct patch *patches, size_t count) {
    static volatile uint32_t answer;
    struct runner_request request = {
        .kind = WANT_PATCHES, .address = (uintptr_t)patches, .number = count, .answer = (uintptr_t)&answer};
    int waited_ms = 0;
    answer = 0;
    snprintf(request.name, sizeof request.name, "%016lx", ticks());
    note_wait(JOB_WAITING);
    if (send_request(&request))
        while (!answer && keep_waiting(&waited_ms) && !was_refused(&request))
            continue;
    note_wait(JOB_ANSWERED);
    return answer == PATCHES_WRITTEN;
}

void runner_visit_sleepers(void (*function)(long number, long a, long b, long c, long d, long e)) {
    send_request(&(struct runner_request){.kind = WANT_VISITS, .address = (uintptr_t)function});
}
