/* An inherited event can have a ring only if it keeps to one processor. So each thread that is followed has events for
 * each processor, and those of all threads share that processor's ring. */
#include "trace/rings.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "store.h"
#include "trace/pool_layout.h"

/* A user has about 8 MB of locked memory, and the sampler needs some of it. */
enum { LARGEST_RING = 16 << 20, SMALLEST_RING = 64 << 10, ROOTS_RINGS = 128 << 20, USERS_RINGS = 4 << 20 };
enum { LONGEST_WAIT_MS = 10, LONGEST_RECORD = 2 * PAGE, NEARLY_FULL = 128 };

struct ring {
    struct perf_event_mmap_page *page; /* NULL if the processor is offline. */
    uint64_t size, head, tail;
    bool is_full;
    struct stamp stamp;
    union {
        struct perf_event_header header;
        struct fault_record fault;
        char bytes[LONGEST_RECORD];
    } next;
};

int processor_count;
static uint64_t wanted;
static bool sees_kernel;
static struct ring *rings;
static struct pollfd *owners, *followers;
static size_t follower_count;
static struct map major_events;

static int open_event(struct perf_event_attr event, pid_t tid, int processor) {
    event.type = PERF_TYPE_SOFTWARE;
    event.size = sizeof event;
    event.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
    event.exclude_kernel = !sees_kernel;
    event.exclude_hv = event.sample_id_all = event.use_clockid = 1;
    event.clockid = CLOCK_MONOTONIC;
    return syscall(SYS_perf_event_open, &event, tid, processor, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A ring belongs to an idle event of our own, so that it outlives any job. */
static int open_ring(int processor, size_t size) {
    for (int *owner = &owners[processor].fd; size >= SMALLEST_RING; size /= 2) {
        struct perf_event_attr idle = {
            .config = PERF_COUNT_SW_DUMMY, .disabled = 1, .watermark = 1, .wakeup_watermark = size / 16};
        if ((*owner = open_event(idle, 0, processor)) < 0 && sees_kernel && errno == EACCES) {
            sees_kernel = false;
            *owner = open_event(idle, 0, processor);
        }
        if (*owner < 0)
            return errno == ENODEV ? 0 : errno;
        void *pages = mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_SHARED, *owner, 0);
        if (pages != MAP_FAILED) {
            rings[processor].page = pages;
            rings[processor].size = size;
            return 0;
        }
        close_file(owner);
    }
    return ENOMEM;
}

int rings_open(uint64_t kinds) {
    wanted = kinds;
    sees_kernel = true;
    processor_count = sysconf(_SC_NPROCESSORS_CONF);
    rings = allocate(processor_count * sizeof *rings);
    owners = allocate(processor_count * sizeof *owners);
    size_t size = kinds & (BIT(EVENT_FAULT) | BIT(EVENT_SWITCH)) ? LARGEST_RING : LARGEST_RING / 16;
    while (size * processor_count > (geteuid() ? USERS_RINGS : ROOTS_RINGS) && size > 4 * SMALLEST_RING)
        size /= 2;
    int error = 0;
    for (int processor = 0; processor < processor_count; processor++) {
        owners[processor] = (struct pollfd){.fd = -1, .events = POLLIN};
        error = error ?: open_ring(processor, size);
    }
    store->remarks |= error ? 0 : HAS_EVENTS | sees_kernel * SEES_KERNEL;
    return error;
}

static struct perf_event_attr event_of(bool is_major) {
    struct perf_event_attr event = {.config = PERF_COUNT_SW_DUMMY, .inherit = 1};
    if (wanted & BIT(EVENT_FAULT)) {
        event.config = is_major ? PERF_COUNT_SW_PAGE_FAULTS_MAJ : PERF_COUNT_SW_PAGE_FAULTS_MIN;
        event.sample_period = 1;
        event.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER;
        event.sample_regs_user = 1 << PERF_REG_X86_IP;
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
    if (ioctl(follower, PERF_EVENT_IOC_ID, &id) || ioctl(follower, PERF_EVENT_IOC_SET_OUTPUT, owners[processor].fd))
        return errno;
    if (is_major)
        *map_at(&major_events, id) = &major_events;
    return 0;
}

int rings_follow(pid_t tid) {
    int error = 0;
    size_t before = follower_count;
    for (int is_major = 0; is_major <= !!(wanted & BIT(EVENT_FAULT)); is_major++)
        for (int processor = 0; processor < processor_count && !error; processor++)
            error = rings[processor].page ? follow_on(tid, processor, is_major) : 0;
    while (error && follower_count > before)
        close(followers[--follower_count].fd);
    return error;
}

bool rings_is_major(uint64_t event) {
    return map_get(&major_events, event);
}

void rings_sweep(void) {
    for (size_t at = poll(followers, follower_count, 0) > 0 ? follower_count : 0; at--;)
        if (followers[at].revents & POLLHUP) {
            close(followers[at].fd);
            followers[at] = followers[--follower_count];
        }
}

void rings_close(void) {
    while (follower_count)
        close(followers[--follower_count].fd);
    for (int processor = 0; processor < processor_count; processor++) {
        if (rings[processor].page)
            munmap(rings[processor].page, PAGE + rings[processor].size);
        close_file(&owners[processor].fd);
    }
    free(rings);
    free(owners);
    map_clear(&major_events, NULL);
    processor_count = 0;
}

void rings_wait(void) {
    poll(owners, processor_count, LONGEST_WAIT_MS);
}

/* Copies the next record out, since it may wrap round. */
static bool look_at_next(struct ring *ring, uint64_t until_ns) {
    if (ring->tail == ring->head)
        return false;
    const char *data = (char *)ring->page + PAGE;
    size_t at = ring->tail & (ring->size - 1);
    size_t size = clamp(((struct perf_event_header *)(data + at))->size, 0, LONGEST_RECORD);
    size_t first = clamp(size, 0, ring->size - at);
    memcpy(mempcpy(ring->next.bytes, data + at, first), data, size - first);
    const struct fault_record *fault = &ring->next.fault;
    if (ring->next.header.type == PERF_RECORD_SAMPLE)
        ring->stamp = (struct stamp){fault->pid, fault->tid, fault->time_ns, fault->event};
    else
        memcpy(&ring->stamp, ring->next.bytes + size - sizeof ring->stamp, sizeof ring->stamp);
    return ring->stamp.time_ns <= until_ns;
}

bool rings_drain(uint64_t until_ns, record_visitor *visit) {
    struct ring *ready[processor_count];
    size_t count = 0;
    bool is_whole = true;
    for (struct ring *ring = rings; ring < rings + processor_count; ring++) {
        if (!ring->page)
            continue;
        uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        /* The kernel reports a loss only with the next record that it has room for. */
        if (head != ring->head)
            ring->is_full = head - ring->tail > ring->size - NEARLY_FULL;
        is_whole &= !ring->is_full;
        ring->head = head;
        if (look_at_next(ring, until_ns))
            ready[count++] = ring;
    }
    while (count) {
        size_t first = 0;
        for (size_t other = 1; other < count; other++)
            first = ready[other]->stamp.time_ns < ready[first]->stamp.time_ns ? other : first;
        struct ring *ring = ready[first];
        visit(&ring->next.header, ring->stamp, ring - rings);
        __atomic_store_n(&ring->page->data_tail, ring->tail += ring->next.header.size, __ATOMIC_RELEASE);
        if (!look_at_next(ring, until_ns))
            ready[first] = ready[--count];
    }
    return is_whole;
}
