/* What the follower asks the kernel for. */
#include "recorder/kernel_events/events.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "abi/pool.h"
#include "arch/registers.h"
#include "recorder/core/store.h"

/* A user has about 8 MB of locked memory, and the sampler needs some of it. */
enum { LARGEST_RING = 16 << 20, SMALLEST_RING = 64 << 10, ROOTS_RINGS = 128 << 20, USERS_RINGS = 4 << 20 };
enum { LONGEST_WAIT_MS = 10, NEARLY_FULL = 128 };

static uint64_t wanted;
static bool sees_kernel;
static struct pollfd *followers;
static size_t follower_count;
static struct map major_events;

static int open_event(struct perf_event_attr event, pid_t tid, int processor) {
    event.type = PERF_TYPE_SOFTWARE;
    event.exclude_kernel = !sees_kernel;
    event.exclude_hv = 1;
    return rings_open_event(event, tid, processor);
}

int events_open(uint64_t kinds) {
    wanted = kinds;
    sees_kernel = true;
    int trial = open_event((struct perf_event_attr){.config = PERF_COUNT_SW_DUMMY, .disabled = 1}, 0, -1);
    sees_kernel = trial >= 0 || errno != EACCES;
    close_file(&trial);
    size_t size = kinds & (BIT(EVENT_FAULT) | BIT(EVENT_SWITCH)) ? LARGEST_RING : LARGEST_RING / 16;
    int error = rings_open((struct ring_plan){.each = 1,
                                              .sizes = {size},
                                              .smallest = SMALLEST_RING,
                                              .total = geteuid() ? USERS_RINGS : ROOTS_RINGS,
                                              .longest_wait_ms = LONGEST_WAIT_MS});
    store->remarks |= error ? 0 : HAS_EVENTS | sees_kernel * SEES_KERNEL;
    return error;
}

static struct perf_event_attr event_of(bool is_major) {
    struct perf_event_attr event = {.config = PERF_COUNT_SW_DUMMY, .inherit = 1};
    if (wanted & BIT(EVENT_FAULT)) {
        event.config = is_major ? PERF_COUNT_SW_PAGE_FAULTS_MAJ : PERF_COUNT_SW_PAGE_FAULTS_MIN;
        event.sample_period = 1;
        event.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER;
        event.sample_regs_user = PERF_PC;
    }
    event.task = event.comm = event.comm_exec = !is_major;
    event.mmap = event.mmap2 = event.mmap_data = !is_major && wanted & (BIT(EVENT_FAULT) | LIFE_KINDS);
    event.context_switch = !is_major && wanted & BIT(EVENT_SWITCH);
    return event;
}

static int follow_on(pid_t tid, int processor, bool is_major) {
    struct perf_event_attr event = event_of(is_major);
    event.disabled = event.enable_on_exec = !tid;
    uint64_t id;
    int follower = open_event(event, tid, processor);
    if (follower < 0)
        return errno;
    if (!keep_file(&follower))
        return EMFILE;
    followers = resize(followers, (follower_count + 1) * sizeof *followers);
    followers[follower_count++] = (struct pollfd){.fd = follower};
    if (ioctl(follower, PERF_EVENT_IOC_ID, &id) || !rings_connect(follower, processor))
        return errno;
    if (is_major)
        *map_at(&major_events, id) = &major_events;
    return 0;
}

int events_follow(pid_t tid) {
    int error = 0;
    size_t before = follower_count;
    for (int is_major = 0; is_major <= !!(wanted & BIT(EVENT_FAULT)); is_major++)
        for (int processor = 0; processor < processor_count && !error; processor++)
            error = rings[processor].page ? follow_on(tid, processor, is_major) : 0;
    while (error && follower_count > before)
        close(followers[--follower_count].fd);
    return error;
}

bool events_is_major(uint64_t event) {
    return map_get(&major_events, event);
}

void events_sweep(void) {
    for (size_t at = poll(followers, follower_count, 0) > 0 ? follower_count : 0; at--;)
        if (followers[at].revents & POLLHUP) {
            close(followers[at].fd);
            followers[at] = followers[--follower_count];
        }
}

void events_close(void) {
    while (follower_count)
        close(followers[--follower_count].fd);
    rings_close();
    map_clear(&major_events, NULL);
}

bool events_drain(uint64_t until_ns, record_visitor *visit) {
    rings_drain(until_ns, visit);
    for (const struct ring *ring = rings; ring < rings + processor_count; ring++)
        if (ring->page && ring->latest_backlog > ring->size - NEARLY_FULL)
            return false;
    return true;
}
