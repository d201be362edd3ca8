/* The `pex` and `pexplore` commands. Python ignores SIGPIPE and SIGXFSZ as it starts, and keeps no record of how it
 * found them. So this program notes that for process/launcher.py, and then runs the script `_pex`, which the installer
 * has put beside it and pointed at the right Python. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static int is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* A relative name is taken to be in the folder of `path`. */
static char *beside(const char *path, const char *name) {
    char *joined;
    int folder = name[0] == '/' ? 0 : basename(path) - path;
    return asprintf(&joined, "%.*s%s", folder, path, name) < 0 ? NULL : joined;
}

/* pipx and uv link to the installed command, which may itself be a link into uv's cache. So the script is sought at
 * each step of the chain, from its end. Returns only if it could not be run. */
static void run_script_beside(const char *path, char **arguments) {
    char target[PATH_MAX] = "", *next;
    if (readlink(path, target, sizeof target - 1) > 0 && (next = beside(path, target)))
        run_script_beside(next, arguments);
    if ((next = beside(path, "_pex")))
        execv(next, arguments);
}

int main(int count, char **arguments) {
    const char *path = (const char *)getauxval(AT_EXECFN);
    unsigned ignored = is_ignored(SIGPIPE) << (SIGPIPE - 1) | is_ignored(SIGXFSZ) << (SIGXFSZ - 1);
    char *note;
    if (count && asprintf(&note, "PEXPLORE_LAUNCHER=%x %s", ignored, basename(path)) > 0 && putenv(note) == 0)
        run_script_beside(path, arguments);
    fprintf(stderr, "pex: Cannot run the script _pex beside %s, or the Python that it names: %s. Install pex again.\n",
            path, strerror(errno));
    return 2;
}
