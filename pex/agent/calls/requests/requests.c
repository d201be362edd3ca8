/* Requests in progress. Native threads come here side by side, so slots are taken with no lock. */
#include "agent/calls/requests/requests.h"

#include "agent/calls/histograms.h"
#include "agent/calls/requests/request_log.h"
#include "agent/calls/requests/slowest.h"
#include "agent/core/lock.h"

static struct request *slots;
static uint32_t slots_used;

struct request *requests_find(uint64_t number) {
    struct request *request = number && slots ? &slots[number % MOST_REQUESTS] : NULL;
    return request && request->number == number ? request : NULL;
}

struct request *requests_next(struct request *request) {
    for (request = request ? request + 1 : slots; request && request < slots + slots_used; request++)
        if (request->number)
            return request;
    return NULL;
}

static pid_t attached_pid;
static uint32_t first_epoch;

void requests_expect_earlier(void) {
    attached_pid = session.pid;
    first_epoch = NO_EPOCH;
}

bool requests_count_earlier(void) {
    if (first_epoch == NO_EPOCH)
        first_epoch = control.epoch;
    return attached_pid == session.pid && first_epoch == control.epoch;
}

static bool map_slots(struct thread *thread) {
    struct hold hold = thread_hold(thread);
    agent_lock();
    slots = slots ?: lazy_pages(MOST_REQUESTS * sizeof *slots);
    agent_unlock();
    thread_release(thread, hold);
    return slots;
}

static void release(struct request *request) {
    request->number = 0;
    request_log_end(request);
    __atomic_store_n(&request->is_taken, false, __ATOMIC_RELEASE);
}

static void forget_older(uint64_t time) {
    for (struct request *request = slots; request < slots + slots_used; request++)
        if (request->is_taken && request->began <= time)
            release(request);
}

/* Requests whose frames were abandoned never end. If they have filled the slots, the older ones are given up. */
static struct request *take_slot(struct thread *thread) {
    for (;;) {
        uint64_t oldest = UINT64_MAX;
        for (unsigned tries = 0; tries < MOST_REQUESTS; tries++) {
            struct request *request = &slots[(thread->request_slot + tries) % MOST_REQUESTS];
            if (!request->is_taken && !__atomic_exchange_n(&request->is_taken, true, __ATOMIC_ACQUIRE))
                return request;
            oldest = request->began < oldest ? request->began : oldest;
        }
        forget_older(oldest / 2 + ticks() / 2 + 1);
    }
}

struct request *requests_begin(struct thread *thread, struct procedure *procedure) {
    if (unlikely(!slots) && !map_slots(thread)) {
        session_report(TROUBLE_NO_MEMORY);
        return NULL;
    }
    struct request *request = take_slot(thread);
    uint32_t slot = thread->request_slot = request - slots;
    for (uint32_t used = slots_used; used <= slot;)
        if (__atomic_compare_exchange_n(&slots_used, &used, slot + 1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            break;
    request->number = (uint64_t)++request->uses * MOST_REQUESTS + slot;
    request->procedure = procedure;
    request->outer = thread->context;
    request->settle = NULL;
    request->is_earlier = false;
    request->began = ticks();
    return request;
}

/* The path or tally that a call of the procedure would enter from `caller`. Its cell is 0 if there is no room. */
static struct frame frame_below(struct thread *thread, const struct frame *caller, struct procedure *procedure) {
    if (!procedure->published)
        nodes_publish(thread, procedure);
    uint32_t path = caller->tallied ? 0 : nodes_find(thread, caller->cell, procedure->id);
    if (!path && !caller->tallied) {
        struct frame *top = thread->top;
        thread->top = (struct frame *)caller;
        path = nodes_new_path(thread, procedure->id);
        thread->top = top;
    }
    uint32_t cell = path ?: nodes_find(thread, 0, procedure->id) ?: cell_of(nodes_new_tally(thread, procedure->id));
    struct frame frame = {.node = at_cell(cell), .procedure = procedure, .cell = cell};
    frame.tallied = !path;
    return frame;
}

struct frame requests_move_calls(struct thread *thread, const struct frame *frame, struct procedure *to,
                                 uint64_t calls) {
    if (thread->is_unrecorded)
        return *frame;
    struct frame other = frame_below(thread, frame - 1, to);
    calls = calls < frame->node->calls ? calls : frame->node->calls;
    frame->node->calls -= calls;
    other.node->calls += calls;
    return other;
}

void requests_end(struct thread *thread, struct request *request, const struct frame *frame) {
    uint64_t now = ticks();
    if (request->settle)
        request->settle(thread, request, frame);
    struct frame named =
        request->procedure == frame->procedure ? *frame : requests_move_calls(thread, frame, request->procedure, 1);
    if (!request->is_earlier)
        histograms_add(thread, &named, now - request->began, true);
    struct hold hold = thread_hold(thread);
    struct request_log *log = request_log_close(request);
    if (log && request->outer && !request->settle) /* A web request is a part of no other. */
        request_log_hand_on(thread, log, request->outer);
    if (!request->is_earlier)
        slowest_consider(thread, request, log, frame, now - request->began);
    thread_release(thread, hold);
    if (thread->context == request->number)
        thread->context = request->outer;
    thread->request_slot = request - slots;
    release(request);
    clock_exclude(thread, now);
}

/* The caller's next frame is free, and stands in for the request's while the procedure's own path is found. */
bool requests_push_procedure(struct thread *thread, struct procedure *procedure, const void *mark, bool is_call) {
    struct frame *above = thread->top + 1;
    *above = frame_below(thread, thread->top, procedure->request);
    above->node->calls += is_call;
    struct frame own = frame_below(thread, above, procedure);
    if (own.tallied)
        return false;
    own.node->calls += is_call;
    calls_push_frame(thread, own.node, mark, procedure, own.cell, false, COST_OF_CALL);
    return true;
}

void requests_begin_procedure(struct thread *thread) {
    struct request *request = requests_begin(thread, thread->top->procedure->request);
    if (request) {
        thread->context = request->number;
        latency_begin(thread); /* The frame then leaves through `latency_end`. */
    }
}

void requests_adopt_procedure(struct thread *thread) {
    struct procedure *procedure = thread->top->procedure;
    if (requests_count_earlier() && procedure->is_request && !procedure->resumable && !thread->is_unrecorded)
        frame_below(thread, thread->top - 1, procedure->request).node->calls++;
}

void requests_end_procedure(struct thread *thread) {
    struct request *request = requests_current(thread);
    if (request && request->procedure == thread->top->procedure->request) {
        struct frame frame = frame_below(thread, thread->top - 1, request->procedure);
        requests_end(thread, request, &frame);
    }
}

void requests_forget(void) {
    if (slots)
        forget_older(UINT64_MAX);
}

void requests_unmap(void) {
    if (slots)
        KERNEL(munmap, slots, MOST_REQUESTS * sizeof *slots);
    slots = NULL;
    slots_used = 0;
    request_logs_unmap();
    slowest_forget();
}
