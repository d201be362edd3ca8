/* What the native hooks truly cost a large program. See perf_event_open(2) for the ring. */
#include "agent/calls/time/overhead.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "agent/core/lock.h"
#include "arch/gate.h"
#include "runtimes/agent.h"

enum {
    PERIOD_NS = 500000,
    LONGEST_INTERRUPT_NS = 25000,
    /* The discount applies to this much of a gap. */
    SHORT_PART_NS = 250,
    /* A thread's discount is the job's, and more in proportion to the overhead that it has yet to remove. That part
     * would be whole at this much. A longer time steadies it, but lags behind a program's phases. */
    WHOLE_DISCOUNT_NS = 12000000,
    /* The job's discount takes over a thread's own part in about this many periods. */
    PERIODS_TO_SETTLE = 128,
    WHOLE = 1 << 16,
    /* The job's discount until a profile tells better. Compilers, interpreters and databases need 0.5 to 0.8. */
    USUAL_DISCOUNT = WHOLE / 2,
    LEAST_DISCOUNT = -WHOLE / 4,
    MOST_DISCOUNT = WHOLE * 15 / 16,
    /* A thread is in a tight loop unless over a quarter of its latest samples, about this many, were of procedures that
     * are not among the few recent ones. */
    VARIETY_SAMPLES = 64,
    /* A thread opens its profile after this many samples outside tight loops, which is about 1 ms. */
    SAMPLES_BEFORE_PROFILE = 250,
    RING_SIZE = 2 * PAGE,
};

/* The threads that have a profile. A ring is locked memory, so further threads take the job's discount as it is. */
static struct thread *profiled[8];
static int32_t jobs_discount = USUAL_DISCOUNT;
static bool has_samples;
static bool is_refused;
static int64_t period, longest_interrupt, short_part, whole_discount;

void overhead_configure(void) {
    period = ticks_of_ns(PERIOD_NS);
    longest_interrupt = ticks_of_ns(LONGEST_INTERRUPT_NS);
    short_part = ticks_of_ns(SHORT_PART_NS);
    whole_discount = clamp(ticks_of_ns(WHOLE_DISCOUNT_NS), 1, INT64_MAX);
}

static bool replace_profiled(struct thread *old, struct thread *new) {
    for (struct thread **place = profiled; place < profiled + COUNT_OF(profiled); place++)
        if (*place == old && __sync_bool_compare_and_swap(place, old, new))
            return true;
    return false;
}

/* The mapping alone keeps the event. */
static void map_ring(void *argument) {
    struct thread *thread = argument;
    static const struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                                 .size = PERF_ATTR_SIZE_VER0,
                                                 .config = PERF_COUNT_SW_CPU_CLOCK,
                                                 .sample_period = PERIOD_NS,
                                                 .sample_type = PERF_SAMPLE_IP,
                                                 .exclude_kernel = true};
    long descriptor = KERNEL(perf_event_open, &event, thread->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0)
        return;
    long ring = KERNEL(mmap, NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    KERNEL(close, descriptor);
    thread->overhead.ring = ring < 0 ? NULL : (void *)ring;
}

/* A seccomp filter might kill the job for opening an event. */
static void begin_profile(struct thread *thread) {
    struct overhead *overhead = &thread->overhead;
    if (is_refused || thread->tid != KERNEL(gettid) || !replace_profiled(NULL, thread))
        return;
    agent_lock();
    if (is_refused || KERNEL(prctl, PR_GET_SECCOMP) || !try_with_descriptors(map_ring, thread) || !overhead->ring) {
        is_refused = true;
        replace_profiled(thread, NULL);
    }
    overhead->seen = thread->record->overhead;
    agent_unlock();
}

void overhead_refuse_profiles(void) {
    agent_lock();
    is_refused = true;
    agent_unlock();
}

void overhead_end_profile(struct thread *thread) {
    struct perf_event_mmap_page *ring = thread->overhead.ring;
    thread->overhead = (struct overhead){0};
    if (ring && fork_guard.mask) {
        KERNEL(munmap, ring, RING_SIZE);
        replace_profiled(thread, NULL);
    }
}

void overhead_forked(void) {
    for (struct thread **place = profiled; place < profiled + COUNT_OF(profiled); *place++ = NULL)
        if (*place)
            (*place)->overhead.ring = NULL;
}

bool overhead_is_discounted(const struct thread *thread) {
    return thread->overhead.variety > WHOLE / 4;
}

void overhead_note_sample(struct thread *thread, uint32_t procedure) {
    struct overhead *overhead = &thread->overhead;
    bool is_new = true;
    for (size_t i = 0; i < COUNT_OF(overhead->recent); i++)
        is_new &= overhead->recent[i] != procedure;
    if (is_new)
        overhead->recent[overhead->oldest++ % COUNT_OF(overhead->recent)] = procedure;
    overhead->variety += (is_new * WHOLE - overhead->variety) / VARIETY_SAMPLES;
    if (!overhead->ring && overhead_is_discounted(thread) && ++overhead->waited % SAMPLES_BEFORE_PROFILE == 0)
        begin_profile(thread);
    thread->record->was_profiled |= has_samples && overhead_is_discounted(thread);
}

/* Takes the ring's records, and returns how many were samples in hooks. No word of a record is split by the end. */
static int64_t take_samples(struct perf_event_mmap_page *ring, int64_t *count) {
    const char *data = (char *)ring + PAGE;
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), tail = ring->data_tail;
    int64_t in_hooks = 0;
    while (tail < head) {
        const struct perf_event_header *header = (const void *)(data + tail % PAGE);
        const void *address = *(void *const *)(data + (tail + sizeof *header) % PAGE);
        in_hooks += header->type == PERF_RECORD_SAMPLE && (is_in_agent(address) || native_runtime.is_hook(address));
        tail += header->size ?: PAGE;
        ++*count;
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    return in_hooks;
}

int64_t overhead_read_profile(struct thread *thread) {
    struct overhead *overhead = &thread->overhead;
    if (!overhead->ring || !fork_guard.mask)
        return 0;
    int64_t count = 0;
    int64_t missed = take_samples(overhead->ring, &count) * period - (thread->record->overhead - overhead->seen);
    overhead->seen = thread->record->overhead;
    if (overhead_is_discounted(thread)) {
        overhead->due = clamp(overhead->due + missed, -whole_discount, whole_discount);
        if (count) {
            overhead->discount = (overhead->due - period / 2) * WHOLE / whole_discount;
            jobs_discount =
                clamp(jobs_discount + overhead->discount / PERIODS_TO_SETTLE, LEAST_DISCOUNT, MOST_DISCOUNT);
            has_samples = true;
        }
    }
    return count * longest_interrupt;
}

void overhead_add_timed(struct thread *thread, int64_t time) {
    struct overhead *overhead = &thread->overhead;
    thread->record->overhead += time;
    overhead->seen += time;
    if (overhead->ring && fork_guard.mask)
        overhead->ring->data_tail = overhead->ring->data_head;
}

int64_t overhead_in(const struct thread *thread, int64_t gap, bool holds_hook) {
    if (!overhead_is_discounted(thread))
        return 0;
    int64_t part = holds_hook ? gap : clamp(gap, -short_part, short_part);
    return (part * clamp(jobs_discount + thread->overhead.discount, LEAST_DISCOUNT, MOST_DISCOUNT) + WHOLE / 2) / WHOLE;
}
