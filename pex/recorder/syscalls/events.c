/* What the counter asks the kernel for, and in which of three rings. */
#include "recorder/syscalls/counter.h"

#include <errno.h>
#include <unistd.h>

#include "arch/registers.h"
#include "arch/syscalls.h"

enum { LARGEST_RING = 32 << 20, SMALL_RING = 256 << 10, ALL_RINGS = 288 << 20, LONGEST_WAIT_MS = 20 };
enum { LONGEST_RECORD = 2 * PAGE };

/* The calls that usage.c knows, and changes to the thread's own resident memory. */
static const char *const FILTERS[RECORD_KINDS] = {
    [TRANSFER_RECORDS] = "ret > 0 && (" ARCH_TRANSFER_FILTER ")",
    [MEMORY_RECORDS] = "curr == 1",
};

int tracepoints_open(struct counter *counter) {
    struct rings *rings = &counter->reader.rings;
    int error = rings_open(
        rings,
        (struct ring_plan){.each = RINGS_EACH,
                           .sizes = {[MAIN_RING] = LARGEST_RING, [LONG_RING] = LARGEST_RING, [FINAL_RING] = SMALL_RING},
                           .smallest = SMALL_RING / 4,
                           .total = ALL_RINGS,
                           .release_step = SMALL_RING / 4,
                           .longest_wait_ms = LONGEST_WAIT_MS});
    for (int ring = FINAL_RING; ring < rings->count; ring += RINGS_EACH)
        counter->online_count += rings->all[ring].page != NULL;
    return error;
}

static struct perf_event_attr event_of(const struct tracepoints *tracepoints, enum record_kind kind) {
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
                                        .config =
                                            kind == MEMORY_RECORDS ? tracepoints->rss_stat : tracepoints->sys_exit,
                                        .sample_period = 1,
                                        .sample_type = PERF_SAMPLE_RAW};
    return (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                    .config = tracepoints->sys_enter,
                                    .sample_period = 1,
                                    .sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                    .sample_regs_user = PERF_SYSCALL_REGISTERS,
                                    .sample_stack_user = kind == SHORT_RECORDS ? SHORT_STACK : LONG_STACK};
}

int tracepoints_probe(const struct recorder_config *config) {
    struct perf_event_attr event = event_of(&config->tracepoints, LONG_RECORDS);
    event.disabled = 1;
    int descriptor = rings_open_event(event, 0, -1);
    return descriptor < 0 ? errno : close(descriptor);
}

/* LIFE_RECORDS come first, so that no call is made by a thread whose birth went unseen. */
int tracepoints_follow(struct counter *counter, pid_t tid) {
    int error = 0;
    for (int kind = RECORD_KINDS; kind-- && !error;) {
        int ring = kind == LONG_RECORDS ? LONG_RING : kind == FINAL_RECORDS ? FINAL_RING : MAIN_RING;
        error = rings_follow(&counter->reader.rings, event_of(&counter->tracepoints, kind), FILTERS[kind], tid, ring);
    }
    return error;
}

bool tracepoints_drain(struct counter *counter, uint64_t until_ns, record_visitor *visit) {
    struct rings *rings = &counter->reader.rings;
    struct ring *end = rings->all + rings->count;
    /* If we are falling behind, counts come before callers. */
    for (struct ring *own = rings->all; own < end; own += RINGS_EACH)
        if (ring_backlog(&own[MAIN_RING]) > own[MAIN_RING].size / 4)
            ring_skip(&own[LONG_RING]);
    rings_drain(rings, until_ns, visit, counter);
    for (const struct ring *own = rings->all; own < end; own += RINGS_EACH)
        if (own[MAIN_RING].page && own[MAIN_RING].largest_backlog > own[MAIN_RING].size - LONGEST_RECORD)
            return false;
    return true;
}
