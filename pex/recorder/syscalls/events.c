/* What the counter asks the kernel for, and in which of three rings. */
#include "recorder/syscalls/events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "arch/registers.h"

enum { LARGEST_RING = 32 << 20, SMALL_RING = 256 << 10, ALL_RINGS = 288 << 20, LONGEST_WAIT_MS = 20 };
enum { LONGEST_RECORD = 2 * PAGE };

/* The calls that usage.c knows, and changes to the thread's own resident memory. */
static const char *const FILTERS[EVENT_KINDS] = {
    [TRANSFER_RECORDS] = "ret > 0 && (id <= 1 || (id >= 17 && id <= 20) || id == 40 || (id >= 295 && id <= 328))",
    [MEMORY_RECORDS] = "curr == 1",
};

int online_count;
struct tracepoints tracepoints;
static int *followers;
static size_t follower_count;

int events_open(void) {
    int error = rings_open(
        (struct ring_plan){.each = RINGS_EACH,
                           .sizes = {[MAIN_RING] = LARGEST_RING, [LONG_RING] = LARGEST_RING, [FINAL_RING] = SMALL_RING},
                           .smallest = SMALL_RING / 4,
                           .total = ALL_RINGS,
                           .release_step = SMALL_RING / 4,
                           .longest_wait_ms = LONGEST_WAIT_MS});
    online_count = 0;
    for (int processor = 0; processor < processor_count; processor++)
        online_count += rings[RINGS_EACH * processor + FINAL_RING].page != NULL;
    return error;
}

static struct perf_event_attr event_of(enum event_kind kind) {
    if (kind == FINAL_RECORDS) /* As a thread ends, it tells its page faults and its time on this processor. */
        return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                        .config = PERF_COUNT_SW_PAGE_FAULTS,
                                        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
                                        .inherit_stat = 1};
    if (kind == LIFE_RECORDS)
        return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                        .config = PERF_COUNT_SW_DUMMY,
                                        .task = 1,
                                        .comm = 1,
                                        .comm_exec = 1,
                                        .mmap = 1,
                                        .mmap2 = 1};
    if (kind == TRANSFER_RECORDS || kind == MEMORY_RECORDS)
        return (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                        .config = kind == MEMORY_RECORDS ? tracepoints.rss_stat : tracepoints.sys_exit,
                                        .sample_period = 1,
                                        .sample_type = PERF_SAMPLE_RAW};
    return (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                    .config = tracepoints.sys_enter,
                                    .sample_period = 1,
                                    .sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                    .sample_regs_user = PERF_SYSCALL_REGISTERS,
                                    .sample_stack_user = kind == SHORT_RECORDS ? SHORT_STACK : LONG_STACK};
}

int events_try(void) {
    struct perf_event_attr event = event_of(LONG_RECORDS);
    event.disabled = 1;
    int descriptor = rings_open_event(event, 0, -1);
    return descriptor < 0 ? errno : close(descriptor);
}

/* Lives come first, so that no call is made by a thread whose birth went unseen. */
int events_follow(pid_t tid) {
    followers = resize(followers, (follower_count + EVENT_KINDS * processor_count) * sizeof *followers);
    for (int kind = EVENT_KINDS; kind--;)
        for (int processor = 0; processor < processor_count; processor++) {
            int ring = RINGS_EACH * processor + (kind == LONG_RECORDS    ? LONG_RING
                                                 : kind == FINAL_RECORDS ? FINAL_RING
                                                                         : MAIN_RING);
            struct perf_event_attr event = event_of(kind);
            event.inherit = 1;
            event.disabled = event.enable_on_exec = !tid;
            if (!rings[ring].page)
                continue;
            int follower = rings_open_event(event, tid, processor);
            if (follower < 0)
                return errno;
            followers[follower_count++] = follower;
            if ((FILTERS[kind] && ioctl(follower, PERF_EVENT_IOC_SET_FILTER, FILTERS[kind])) ||
                !rings_connect(follower, ring))
                return errno;
        }
    return 0;
}

void events_close(void) {
    while (follower_count)
        close(followers[--follower_count]);
    rings_close();
}

bool events_drain(uint64_t until_ns, record_visitor *visit) {
    struct ring *end = rings + RINGS_EACH * processor_count;
    /* If we are falling behind, counts come before callers. */
    for (struct ring *own = rings; own < end; own += RINGS_EACH)
        if (ring_backlog(&own[MAIN_RING]) > own[MAIN_RING].size / 4)
            ring_skip(&own[LONG_RING]);
    rings_drain(until_ns, visit);
    for (const struct ring *own = rings; own < end; own += RINGS_EACH)
        if (own[MAIN_RING].page && own[MAIN_RING].largest_backlog > own[MAIN_RING].size - LONGEST_RECORD)
            return false;
    return true;
}
