/* The two variables that bring the agent into a new program. collector/launch.py sets them for the first. */
#include "libc/environment.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/broker.h"

#define PRELOAD "LD_PRELOAD="
#define SITE "PEXPLORE_SITE="
#define BY_DESCRIPTOR "/proc/self/fd/"

/* Above those that programs use for their own redirections. */
enum { LOWEST_DESCRIPTOR = 200 };

/* Where this copy of the agent was loaded from. It is never taken from a file that another job could write to. */
static const char *own_path = "";

void environment_prepare(void) {
    Dl_info place;
    if (dladdr(environment_prepare, &place))
        own_path = place.dli_fname;
}

static bool is_descriptor(const char *path) {
    return !strncmp(path, BY_DESCRIPTOR, strlen(BY_DESCRIPTOR));
}

static size_t count(char *const environment[]) {
    size_t total = 0;
    while (environment && environment[total])
        total++;
    return total;
}

static char *const *find(char *const environment[], const char *prefix) {
    for (; environment && *environment; environment++)
        if (!strncmp(*environment, prefix, strlen(prefix)))
            return environment;
    return NULL;
}

/* Cuts the agent out of a list of libraries, in place. Returns false if it was the only one. */
static bool remove_agent(char *list) {
    char *name = strstr(list, is_descriptor(own_path) ? own_path : "/libpexagent.so");
    if (!name)
        return true;
    char *start = name, *end = name + strcspn(name, ": ");
    while (start > list && start[-1] != ':' && start[-1] != ' ')
        start--;
    if (start == list && !*end)
        return false;
    if (start > list)
        start--;
    else
        end++;
    memmove(start, end, strlen(end) + 1);
    return true;
}

const char *environment_hide(void) {
    char *const *site = find(environ, SITE), *const *preload = find(environ, PRELOAD);
    /* A new array: the auxiliary vector follows the first one, and some runtimes find it by walking to its end. */
    char **visible = site ? kernel_pages((count(environ) + 1) * sizeof *visible) : NULL;
    if (!visible)
        return NULL;
    environment_prepare();
    if (is_descriptor(own_path))
        KERNEL(close, atoi(own_path + strlen(BY_DESCRIPTOR)));
    size_t kept = 0;
    for (char **entry = environ; *entry; entry++)
        if (entry != site && (entry != preload || remove_agent(*entry + strlen(PRELOAD))))
            visible[kept++] = *entry;
    environ = visible;
    return *site + strlen(SITE);
}

bool environment_is_free(char *const environment[]) {
    return session_is_open() && !find(environment, SITE);
}

bool environment_asks_for_listing(char *const environment[]) {
    return find(environment, "LD_TRACE_LOADED_OBJECTS=");
}

/* The loader complains aloud of a library that it cannot read or map. `access` judges by the real user, and without
 * the capabilities that the exec will drop. */
static bool can_load(const char *path) {
    struct statfs disk = {0};
    return KERNEL(access, path, R_OK) == 0 && KERNEL(statfs, path, &disk) == 0 && !(disk.f_flags & ST_NOEXEC);
}

static bool pass_by_descriptor(struct passage *passage) {
    long fd = -1;
    if (!broker_ask("agent", &passage->paths, &fd) || fd < 0)
        return false;
    passage->descriptor = KERNEL(fcntl, fd, F_DUPFD, LOWEST_DESCRIPTOR);
    KERNEL(close, fd);
    snprintf(passage->paths.agent_path, sizeof passage->paths.agent_path, BY_DESCRIPTOR "%ld", passage->descriptor);
    return can_load(passage->paths.agent_path);
}

bool passage_open(struct passage *passage, enum passage_needs needs) {
    passage->descriptor = -1;
    strcpy(passage->paths.site, session.site);
    *stpncpy(passage->paths.agent_path, own_path, sizeof passage->paths.agent_path - 1) = 0;
    bool is_in_reach = (uid_t)KERNEL(geteuid) == session.site_user && KERNEL(access, session.site, X_OK) == 0 &&
                       !is_descriptor(own_path) && can_load(own_path);
    if (is_in_reach && !(needs == FOR_ANY_USER && KERNEL(geteuid) == 0))
        return true;
    if (needs == FOR_ANY_USER)
        broker_admit_other_users();
    if (!broker_ask("", &passage->paths, NULL))
        return is_in_reach;
    if (can_load(passage->paths.agent_path) || (needs == FOR_NEXT_PROGRAM && pass_by_descriptor(passage)))
        return true;
    passage_close(passage);
    return false;
}

void passage_close(struct passage *passage) {
    if (passage->descriptor >= 0)
        KERNEL(close, passage->descriptor);
    passage->descriptor = -1;
}

size_t environment_room(char *const environment[]) {
    char *const *preload = find(environment, PRELOAD);
    size_t text = (preload ? strlen(*preload) : 0) + sizeof PRELOAD + sizeof SITE + sizeof(struct passage);
    return count(environment) + 3 + text / sizeof(char *) + 1;
}

char **environment_extend(char *const environment[], const struct passage *passage, char *room[]) {
    size_t total = count(environment);
    char *const *preload = find(environment, PRELOAD);
    for (size_t i = 0; i < total; i++)
        room[i] = environment[i];
    /* The agent goes last, so that the program's own libraries keep their place. */
    char *text = (char *)(room + total + 3);
    room[preload ? (size_t)(preload - environment) : total++] = text;
    text = preload ? stpcpy(stpcpy(text, *preload), ":") : stpcpy(text, PRELOAD);
    text = stpcpy(text, passage->paths.agent_path) + 1;
    room[total++] = text;
    strcpy(stpcpy(text, SITE), passage->paths.site);
    room[total] = NULL;
    return room;
}
