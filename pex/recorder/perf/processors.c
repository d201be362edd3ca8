/* Reading the kernel's list of online processors, such as "0-3,8,10-11". */
#include "recorder/perf/rings.h"

#include <ctype.h>
#include <sched.h>
#include <unistd.h>

enum { MOST_PROCESSORS = 8192 }; /* Linux's own limit. */

static void mark(bool *is_online, long first, long last) {
    for (long processor = first; processor <= last && processor < MOST_PROCESSORS; processor++)
        is_online[processor] = true;
}

bool *processors_online(int *count) {
    bool *is_online = allocate(MOST_PROCESSORS * sizeof *is_online);
    char list[PAGE];
    if (!read_once(open_file("/sys/devices/system/cpu/online"), list, sizeof list))
        mark(is_online, 0, sysconf(_SC_NPROCESSORS_CONF) - 1);
    for (char *at = list; isdigit(*at); at += *at == ',') {
        long first = strtol(at, &at, 10);
        mark(is_online, first, *at == '-' ? strtol(at + 1, &at, 10) : first);
    }
    /* In a container the list may be made up, as by LXCFS. The processors that we may run on are surely online. */
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int processor = 0; processor < CPU_SETSIZE; processor++)
        is_online[processor] |= CPU_ISSET(processor, &allowed);
    for (*count = MOST_PROCESSORS; *count && !is_online[*count - 1];)
        --*count;
    return is_online;
}
