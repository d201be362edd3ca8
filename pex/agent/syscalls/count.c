/* Counting one system call. This runs wherever the C library enters the kernel: in a signal handler, inside malloc,
 * in the child of a vfork. So it takes no lock, and calls nothing that does. */
#include "agent/core/per_thread.h"
#include "agent/syscalls/callers.h"
#include "agent/syscalls/mappings.h"
#include "agent/syscalls/slots.h"
#include "agent/syscalls/syscalls.h"
#include "arch/cpu.h"

enum { INDEX_SIZE = 1 << 15, PROBES = 16 };

static bool is_counting;
/* This job's slots, by their hash. Two slots for one stack do no harm: the runner adds them up. */
static uint32_t *slot_index;

static PER_THREAD struct identity {
    pid_t pid, tid;
    bool may_be_child; /* The child of a vfork or a bare clone runs with its parent's variables. */
} identity;

static pid_t job_pid(void) {
    pid_t pid = KERNEL(getpid);
    return pid == session.pid ? session.job_pid : pid;
}

static void identify(struct identity *self, struct call_slot *call) {
    if (unlikely(!self->tid)) {
        self->pid = job_pid();
        self->tid = KERNEL(gettid);
    }
    call->tid = unlikely(self->may_be_child) ? KERNEL(gettid) : self->tid;
    call->pid = likely(call->tid == self->tid) ? self->pid : job_pid();
    if (call->tid == self->tid)
        self->may_be_child = syscall_creates_task(call->number);
}

static uint64_t hash_of(const struct call_slot *call) {
    const uint64_t odd = 0x9E3779B97F4A7C15;
    uint64_t hash = ((uint64_t)call->tid << 32 | call->number) * odd;
    for (const struct call_frame *frame = call->frames; frame < call->frames + call->depth; frame++)
        hash = ((hash ^ hash >> 32) + ((uint64_t)frame->slot << 32 | frame->position)) * odd;
    return hash;
}

/* The C library's clock may itself make a system call. */
static uint64_t ticks_without_library(void) {
    struct timespec time = {0};
    if (session.options & USE_CYCLE_COUNTER || KERNEL(clock_gettime, CLOCK_MONOTONIC, &time) < 0)
        return cpu_cycles();
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static uint32_t new_slot(const struct call_slot *call, enum slot_kind kind) {
    uint32_t slot = slots_take(1);
    if (slot) {
        struct call_slot *made = slot_at(slot);
        /* Word by word: the C library's memcpy would use the program's vector registers. */
        typedef volatile uint64_t __attribute__((may_alias)) word;
        for (size_t at = 0; at < offsetof(struct call_slot, frames) / sizeof(word) + call->depth; at++)
            ((word *)made)[at] = ((const word *)call)[at];
        made->ticks = ticks_without_library();
        slot_publish(made, kind);
    }
    return slot;
}

static struct call_slot *slot_for(const struct call_slot *call) {
    uint32_t *bucket = NULL;
    for (size_t probe = 0; probe < PROBES && (!bucket || *bucket); probe++) {
        bucket = &slot_index[((call->hash >> 40) + probe) % INDEX_SIZE];
        uint32_t slot = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
        struct call_slot *known = slot_at(slot);
        if (slot && known->hash == call->hash)
            return known;
    }
    uint32_t slot = new_slot(call, SLOT_CALLS);
    if (slot)
        __atomic_store_n(bucket, slot, __ATOMIC_RELEASE);
    return slot ? slot_at(slot) : NULL;
}

__attribute__((used)) void svc_count(const struct saved_registers *saved) {
    if (!is_counting || !session_is_open())
        return;
    struct call_slot call;
    call.kind = call.count = call.ticks = 0;
    call.number = saved->number;
    struct identity *self = per_thread(identity);
    if (self)
        identify(self, &call);
    if (session_is_collecting()) {
        struct call_slot *slot = NULL;
        if (self) {
            callers_find(saved, self->tid, &call);
            call.hash = hash_of(&call);
            slot = slot_for(&call);
        }
        if (slot || call.number < CALL_NUMBERS)
            __atomic_add_fetch(slot ? &slot->count : &calls->unattributed[call.number], 1, __ATOMIC_RELAXED);
    }
    if (call.number == SYS_munmap)
        mappings_forget(saved->arg0);
}

bool count_prepare(void) {
    return (slot_index = slots_table(INDEX_SIZE * sizeof *slot_index)) && callers_prepare() && mappings_prepare();
}

void svc_unmap(void) {
    is_counting = false;
    slots_unmap();
}

void count_begin(void) {
    struct call_slot announcement = {0};
    identify(&(struct identity){0}, &announcement);
    new_slot(&announcement, SLOT_COUNTING);
    is_counting = true;
}

void svc_forked(void) {
    if (per_thread_peek(identity)->tid)
        *per_thread(identity) = (struct identity){0};
    if (is_counting && session_is_open())
        count_begin();
}
