/* The two variables that bring the agent into a new program. runner/launch.py sets them for the first. */
#include "agent/interposers/process/environment.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/core/broker.h"
#include "agent/loader/agent_file.h"

#define PRELOAD "LD_PRELOAD="
#define SITE "PEXPLORE_SITE="

/* Above those that programs use for their own redirections. */
enum { LOWEST_DESCRIPTOR = 200 };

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
    char *name = strstr(list, agent_path_is_temporary() ? agent_path : "/libpexagent.so");
    if (!name)
        return true;
    char *start = name, *end = name;
    while (*end && *end != ':' && *end != ' ')
        end++;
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
    if (!site)
        return NULL;
    kernel_stock_pages();
    /* A new array: the auxiliary vector follows the first one, and some runtimes find it by walking to its end. */
    char **visible = kernel_pages((count(environ) + 1) * sizeof *visible);
    if (!visible)
        return NULL;
    agent_file_prepare();
    agent_file_release();
    size_t kept = 0;
    for (char **entry = environ; *entry; entry++)
        if (entry != site && (entry != preload || remove_agent(*entry + strlen(PRELOAD))))
            visible[kept++] = *entry;
    environ = visible;
    return *site + strlen(SITE);
}

/* Most pointers lie in the page of the one before, which spares a system call. */
static bool can_read(const void *address, uintptr_t *known_page) {
    uintptr_t page = (uintptr_t)address & -PAGE;
    return page && (page == *known_page || kernel_can_read_page(*known_page = page));
}

bool environment_can_be_read(char *const environment[]) {
    uintptr_t array_page = 0, text_page = 0;
    while (environment && can_read(environment, &array_page) && *environment && can_read(*environment, &text_page))
        environment++;
    return !environment || (kernel_can_read(environment, sizeof *environment) && !*environment);
}

bool environment_is_free(char *const environment[]) {
    return session_is_open() && !find(environment, SITE);
}

bool environment_asks_for_listing(char *const environment[]) {
    return find(environment, "LD_TRACE_LOADED_OBJECTS=");
}

/* With no /proc, the path of a descriptor works only while the runner escorts the program's loader. */
static bool is_escorted(long descriptor) {
    char request[32];
    struct broker_answer answer;
    snprintf(request, sizeof request, "%ld %ld", KERNEL(gettid), descriptor);
    return descriptor >= 0 && agent_has_companions() && broker_ask(BROKER_ESCORT, request, &answer, NULL);
}

static bool pass_by_descriptor(struct handover *handover, long fd, bool with_escort) {
    handover->descriptor = KERNEL(fcntl, fd, F_DUPFD, LOWEST_DESCRIPTOR);
    snprintf(handover->paths.agent_path, sizeof handover->paths.agent_path, BY_DESCRIPTOR "%ld", handover->descriptor);
    if (with_escort ? is_escorted(handover->descriptor) : agent_can_be_loaded(handover->paths.agent_path))
        return true;
    handover_close(handover);
    return false;
}

static bool pass_by_copy(struct handover *handover) {
    return broker_ask(BROKER_COPY, "", &handover->paths, NULL) && agent_can_be_loaded(handover->paths.agent_path);
}

bool handover_open(struct handover *handover, enum handover_needs needs) {
    handover->descriptor = -1;
    strcpy(handover->paths.site, session.site);
    *stpncpy(handover->paths.agent_path, agent_path, sizeof handover->paths.agent_path - 1) = 0;
    bool is_in_reach = (uid_t)KERNEL(geteuid) == session.site_user && kernel_access(session.site, X_OK) == 0 &&
                       !agent_path_is_temporary() && agent_can_be_loaded(agent_path);
    if (is_in_reach && !(needs == FOR_ANY_USER && KERNEL(geteuid) == 0))
        return true;
    if (needs == FOR_ANY_USER)
        broker_admit_other_users();
    if (has_other_threads() && broker_ask(BROKER_FILE, "agent", &handover->paths, NULL) &&
        agent_can_be_loaded(handover->paths.agent_path))
        return true;
    long fd = -1;
    if (!broker_ask(BROKER_FILE, "agent", &handover->paths, &fd))
        return is_in_reach;
    if (fd < 0 && kernel_access(handover->paths.site, X_OK) < 0)
        return false; /* The new program would have no descriptor left to get the site's files with. */
    bool keeps_descriptor = needs == FOR_NEXT_PROGRAM && fd >= 0;
    bool is_passed = agent_can_be_loaded(handover->paths.agent_path) ||
                     (keeps_descriptor && pass_by_descriptor(handover, fd, false)) ||
                     (needs != FOR_ANY_USER && pass_by_copy(handover)) ||
                     (keeps_descriptor && pass_by_descriptor(handover, fd, true));
    if (fd >= 0)
        KERNEL(close, fd);
    return is_passed;
}

void handover_close(struct handover *handover) {
    if (handover->descriptor >= 0)
        KERNEL(close, handover->descriptor);
    handover->descriptor = -1;
}

size_t environment_room(char *const environment[]) {
    char *const *preload = find(environment, PRELOAD);
    size_t text = (preload ? strlen(*preload) : 0) + sizeof PRELOAD + sizeof SITE + sizeof(struct handover);
    return count(environment) + 3 + text / sizeof(char *) + 1;
}

char **environment_extend(char *const environment[], const struct handover *handover, char *room[]) {
    size_t total = count(environment);
    char *const *preload = find(environment, PRELOAD);
    for (size_t i = 0; i < total; i++)
        room[i] = environment[i];
    /* The agent goes last, so that the program's own libraries keep their place. */
    char *text = (char *)(room + total + 3);
    room[preload ? (size_t)(preload - environment) : total++] = text;
    text = preload ? stpcpy(stpcpy(text, *preload), ":") : stpcpy(text, PRELOAD);
    text = stpcpy(text, handover->paths.agent_path) + 1;
    room[total++] = text;
    strcpy(stpcpy(text, SITE), handover->paths.site);
    room[total] = NULL;
    return room;
}
