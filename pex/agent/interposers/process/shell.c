/* system and popen. They start the shell with `environ` as it is, and changing that would race with other threads.
 * So unless a detour shows us that start, the command is wrapped: the shell sets our variables and replaces itself with
 * one that runs the real command. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/core/kernel.h"
#include "agent/events/process/lifecycle.h"
#include "agent/events/trace.h"
#include "agent/interposers/interposer.h"
#include "agent/interposers/process/environment.h"
#include "agent/interposers/process/exec.h"
#include "agent/interposers/process/executable.h"

enum { LONGEST_ARGUMENT = 32 * PAGE };

static void put_quoted(FILE *out, const char *text) {
    fputs(" '", out);
    for (; *text; text++)
        *text == '\'' ? fputs("'\\''", out) : fputc(*text, out);
    fputc('\'', out);
}

/* NULL if the command is to run as it is. */
static char *wrapped(const char *command) {
    struct handover handover;
    if (!command || strlen(command) >= LONGEST_ARGUMENT || !environment_is_free(environ) ||
        executable_preload("/bin/sh", NULL) != PRELOAD_WORKS)
        return NULL;
    if (!handover_open(&handover, FOR_LATER_PROGRAM)) {
        session_report(TROUBLE_NO_ACCESS);
        return NULL;
    }
    char *preload = getenv("LD_PRELOAD"), *text = NULL;
    char *own[] = {preload ? preload - strlen("LD_PRELOAD=") : NULL, NULL}, *room[environment_room(own)];
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fputs("export", out);
    for (char **variable = environment_extend(own, &handover, room); *variable; variable++)
        put_quoted(out, *variable);
    fputs("; exec /bin/sh -c", out);
    put_quoted(out, command);
    fputs(" sh", out);
    if (fclose(out) == 0 && size < LONGEST_ARGUMENT)
        return text;
    free(text);
    return NULL;
}

static void quietly_free(char *text) {
    trace_muted++;
    free(text);
    trace_muted--;
}

bool shell_is_go_between(void) {
    static const char START[] = "\0export 'LD_PRELOAD=";
    char command[64];
    return memmem(command, kernel_read_file("/proc/self/cmdline", command, sizeof command), START, sizeof START - 1);
}

INTERPOSER(int, system, (const char *command)) {
    if (exec_sees_shell_start())
        return REAL(system)(command);
    char *text = MUTED(wrapped(command));
    if (command)
        lifecycle_forked(0, 0);
    int status = REAL(system)(text ? text : command);
    quietly_free(text);
    return status;
}

INTERPOSER(FILE *, popen, (const char *command, const char *mode)) {
    if (exec_sees_shell_start())
        return REAL(popen)(command, mode);
    char *text = MUTED(wrapped(command));
    lifecycle_forked(0, 0);
    FILE *stream = REAL(popen)(text ? text : command, mode);
    quietly_free(text);
    return stream;
}
