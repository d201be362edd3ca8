/* Perf events, thread by thread. See perf_event_open(2). */
#include "recorder/sampler/events.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Rings are locked memory, of which a user has about 8 MB. */
enum {
    STACK_COPY = 16 << 10,
    SMALLEST_RING = 64 << 10,
    USUAL_RING = 256 << 10,
    LARGEST_RING = 2 << 20,
    MANY_RINGS = 12
};
enum { SOON_NS = 40000 };

static const uint8_t NUMBERS[REGISTER_COUNT] = {PERF_REGISTER_ORDER};

/* These belong to the process, since a probe sets them before there is a sampler. See `events_prepare`. */
static int standing = -1;
static bool sees_kernel;

static int open_event(pid_t tid, uint64_t period_ns, bool is_single, bool wakes) {
    struct perf_event_attr wish = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof wish,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = PERF_ALL_REGISTERS,
        .sample_stack_user = STACK_COPY,
        .disabled = is_single,
        .exclude_kernel = !sees_kernel,
        .exclude_hv = true,
        .mmap = !is_single,
        .mmap2 = !is_single,
        .comm = !is_single,
        .comm_exec = !is_single,
        .context_switch = wakes && !is_single,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .wakeup_events = wakes,
    };
    return syscall(SYS_perf_event_open, &wish, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

enum store_remark events_prepare(void) {
    for (int try = 0; try < 2 && standing < 0; try++) {
        sees_kernel = !try;
        standing = open_event(0, MILLISECOND, true, false);
    }
    return standing < 0 ? 0 : HAS_EVENTS | sees_kernel * SEES_KERNEL;
}

void events_finish(void) {
    close_file(&standing);
}

bool events_open(struct events *events, pid_t tid, uint64_t period_ns) {
    events->descriptor = standing < 0 ? -1 : open_event(tid, period_ns, false, events->wakes);
    if (!keep_file(&events->sampler->recorder.store, &events->descriptor))
        return false;
    events->period_ns = period_ns;
    events->turn = (struct turn){.processor = -1};
    events->size = events->wanted_size ?: events->sampler->ring_count < MANY_RINGS ? USUAL_RING : SMALLEST_RING;
    for (; events->size >= SMALLEST_RING; events->size /= 2) {
        void *ring = mmap(NULL, PAGE + events->size, PROT_READ | PROT_WRITE, MAP_SHARED, events->descriptor, 0);
        if (ring != MAP_FAILED) {
            events->ring = ring;
            events->sampler->ring_count++;
            return true;
        }
    }
    close_file(&events->descriptor);
    return false;
}

void events_close(struct events *events) {
    if (events->ring) {
        munmap(events->ring, PAGE + events->size);
        events->sampler->ring_count--;
    }
    events->ring = NULL;
    close_file(&events->descriptor);
    close_file(&events->first_sample);
}

void events_set_period(struct events *events, uint64_t period_ns) {
    if (events->ring && period_ns != events->period_ns && !ioctl(events->descriptor, PERF_EVENT_IOC_PERIOD, &period_ns))
        events->period_ns = period_ns;
}

void events_sample_now(struct events *events, pid_t tid) {
    events->first_sample = events->ring ? open_event(tid, SOON_NS, true, events->wakes) : -1;
    if (keep_file(&events->sampler->recorder.store, &events->first_sample) &&
        !ioctl(events->first_sample, PERF_EVENT_IOC_SET_OUTPUT, events->descriptor))
        ioctl(events->first_sample, PERF_EVENT_IOC_REFRESH, 1);
}

struct context_switch {
    struct perf_event_header header;
    uint64_t time_ns; /* From the origin. */
    uint32_t processor, unused;
};

/* Looks at the record that follows so many switches. Its type is 0 if there is none yet. */
static struct context_switch switch_ahead(const struct events *events, size_t passed) {
    struct context_switch record = {0};
    uint64_t at = events->ring->data_tail + passed * sizeof record;
    if (at >= __atomic_load_n(&events->ring->data_head, __ATOMIC_ACQUIRE))
        return record;
    for (size_t done = 0; done < sizeof record; done += sizeof(uint64_t))
        memcpy((char *)&record + done, (char *)events->ring + PAGE + (at + done) % events->size, sizeof(uint64_t));
    record.time_ns -= events->sampler->recorder.store.origin_ns;
    return record;
}

bool events_have_more(struct events *events) {
    struct turn *turn = &events->turn;
    struct context_switch next;
    while ((next = switch_ahead(events, 0)).header.type == PERF_RECORD_SWITCH) {
        turn->is_over = next.header.misc & PERF_RECORD_MISC_SWITCH_OUT;
        turn->was_preempted = next.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        turn->processor = next.processor;
        *(turn->is_over ? &turn->ended_ns : &turn->began_ns) = next.time_ns;
        __atomic_store_n(&events->ring->data_tail, events->ring->data_tail + next.header.size, __ATOMIC_RELEASE);
    }
    return next.header.type;
}

uint64_t events_still_until(const struct events *events, uint64_t sample_ns) {
    struct context_switch out = events->ring ? switch_ahead(events, 0) : (struct context_switch){0};
    if (out.header.type != PERF_RECORD_SWITCH || out.time_ns > sample_ns + PROMPT_NS)
        return 0;
    struct context_switch in = switch_ahead(events, 1);
    return !in.header.type ? UINT64_MAX : in.header.type == PERF_RECORD_SWITCH ? in.time_ns : 0;
}

/* Copies the next record out, since it may wrap round. */
static const struct perf_event_header *take_record(struct events *events) {
    uint64_t *record = events->sampler->record;
    if (!events_have_more(events))
        return NULL;
    const char *data = (char *)events->ring + PAGE;
    uint64_t tail = events->ring->data_tail, head = __atomic_load_n(&events->ring->data_head, __ATOMIC_ACQUIRE);
    if (head - tail + STACK_COPY + PAGE / 8 > events->size) {
        events->has_overflowed = true;
        events->wanted_size = clamp(4 * events->size, 0, LARGEST_RING);
    }
    size_t at = tail % events->size, size = ((struct perf_event_header *)(data + at))->size;
    size_t first = size < events->size - at ? size : events->size - at;
    memcpy(mempcpy(record, data + at, first), data, size - first);
    __atomic_store_n(&events->ring->data_tail, tail + size, __ATOMIC_RELEASE);
    return (void *)record;
}

static void read_sample(struct events *events, const struct perf_event_header *header, struct snapshot *snapshot) {
    const uint64_t *field = (void *)(header + 1);
    *snapshot = (struct snapshot){.time_ns = *field++ - events->sampler->recorder.store.origin_ns, .weight = 1};
    snapshot->in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    events->turn.processor = (uint32_t)*field++;
    uint64_t convention = *field++;
    if (convention == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    for (int at = 0; at < REGISTER_COUNT; at++)
        snapshot->registers.values[NUMBERS[at]] = *field++;
    snapshot->registers.known = convention == PERF_SAMPLE_REGS_ABI_64 ? ALL_REGISTERS : 0;
    uint64_t room = *field++;
    snapshot->stack = (void *)field;
    snapshot->stack_size = room ? field[room / sizeof *field] : 0;
}

enum news events_next(struct events *events, struct space *space, struct snapshot *snapshot) {
    for (const struct perf_event_header *header; events->ring && (header = take_record(events));) {
        const struct {
            uint32_t pid, tid;
            uint64_t start, size, offset, device, inode, generation, access;
            char path[];
        } *mapped = (void *)(header + 1);
        if (header->type == PERF_RECORD_MMAP2)
            space_add(space, mapped->start, mapped->start + mapped->size, mapped->offset, mapped->inode, mapped->path);
        events->has_overflowed |= header->type == PERF_RECORD_THROTTLE;
        if (header->type == PERF_RECORD_LOST || header->type == PERF_RECORD_SAMPLE)
            events->turn.is_over = false;
        if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)
            return EXEC_EVENT;
        if (header->type == PERF_RECORD_SAMPLE) {
            read_sample(events, header, snapshot);
            return SAMPLE_EVENT;
        }
    }
    return NO_EVENT;
}
