/* Preloaded into pex, it makes up a machine with POSSIBLE processors, of which those in the file ONLINE are online.
 *
 * The machine's real processors get the numbers from FIRST_REAL on. The others' events never fire, but their rings take
 * locked memory as real ones do. A line in the file RINGS tells of each ring's owner: its processor and its size. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

long sysconf(int name) {
    return name == _SC_NPROCESSORS_CONF ? atoi(getenv("POSSIBLE")) : REAL(sysconf)(name);
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    return REAL(open)(strcmp(path, "/sys/devices/system/cpu/online") ? path : getenv("ONLINE"), flags, mode);
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set) {
    (void)pid;
    CPU_ZERO_S(size, set);
    CPU_SET_S(0, size, set);
    return 0;
}

static long open_event(struct perf_event_attr event, pid_t tid, int processor, int group, long flags) {
    if (event.watermark && processor >= 0) {
        int log = REAL(open)(getenv("RINGS"), O_WRONLY | O_APPEND | O_CREAT, 0600);
        dprintf(log, "%d %u\n", processor, 16 * event.wakeup_watermark);
        close(log);
    }
    int real = processor - atoi(getenv("FIRST_REAL"));
    if (processor >= 0 && real < 0) {
        event.disabled = 1;
        event.enable_on_exec = 0;
    }
    return REAL(syscall)(SYS_perf_event_open, &event, tid, processor < 0 ? -1 : real < 0 ? 0 : real, group, flags);
}

long syscall(long number, ...) {
    long words[6];
    va_list rest;
    va_start(rest, number);
    for (int at = 0; at < 6; at++)
        words[at] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_perf_event_open)
        return open_event(*(struct perf_event_attr *)words[0], words[1], words[2], words[3], words[4]);
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
