/* The two variables that bring the agent into a new program. collector/launch.py sets them for the first. */
#include "libc/environment.h"

#include <string.h>
#include <unistd.h>

#include "core/session.h"

#define PRELOAD "LD_PRELOAD="
#define SITE "PEXPLORE_SITE="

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
    char *name = strstr(list, "/libpexagent.so");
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
    size_t kept = 0;
    for (char **entry = environ; *entry; entry++)
        if (entry != site && (entry != preload || remove_agent(*entry + strlen(PRELOAD))))
            visible[kept++] = *entry;
    environ = visible;
    return *site + strlen(SITE);
}

bool environment_can_pass_on(char *const environment[]) {
    /* An environment that names a site already comes from a pex that runs under this one, and is left to it. */
    if (!session_is_open() || find(environment, SITE))
        return false;
    /* The loader complains aloud of a library that it cannot read, as after a chroot or a change of user. */
    bool in_reach = KERNEL(access, control.agent_path, R_OK) == 0 && KERNEL(access, session.site, X_OK) == 0;
    if (!in_reach)
        session_report(TROUBLE_NO_ACCESS);
    return in_reach;
}

size_t environment_room(char *const environment[]) {
    char *const *preload = find(environment, PRELOAD);
    size_t text =
        (preload ? strlen(*preload) : 0) + sizeof PRELOAD + sizeof control.agent_path + sizeof SITE + SITE_PATH_SIZE;
    return count(environment) + 3 + text / sizeof(char *) + 1;
}

char **environment_extend(char *const environment[], char *room[]) {
    size_t total = count(environment);
    char *const *preload = find(environment, PRELOAD);
    for (size_t i = 0; i < total; i++)
        room[i] = environment[i];
    /* The agent goes last, so that the program's own libraries keep their place. */
    char *text = (char *)(room + total + 3);
    room[preload ? (size_t)(preload - environment) : total++] = text;
    text = preload ? stpcpy(stpcpy(text, *preload), ":") : stpcpy(text, PRELOAD);
    text = stpcpy(text, (const char *)control.agent_path) + 1;
    room[total++] = text;
    strcpy(stpcpy(text, SITE), session.site);
    room[total] = NULL;
    return room;
}
