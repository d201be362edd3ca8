/* The exec and spawn functions: they bring the agent into the new program, whatever environment it is given. */
#include "agent/interposers/process/exec.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/calls/time/clock.h"
#include "agent/core/broker.h"
#include "agent/core/journal.h"
#include "agent/core/own_stack.h"
#include "agent/events/process/lifecycle.h"
#include "agent/heap/resident/resident.h"
#include "agent/interposers/interposer.h"
#include "agent/interposers/process/environment.h"
#include "agent/interposers/process/executable.h"
#include "agent/process.h"
#include "agent/waits/waits.h"

struct launch {
    const char *path;
    bool is_on_path; /* `path` is a name to be looked for in PATH. */
    char *const *arguments, *const *environment;
    enum handover_needs needs;
    pid_t child; /* Of a spawn. */
    enum preload preload;
    bool extend, is_marked;
    struct rlimit unmarked;
    struct handover handover;
};

static void examine(void *argument) {
    struct launch *launch = argument;
    char *const *environment = launch->environment, found[PATH_MAX];
    process_notice_fork();
    bool is_sound = session_is_open() && launch->path && environment_can_be_read(environment);
    const char *path = is_sound && launch->is_on_path ? executable_search(launch->path, found) : launch->path;
    launch->preload = is_sound ? executable_preload(path, launch->arguments) : NOT_RUNNABLE;
    if (launch->preload == PRELOAD_WORKS && environment_asks_for_listing(environment))
        launch->preload = RUNS_NOTHING;
    launch->handover.descriptor = -1;
    if ((launch->preload != PRELOAD_WORKS && launch->preload != PRELOAD_PASSES_THROUGH) ||
        !environment_is_free(environment))
        return;
    launch->extend =
        handover_open(&launch->handover, launch->preload == PRELOAD_PASSES_THROUGH ? FOR_ANY_USER : launch->needs);
    if (!launch->extend && launch->preload == PRELOAD_WORKS)
        launch->preload = OUT_OF_REACH;
}

/* A program that gets no variable is marked, so that the runner knows its orphans. */
static void mark(struct launch *launch) {
    enum preload preload = launch->preload;
    if ((preload == PRELOAD_REFUSED || preload == CHANGES_IDENTITY || preload == OUT_OF_REACH || preload == NO_ROOM) &&
        !broker_is_forbidden)
        launch->is_marked = KERNEL(prlimit64, 0, RLIMIT_LOCKS, &((struct rlimit){control.orphan_mark, RLIM_INFINITY}),
                                   &launch->unmarked) == 0;
}

static void finish(struct launch *launch) {
    handover_close(&launch->handover);
    if (launch->is_marked)
        KERNEL(prlimit64, 0, RLIMIT_LOCKS, &launch->unmarked, NULL);
}

/* Declares `launch`, and makes `environment` the one to use. A macro, because the copy lives in the caller's frame. */
#define PREPARE(file, searches, what)                                                                                  \
    struct launch launch = {                                                                                           \
        .path = file, .is_on_path = searches, .arguments = arguments, .environment = environment, .needs = what};      \
    own_stack_run(examine, &launch);                                                                                   \
    mark(&launch);                                                                                                     \
    char *room[launch.extend ? environment_room(environment) : 1];                                                     \
    if (launch.extend)                                                                                                 \
    environment = environment_extend(environment, &launch.handover, room)

/* A program that will not speak for itself is announced by its launcher. */
static void announce(const struct launch *launch, pid_t pid, pid_t parent) {
    if (launch->preload != NOT_RUNNABLE && !(launch->extend && launch->preload == PRELOAD_WORKS))
        journal_launched(pid, parent, launch->preload, launch->path, launch->arguments);
}

static void before_exec(void *argument) {
    const struct launch *launch = argument;
    if (launch->preload == NOT_RUNNABLE)
        return;
    pid_t pid = KERNEL(getpid);
    if (pid == session.pid) {
        resident_review(BEFORE_END, NULL);
        clock_note_end();
        journal_leaving(JOB_EXECUTING, 0);
    } else {
        lifecycle_vforked(pid);
    }
    announce(launch, pid, KERNEL(getppid));
}

static void begin_exec(struct launch *launch) {
    own_stack_run(before_exec, launch);
    if (session_is_open() && KERNEL(getpid) != session.pid) /* After a vfork, the parent has been waiting for this. */
        waits_note_call((enum wait_rule)CAUSE_CHILD, NULL);
}

static void begin_again(void *unused) {
    (void)unused;
    journal_began();
}

/* An exec returns only if it has failed. The job is then still what it was, whatever has been announced. */
static int after_exec(struct launch *launch, int result) {
    finish(launch);
    if (launch->preload != NOT_RUNNABLE && KERNEL(getpid) == session.pid)
        own_stack_run(begin_again, NULL);
    return result;
}

INTERPOSER(int, execve, (const char *path, char *const arguments[], char *const environment[])) {
    PREPARE(path, false, FOR_NEXT_PROGRAM);
    begin_exec(&launch);
    return after_exec(&launch, REAL(execve)(path, arguments, environment));
}

INTERPOSER(int, execvpe, (const char *name, char *const arguments[], char *const environment[])) {
    PREPARE(name, true, FOR_NEXT_PROGRAM);
    begin_exec(&launch);
    return after_exec(&launch, REAL(execvpe)(name, arguments, environment));
}

INTERPOSER(int, fexecve, (int fd, char *const arguments[], char *const environment[])) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    PREPARE(path, false, FOR_NEXT_PROGRAM);
    begin_exec(&launch);
    return after_exec(&launch, REAL(fexecve)(fd, arguments, environment));
}

/* The system call is made here, as glibc has had a function for it only since 2.34. */
int exec_at(int folder, const char *name, char *const arguments[], char *const environment[], int flags) {
    bool is_readable = session_is_open() && kernel_can_read(name, 1);
    bool is_relative = is_readable && *name != '/' && folder != AT_FDCWD;
    char path[32 + (is_relative ? strnlen(name, PATH_MAX) : 0)];
    if (is_relative)
        snprintf(path, sizeof path, "/proc/self/fd/%d%s%s", folder, *name ? "/" : "", name);
    PREPARE(is_relative ? path : is_readable ? name : NULL, false, FOR_NEXT_PROGRAM);
    begin_exec(&launch);
    errno = folder == AT_FDCWD && !flags ? -KERNEL(execve, name, arguments, environment)
                                         : -KERNEL(execveat, folder, name, arguments, environment, flags);
    return after_exec(&launch, -1);
}

INTERPOSER(int, execveat,
           (int folder, const char *name, char *const arguments[], char *const environment[], int flags)) {
    return exec_at(folder, name, arguments, environment, flags);
}

INTERPOSER(int, execv, (const char *path, char *const arguments[])) {
    return execve(path, arguments, environ);
}

INTERPOSER(int, execvp, (const char *name, char *const arguments[])) {
    return execvpe(name, arguments, environ);
}

typedef int exec_function(const char *, char *const[], char *const[]);

static int exec_listed(exec_function *exec, const char *path, const char *first, va_list rest, bool has_environment) {
    size_t count = 1;
    va_list counting;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, char *))
        count++;
    va_end(counting);
    char *arguments[count];
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    return exec(path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LISTED(name, exec, has_environment)                                                                       \
    INTERPOSER(int, name, (const char *path, const char *first, ...)) {                                                \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        int result = exec_listed(exec, path, first, rest, has_environment);                                            \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }

EXEC_LISTED(execl, execve, false)
EXEC_LISTED(execle, execve, true)
EXEC_LISTED(execlp, execvpe, false)

typedef typeof(posix_spawn) spawn_function;

/* Whether one of the actions is `closefrom`. The actions' structure is private to glibc, and has not changed since it
 * had one. */
static bool closes_descriptors(const posix_spawn_file_actions_t *actions) {
    enum { CLOSE_FROM = 5 };
    const struct {
        int kind;
        uint64_t arguments[3];
    } *list = actions ? (const void *)actions->__actions : NULL;
    for (int i = 0; list && i < actions->__used; i++)
        if (list[i].kind == CLOSE_FROM)
            return true;
    return false;
}

static pid_t pid_of_pidfd(int fd) {
    char path[48];
    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", fd);
    return kernel_read_number(path, "Pid:");
}

static void announce_spawn(void *argument) {
    const struct launch *launch = argument;
    announce(launch, launch->child, KERNEL(getpid));
}

static int spawn(spawn_function *real, bool gives_pidfd, bool searches, pid_t *child, const char *name,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const arguments[], char *const environment[]) {
    PREPARE(name, searches, closes_descriptors(actions) ? FOR_LATER_PROGRAM : FOR_NEXT_PROGRAM);
    pid_t pid;
    uint64_t since = ticks();
    int error = real(child ?: &pid, name, actions, attributes, arguments, environment);
    finish(&launch);
    if (error)
        return error;
    pid = child ? *child : pid;
    launch.child = gives_pidfd ? pid_of_pidfd(pid) : pid;
    lifecycle_forked(launch.child, since);
    own_stack_run(announce_spawn, &launch);
    return 0;
}

/* The C library's own calls come from wordexp, system and popen. */
INTERPOSER_BELOW(DETOUR_ALL_CALLS, int, posix_spawn,
                 (pid_t * child, const char *path, const posix_spawn_file_actions_t *actions,
                  const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]),
                 (child, path, actions, attributes, arguments, environment)) {
    return spawn(REAL(posix_spawn), false, false, child, path, actions, attributes, arguments, environment);
}

bool exec_sees_shell_start(void) {
    return posix_spawn_interposer.bypass && strverscmp(gnu_get_libc_version(), "2.29") >= 0;
}

INTERPOSER_BELOW(DETOUR_OUTER_CALLS, int, posix_spawnp,
                 (pid_t * child, const char *name, const posix_spawn_file_actions_t *actions,
                  const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]),
                 (child, name, actions, attributes, arguments, environment)) {
    return spawn(REAL(posix_spawnp), false, true, child, name, actions, attributes, arguments, environment);
}

/* glibc 2.39 has pidfd_spawn and pidfd_spawnp. */
#define PIDFD_SPAWN(function, searches)                                                                                \
    static spawn_function function##_replacement;                                                                      \
    static struct interposer function##_interposer __attribute__((section("pex_interposers"), used)) = {               \
        .name = #function, .replacement = function##_replacement, .is_unexported = true};                              \
    static int function##_replacement(int *fd, const char *name, const posix_spawn_file_actions_t *actions,            \
                                      const posix_spawnattr_t *attributes, char *const arguments[],                    \
                                      char *const environment[]) {                                                     \
        return spawn(function##_interposer.bypass ?: function##_interposer.real, true, searches, fd, name, actions,    \
                     attributes, arguments, environment);                                                              \
    }

PIDFD_SPAWN(pidfd_spawn, false)
PIDFD_SPAWN(pidfd_spawnp, true)
