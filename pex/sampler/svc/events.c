/* Each processor has three rings, which the events of all threads share. */
#include "svc/events.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_RING = 32 << 20, SMALLEST_RING = 256 << 10, ALL_RINGS = 256 << 20, LONGEST_WAIT_MS = 20 };
enum { LONGEST_RECORD = 2 * PAGE };

/* A ring stops for good if two processors write to it at once. A thread's final records go to the rings of all
 * processors, wherever it ends, so they are kept away from the calls. */
enum { MAIN_RING, LONG_RING, FINAL_RING, RINGS_EACH };

/* The calls that usage.c knows, and changes to the thread's own resident memory. */
static const char *const FILTERS[EVENT_KINDS] = {
    [TRANSFER_RECORDS] = "ret > 0 && (id <= 1 || (id >= 17 && id <= 20) || id == 40 || (id >= 295 && id <= 328))",
    [MEMORY_RECORDS] = "curr == 1",
};

struct ring {
    struct perf_event_mmap_page *page; /* NULL if the processor is offline. */
    uint64_t size, head, tail, released;
    bool was_full;
    const struct perf_event_header *record; /* The next one, or NULL. */
    const struct stamp *stamp;
    uint64_t *joined; /* For a record that wraps around the end. */
};

int processor_count, online_count;
struct tracepoints tracepoints;
static struct ring *rings; /* Processor by processor. */
static int ring_count;
static struct pollfd *owners;
static int *followers;
static size_t follower_count;

static int open_event(struct perf_event_attr event, pid_t tid, int processor) {
    event.size = sizeof event;
    event.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
    event.sample_id_all = event.use_clockid = 1;
    event.clockid = CLOCK_MONOTONIC;
    return syscall(SYS_perf_event_open, &event, tid, processor, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A ring belongs to an idle event of our own, so that it outlives any job. Locked memory may be scarce. */
static int open_ring(int index, size_t size) {
    struct perf_event_attr idle = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = 1, .watermark = 1};
    for (; size >= SMALLEST_RING; size /= 2) {
        idle.wakeup_watermark = size / 16;
        if ((owners[index].fd = open_event(idle, 0, index / RINGS_EACH)) < 0)
            return errno == ENODEV ? 0 : errno;
        void *pages = mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_SHARED, owners[index].fd, 0);
        if (pages != MAP_FAILED) {
            rings[index] = (struct ring){.page = pages, .size = size, .joined = allocate(UINT16_MAX)};
            return 0;
        }
        close_file(&owners[index].fd);
    }
    return ENOMEM;
}

int events_open(void) {
    processor_count = sysconf(_SC_NPROCESSORS_CONF);
    ring_count = RINGS_EACH * processor_count;
    rings = allocate(ring_count * sizeof *rings);
    owners = allocate(ring_count * sizeof *owners);
    size_t size = LARGEST_RING;
    while (size * 2 * processor_count > ALL_RINGS && size > 4 * SMALLEST_RING)
        size /= 2;
    int error = 0;
    for (int index = 0; index < ring_count; index++) {
        owners[index] = (struct pollfd){.fd = -1, .events = POLLIN};
        error = error ?: open_ring(index, index % RINGS_EACH == FINAL_RING ? SMALLEST_RING : size);
        online_count += index % RINGS_EACH == FINAL_RING && rings[index].page;
    }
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
                                    .sample_regs_user = 1 << PERF_REG_X86_DI | 1 << PERF_REG_X86_BP |
                                                        1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP,
                                    .sample_stack_user = kind == SHORT_RECORDS ? SHORT_STACK : LONG_STACK};
}

int events_try(void) {
    struct perf_event_attr event = event_of(LONG_RECORDS);
    event.disabled = 1;
    int descriptor = open_event(event, 0, -1);
    return descriptor < 0 ? errno : close(descriptor);
}

/* Lives come first, so that no call is made by a thread whose birth went unseen. */
int events_follow(pid_t tid) {
    followers = resize(followers, (follower_count + EVENT_KINDS * processor_count) * sizeof *followers);
    for (int kind = EVENT_KINDS; kind--;)
        for (int processor = 0; processor < processor_count; processor++) {
            int ring = kind == LONG_RECORDS ? LONG_RING : kind == FINAL_RECORDS ? FINAL_RING : MAIN_RING;
            int owner = owners[RINGS_EACH * processor + ring].fd;
            struct perf_event_attr event = event_of(kind);
            event.inherit = 1;
            event.disabled = event.enable_on_exec = !tid;
            if (owner < 0)
                continue;
            int follower = open_event(event, tid, processor);
            if (follower < 0)
                return errno;
            followers[follower_count++] = follower;
            if ((FILTERS[kind] && ioctl(follower, PERF_EVENT_IOC_SET_FILTER, FILTERS[kind])) ||
                ioctl(follower, PERF_EVENT_IOC_SET_OUTPUT, owner))
                return errno;
        }
    return 0;
}

void events_close(void) {
    while (follower_count)
        close(followers[--follower_count]);
    for (int index = 0; index < ring_count; index++) {
        if (rings[index].page)
            munmap(rings[index].page, PAGE + rings[index].size);
        free(rings[index].joined);
        close_file(&owners[index].fd);
    }
    free(rings);
    free(owners);
    processor_count = online_count = ring_count = 0;
}

void events_wait(void) {
    poll(owners, ring_count, LONGEST_WAIT_MS);
}

static uint64_t backlog(const struct ring *ring) {
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - ring->page->data_tail;
}

/* The kernel reports a loss only with the next record, and there may be none. */
static void make_room(struct ring *ring) {
    ring->was_full |= backlog(ring) > ring->size - LONGEST_RECORD;
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
    ring->released = ring->tail;
}

static bool look_at_next(struct ring *ring, uint64_t until_ns) {
    if (ring->tail - ring->released > SMALLEST_RING / 4)
        make_room(ring);
    if (ring->tail == ring->head)
        return false;
    const char *data = (char *)ring->page + PAGE;
    size_t start = ring->tail & (ring->size - 1), left = ring->size - start;
    ring->record = (const void *)(data + start);
    if (ring->record->size > left) {
        memcpy(mempcpy(ring->joined, ring->record, left), data, ring->record->size - left);
        ring->record = (const void *)ring->joined;
    }
    const struct stamp *end = (const void *)((const char *)ring->record + ring->record->size);
    ring->stamp = ring->record->type == PERF_RECORD_SAMPLE ? (const void *)(ring->record + 1) : end - 1;
    return ring->stamp->time_ns <= until_ns;
}

bool events_drain(uint64_t until_ns, record_visitor *visit) {
    struct ring *ready[ring_count];
    size_t count = 0;
    bool had_room = true;
    for (struct ring *ring = rings; ring < rings + ring_count; ring++) {
        if (!ring->page)
            continue;
        ring->head = ring->released + backlog(ring);
        /* If we are falling behind, counts come before callers. */
        if ((ring - rings) % RINGS_EACH == LONG_RING && ring[-1].page && backlog(ring - 1) > ring[-1].size / 4)
            ring->tail = ring->head;
        if (look_at_next(ring, until_ns))
            ready[count++] = ring;
    }
    while (count) {
        size_t first = 0;
        for (size_t other = 1; other < count; other++)
            first = ready[other]->stamp->time_ns < ready[first]->stamp->time_ns ? other : first;
        struct ring *ring = ready[first];
        visit(ring->record, ring->stamp, (ring - rings) / RINGS_EACH, (ring - rings) % RINGS_EACH == LONG_RING);
        ring->tail += ring->record->size;
        if (!look_at_next(ring, until_ns))
            ready[first] = ready[--count];
    }
    for (struct ring *ring = rings; ring < rings + ring_count; ring++) {
        if (ring->page)
            make_room(ring);
        had_room &= (ring - rings) % RINGS_EACH != MAIN_RING || !ring->was_full;
    }
    return had_room;
}
