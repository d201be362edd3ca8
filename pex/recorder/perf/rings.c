/* Mapping the rings, and merging their records. See perf_event_open(2). */
#include "recorder/perf/rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    MODEST_RING = 256 << 10, /* Only a lack of locked memory makes a ring smaller, and not the plan's total. */
    SAMPLERS_SHARE = 2 << 20,
};

int rings_open_event(struct perf_event_attr event, pid_t tid, int processor) {
    event.size = sizeof event;
    event.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    event.sample_id_all = event.use_clockid = 1;
    event.clockid = CLOCK_MONOTONIC;
    return syscall(SYS_perf_event_open, &event, tid, processor, -1, PERF_FLAG_FD_CLOEXEC);
}

int rings_follow(struct rings *rings, struct perf_event_attr event, const char *filter, pid_t tid, int index) {
    event.inherit = 1;
    event.disabled = event.enable_on_exec = !tid;
    rings->events = resize(rings->events, (rings->event_count + rings->processor_count) * sizeof *rings->events);
    for (int ring = index; ring < rings->count; ring += rings->plan.each) {
        if (!rings->all[ring].page)
            continue;
        int descriptor = rings_open_event(event, tid, ring / rings->plan.each);
        if (descriptor < 0)
            return errno;
        rings->events[rings->event_count++] = (struct pollfd){.fd = descriptor};
        if ((filter && ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, filter)) ||
            ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, rings->owners[ring].fd))
            return errno;
    }
    return 0;
}

void rings_close_events(struct rings *rings, size_t kept) {
    while (rings->event_count > kept)
        close_file(&rings->events[--rings->event_count].fd);
}

/* A ring belongs to an idle event of our own, so that it outlives any job. Returns 0, or the error's number. */
static int map_ring(struct ring *ring, int *owner, int processor, size_t size) {
    struct perf_event_attr idle = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1,
                                   .watermark = 1,
                                   .wakeup_watermark = size / 16};
    if ((*owner = rings_open_event(idle, 0, processor)) < 0)
        return errno == ENODEV ? 0 : errno;
    void *pages = mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_SHARED, *owner, 0);
    if (pages == MAP_FAILED)
        return ENOMEM;
    *ring = (struct ring){.page = pages, .size = size};
    return 0;
}

static void unmap_ring(struct ring *ring, int *owner) {
    if (ring->page)
        munmap(ring->page, PAGE + ring->size);
    free(ring->joined);
    *ring = (struct ring){0};
    close_file(owner);
}

static void unmap_rings(struct rings *rings) {
    for (int index = 0; index < rings->count; index++)
        unmap_ring(&rings->all[index], &rings->owners[index].fd);
}

/* Of the ring at that index, where none may be larger than `limit`. Where locked memory is scarce, each of a
 * processor's rings has a quarter of the one before, which leaves most of it to the first. */
static size_t size_of(struct rings *rings, int index, size_t limit) {
    int rank = index % rings->plan.each;
    size_t share = rings->is_memory_scarce ? limit >> 2 * rank : limit;
    size_t size = clamp(share, rings->plan.smallest, rings->plan.sizes[rank]);
    return rings->is_online[index / rings->plan.each] ? size : 0;
}

static size_t total_size(struct rings *rings, size_t limit) {
    size_t total = 0;
    for (int index = 0; index < rings->count; index++)
        total += size_of(rings, index, limit);
    return total;
}

static int map_rings(struct rings *rings, size_t limit) {
    int error = 0;
    bool has_any = false;
    for (int index = 0; index < rings->count && !error; index++) {
        if (size_of(rings, index, limit))
            error = map_ring(&rings->all[index], &rings->owners[index].fd, index / rings->plan.each,
                             size_of(rings, index, limit));
        has_any |= rings->all[index].page != NULL;
    }
    /* ENODEV means that one processor has gone offline. gVisor, which has no perf events, gives it for all. */
    return error ?: has_any ? 0 : ENOSYS;
}

/* Whether the sampler's rings, which come later out of the same budget, still have room. */
static bool leaves_room(void) {
    struct ring spare = {0};
    int owner;
    int error = map_ring(&spare, &owner, -1, SAMPLERS_SHARE);
    unmap_ring(&spare, &owner);
    return !error;
}

/* The locked memory that the kernel allows depends on a capability, two limits and the user's other processes, so it is
 * found by trial. All rings are halved together until all fit. */
int rings_open(struct rings *rings, struct ring_plan plan) {
    rings->plan = plan;
    rings->is_online = processors_online(&rings->processor_count);
    rings->count = rings->plan.each * rings->processor_count;
    rings->all = allocate(rings->count * sizeof *rings->all);
    rings->owners = allocate(rings->count * sizeof *rings->owners);
    for (int index = 0; index < rings->count; index++)
        rings->owners[index] = (struct pollfd){.fd = -1, .events = POLLIN};
    int error = ENOMEM;
    for (size_t limit = rings->plan.sizes[0]; error == ENOMEM && limit >= rings->plan.smallest; limit /= 2) {
        if (rings->plan.total && limit > MODEST_RING && total_size(rings, limit) > rings->plan.total)
            continue;
        unmap_rings(rings);
        error = map_rings(rings, limit);
        if (!error && limit > rings->plan.smallest && total_size(rings, limit) > SAMPLERS_SHARE && !leaves_room())
            error = ENOMEM;
        rings->is_memory_scarce |= error == ENOMEM;
    }
    for (struct ring *ring = rings->all; ring < rings->all + rings->count; ring++)
        ring->joined = ring->page ? allocate(UINT16_MAX) : NULL;
    return error;
}

void rings_close(struct rings *rings) {
    rings_close_events(rings, 0);
    unmap_rings(rings);
    free(rings->events);
    free(rings->all);
    free(rings->owners);
    free(rings->is_online);
    *rings = (struct rings){0};
}

void rings_wait(struct rings *rings) {
    poll(rings->owners, rings->count, rings->plan.longest_wait_ms);
}

uint64_t ring_backlog(const struct ring *ring) {
    return ring->page ? __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - ring->released : 0;
}

void ring_skip(struct ring *ring) {
    ring->tail = ring->released + ring_backlog(ring);
}

static void make_room(struct ring *ring) {
    ring->largest_backlog = clamp(ring_backlog(ring), ring->largest_backlog, INT64_MAX);
    __atomic_store_n(&ring->page->data_tail, ring->released = ring->tail, __ATOMIC_RELEASE);
}

static struct stamp stamp_of(const struct perf_event_header *record) {
    if (record->type != PERF_RECORD_SAMPLE)
        return ((const struct stamp *)((const char *)record + record->size))[-1];
    const struct sample *sample = (const void *)record;
    return (struct stamp){sample->pid, sample->tid, sample->time_ns, sample->event};
}

static bool look_at_next(struct rings *rings, struct ring *ring, uint64_t until_ns) {
    if (ring->tail - ring->released > (uint64_t)clamp(rings->plan.release_step, 0, ring->size / 4))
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
    ring->stamp = stamp_of(ring->record);
    return ring->stamp.time_ns <= until_ns;
}

void rings_drain(struct rings *rings, uint64_t until_ns, record_visitor *visit, void *context) {
    struct ring *ready[rings->count];
    size_t count = 0;
    for (struct ring *ring = rings->all; ring < rings->all + rings->count; ring++) {
        uint64_t backlog = ring_backlog(ring);
        if (ring->released + backlog != ring->head)
            ring->latest_backlog = backlog;
        ring->head = ring->released + backlog;
        if (look_at_next(rings, ring, until_ns))
            ready[count++] = ring;
    }
    while (count) {
        size_t first = 0;
        for (size_t other = 1; other < count; other++)
            first = ready[other]->stamp.time_ns < ready[first]->stamp.time_ns ? other : first;
        struct ring *ring = ready[first];
        visit(context, ring->record, ring->stamp, ring - rings->all);
        ring->tail += ring->record->size;
        if (!look_at_next(rings, ring, until_ns))
            ready[first] = ready[--count];
    }
    for (struct ring *ring = rings->all; ring < rings->all + rings->count; ring++)
        if (ring->page)
            make_room(ring);
}
