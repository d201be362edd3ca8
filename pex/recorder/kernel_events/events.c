/* What the kernel event reader asks the kernel for. */
#include "recorder/kernel_events/reader.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "arch/registers.h"

/* A user has about 8 MB of locked memory, and the sampler needs some of it. */
enum { LARGEST_RING = 16 << 20, SMALLEST_RING = 64 << 10, ROOTS_RINGS = 128 << 20, USERS_RINGS = 4 << 20 };
enum { LONGEST_WAIT_MS = 10, NEARLY_FULL = 128 };

static struct perf_event_attr software_event(const struct event_reader *reader) {
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = !reader->sees_kernel,
                                    .exclude_hv = 1};
}

int kernel_events_open(struct event_reader *reader) {
    struct recorder *recorder = &reader->base.recorder;
    reader->sees_kernel = true;
    struct perf_event_attr idle = software_event(reader);
    idle.disabled = 1;
    int trial = rings_open_event(idle, 0, -1);
    reader->sees_kernel = trial >= 0 || errno != EACCES;
    close_file(&trial);
    bool has_many = recorder->pool.header->wanted & (BIT(EVENT_FAULT) | BIT(EVENT_SWITCH));
    int error =
        rings_open(&reader->base.rings, (struct ring_plan){.each = 1,
                                                           .sizes = {has_many ? LARGEST_RING : LARGEST_RING / 16},
                                                           .smallest = SMALLEST_RING,
                                                           .total = geteuid() ? USERS_RINGS : ROOTS_RINGS,
                                                           .longest_wait_ms = LONGEST_WAIT_MS});
    recorder->store.header->remarks |= error ? 0 : HAS_EVENTS | reader->sees_kernel * SEES_KERNEL;
    return error;
}

static struct perf_event_attr event_of(const struct event_reader *reader, bool is_major) {
    uint64_t wanted = reader->base.recorder.pool.header->wanted;
    struct perf_event_attr event = software_event(reader);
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

static int open_events(struct event_reader *reader, pid_t tid, bool is_major) {
    struct rings *rings = &reader->base.rings;
    size_t first = rings->event_count;
    int error = rings_follow(rings, event_of(reader, is_major), NULL, tid, 0);
    for (size_t at = first; at < rings->event_count && !error; at++) {
        uint64_t id;
        if (!keep_file(&reader->base.recorder.store, &rings->events[at].fd))
            error = EMFILE;
        else if (ioctl(rings->events[at].fd, PERF_EVENT_IOC_ID, &id))
            error = errno;
        else if (is_major)
            *map_at(&reader->major_events, id) = reader;
    }
    return error;
}

int kernel_events_follow(struct event_reader *reader, pid_t tid) {
    size_t before = reader->base.rings.event_count;
    int error = open_events(reader, tid, false);
    if (!error && reader->base.recorder.pool.header->wanted & BIT(EVENT_FAULT))
        error = open_events(reader, tid, true);
    if (error)
        rings_close_events(&reader->base.rings, before);
    return error;
}

void kernel_events_sweep(struct rings *rings) {
    for (size_t at = poll(rings->events, rings->event_count, 0) > 0 ? rings->event_count : 0; at--;)
        if (rings->events[at].revents & POLLHUP) {
            close(rings->events[at].fd);
            rings->events[at] = rings->events[--rings->event_count];
        }
}

bool kernel_events_drain(struct event_reader *reader, uint64_t until_ns) {
    struct rings *rings = &reader->base.rings;
    rings_drain(rings, until_ns, records_take, reader);
    for (const struct ring *ring = rings->all; ring < rings->all + rings->count; ring++)
        if (ring->page && ring->latest_backlog > ring->size - NEARLY_FULL)
            return false;
    return true;
}
