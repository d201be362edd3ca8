/* The session that this job is in. */
#include "core/session.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

union control_pages control_pages __attribute__((aligned(PAGE)));
struct session session;

uint64_t monotonic_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

/* For the runner, which has to read the same clock. */
EXPORTED uint64_t pex_cycles(void) {
    return __builtin_ia32_rdtsc();
}

void session_path(char path[static SITE_PATH_SIZE + 64], const char *name) {
    strcpy(stpcpy(stpcpy(path, session.site), "/"), name);
}

void session_identify(void) {
    enum { FIELDS_FROM_NAME_TO_START_TIME = 20 };
    char stat[1024];
    kernel_read_file("/proc/self/stat", stat, sizeof stat);
    const char *field = strrchr(stat, ')');
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START_TIME; i++)
        field = strchr(field + 1, ' ');
    session.born = 0;
    while (field && *++field >= '0' && *field <= '9')
        session.born = session.born * 10 + (*field - '0');
    session.pid = KERNEL(getpid);
}

bool session_open(const char *site) {
    char path[SITE_PATH_SIZE + 64];
    if (strlen(site) >= SITE_PATH_SIZE)
        return false;
    strcpy(session.site, site);
    session_path(path, "control");
    long fd = KERNEL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    uint32_t version = 0;
    KERNEL(pread64, fd, &version, sizeof version, 0);
    if (version == LAYOUT_VERSION)
        KERNEL(mmap, &control_pages, CONTROL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
    KERNEL(close, fd);
    if (!session_is_open()) {
        session_close();
        return false;
    }
    session.options = control.options;
    session.tick_rate = control.tick_rate;
    session_identify();
    return true;
}

void session_close(void) {
    KERNEL(mmap, &control_pages, CONTROL_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}
