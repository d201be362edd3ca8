/* Preloaded into pex, it hides /proc/PID/schedstat, as gVisor and a kernel without CONFIG_SCHED_INFO do. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    if (!strstr(path, "/schedstat"))
        return openat(AT_FDCWD, path, flags, mode);
    errno = ENOENT;
    return -1;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
