/* The session that this job is in. */
#include "agent/core/session.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/core/broker.h"
#include "agent/core/text.h"
#include "arch/cpu.h"

union control_pages control_pages __attribute__((aligned(PAGE)));
union fork_guard fork_guard __attribute__((aligned(PAGE)));
struct session session; /* With no initial value it lies among the other variables that a fork copies. */

uint64_t monotonic_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

/* For the runner, which has to read the same clock. */
EXPORTED uint64_t pex_cycles(void) {
    return cpu_cycles();
}

void session_path(char path[static SITE_PATH_SIZE + 64], const char *name) {
    strcpy(stpcpy(stpcpy(path, session.site ?: ""), "/"), name);
}

/* Other threads may be reading the path that was set last. */
static void set_site(const char *site) {
    static LARGE char paths[4][SITE_PATH_SIZE];
    static unsigned changes;
    if (!session.site || strcmp(site, session.site))
        session.site = strcpy(paths[__atomic_add_fetch(&changes, 1, __ATOMIC_RELAXED) % COUNT_OF(paths)], site);
    session.site_user = KERNEL(geteuid);
}

static __attribute__((noinline)) long open_by_path(const char *name, int flags) {
    char path[SITE_PATH_SIZE + 64];
    session_path(path, name);
    return KERNEL(openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

/* Functions with large frames are not inlined here, as a short job pays for each page of stack that it touches. */
static __attribute__((noinline)) bool open_by_broker(const char *name, long *fd) {
    struct broker_answer answer;
    if (!broker_ask(BROKER_FILE, name, &answer, fd))
        return false;
    if (answer.owns_site && KERNEL(getpid) == session.pid)
        set_site(answer.site);
    return true;
}

static long open_site_file(const char *name, int flags) {
    bool is_same_user = (uid_t)KERNEL(geteuid) == session.site_user;
    long fd = is_same_user ? open_by_path(name, flags) : -EACCES;
    bool is_out_of_reach = fd == -EACCES || (fd == -ENOENT && kernel_access(session.site, X_OK) < 0);
    if (!is_out_of_reach || open_by_broker(name, &fd))
        return fd;
    return is_same_user ? -EACCES : open_by_path(name, flags);
}

long session_with_file(const char *name, int flags, file_user *use, void *argument) {
    return with_file_from(open_site_file, name, flags, use, argument);
}

static __attribute__((noinline)) uint64_t start_time(void) {
    enum { FIELDS_FROM_NAME_TO_START_TIME = 20 };
    char stat[1024];
    kernel_read_file("/proc/self/stat", stat, sizeof stat);
    const char *field = strrchr(stat, ')');
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START_TIME; i++)
        field = strchr(field + 1, ' ');
    return field ? take_number(&field) : 0;
}

/* Whether /proc has told this job's start time, or an ancestor's. Under gVisor it tells none. */
static bool has_kernels_start_time;
static uint64_t fork_began, fork_ticks;
static const void *fork_thread; /* Another thread may pass one that stalls in its fork. */

/* The clock of a process's start time, in the same hundredths of a second. 0 if it cannot be read. */
static uint64_t uptime(void) {
    struct timespec time = {0};
    KERNEL(clock_gettime, CLOCK_BOOTTIME, &time);
    return time.tv_sec * 100ull + time.tv_nsec / 10000000;
}

void session_before_fork(void) {
    if (session_is_open())
        kernel_keep_code_mapped();
    fork_began = has_kernels_start_time && session_is_open() ? uptime() : 0;
    fork_ticks = ticks();
    fork_thread = &nesting;
}

void session_after_fork(void) {
    if (fork_began && fork_thread == &nesting && uptime() == fork_began)
        __atomic_store_n(&control.quick_forks[fork_ticks % RECENT_FORKS], fork_ticks, __ATOMIC_RELAXED);
    fork_thread = NULL; /* A later fork may pass no handler. */
}

static __attribute__((noinline)) void ask_identity(void) {
    struct broker_answer answer;
    if (broker_ask(BROKER_FILE, "", &answer, NULL)) {
        session.job_pid = answer.pid;
        session.born = answer.born;
        session.pid_namespace = answer.pid_namespace;
    }
}

/* `pid_namespace` is a guess, for when there is no runner to ask. `born` is 0 if it is not known yet. */
static void identify(uint32_t pid_namespace, uint64_t born) {
    session.job_pid = session.pid = KERNEL(getpid);
    session.born = born ?: start_time();
    has_kernels_start_time = session.born;
    session.pid_namespace = pid_namespace;
    if (pid_namespace || !session.born)
        ask_identity();
}

static uint32_t foreign_pid_namespace(void) {
    struct stat namespace = {0};
    kernel_stat("/proc/self/ns/pid", &namespace);
    return !control.pid_namespace || namespace.st_ino == control.pid_namespace ? 0 : namespace.st_ino;
}

/* A child that is the first in another PID namespace, or has been put there, cannot see its parent.
 *
 * A new process's first look into /proc is dear. It is spared if the clock has not ticked since before the fork, or
 * had not when the parent went on, as a child may queue for long. */
void session_forked(void) {
    bool was_quick = fork_thread == &nesting &&
                     __atomic_load_n(&control.quick_forks[fork_ticks % RECENT_FORKS], __ATOMIC_RELAXED) == fork_ticks;
    uint64_t born = fork_began && (was_quick || uptime() == fork_began) ? fork_began : 0;
    fork_thread = NULL;
    identify(KERNEL(getppid) ? session.pid_namespace : foreign_pid_namespace(), born);
}

static bool map_control(long fd, void *unused) {
    (void)unused;
    uint32_t version = 0;
    KERNEL(pread64, fd, &version, sizeof version, 0);
    return version == SITE_VERSION &&
           KERNEL(mmap, &control_pages, CONTROL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) >= 0;
}

bool session_open(const char *site) {
    if (strlen(site) >= SITE_PATH_SIZE)
        return false;
    session.pid = KERNEL(getpid);
    set_site(site);
    if (session_with_file("control", O_RDWR, map_control, NULL) < 0)
        return false;
    if (!session_is_open()) {
        session_close();
        return false;
    }
    session.options = control.options;
    session.tick_rate = control.tick_rate;
    identify(foreign_pid_namespace(), 0);
    return true;
}

void session_close(void) {
    KERNEL(mmap, &control_pages, CONTROL_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}
