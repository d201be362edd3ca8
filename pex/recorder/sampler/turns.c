/* A thread's turns on a processor. */
#include "recorder/sampler/turns.h"

#include <sched.h>
#include <stdio.h>

#include "recorder/sampler/thread.h"

enum { LONG_TURN_NS = MILLISECOND / 2 };

struct scheduler_view {
    double accounted_ms; /* On the processor's own clock. For a thread that is off it, this is when it left. */
    int64_t switches;
};

static bool read_view(int file, struct scheduler_view *view) {
    char text[2048];
    read_once(file, text, sizeof text);
    const char *start = strstr(text, "\nse.exec_start"), *switches = strstr(text, "\nnr_switches");
    long whole, part;
    if (!start || !switches || sscanf(start, "%*s : %ld.%ld", &whole, &part) != 2)
        return false;
    view->accounted_ms = whole + (double)part / MILLISECOND;
    return sscanf(switches, "%*s : %ld", &view->switches) == 1;
}

/* A thread is on a processor if it has got one more often than it has lost one. The sampler has taken its place if the
 * one left as the other came. */
static void read_turn(struct thread *thread, struct turn *turn) {
    const double same_ms = 0.002;
    struct scheduler_view its, own;
    struct schedule now;
    turn->is_over = false;
    if (!thread->job->sampler->has_schedstat ||
        !read_view(open_file("/proc/%d/task/%d/sched", thread->job->process.pid, thread->task.tid), &its) ||
        !thread_schedule(thread, &now))
        return;
    int64_t lost = its.switches - now.turns;
    bool has_kept_on = its.switches == turn->switches && (int64_t)thread->schedule.cpu_ns > turn->cpu_ns;
    turn->uncounted = clamp(lost + has_kept_on, turn->uncounted, INT64_MAX);
    int64_t usual_turn_ns = (now.cpu_ns - turn->cpu_ns) / clamp(its.switches - turn->switches, 1, INT64_MAX);
    turn->switches = its.switches;
    turn->cpu_ns = now.cpu_ns;
    if (lost < turn->uncounted)
        return;
    bool is_displaced = read_view(open_file("/proc/thread-self/sched"), &own) && own.accounted_ms >= its.accounted_ms &&
                        own.accounted_ms < its.accounted_ms + same_ms;
    turn->is_over = turn->was_preempted = true;
    turn->processor = is_displaced ? sched_getcpu() : -1;
    turn->ended_ns = thread->job->sampler->woken_ns;
    turn->began_ns = turn->ended_ns - clamp(usual_turn_ns, PROMPT_NS, INT32_MAX);
}

/* Where the scheduler makes the sampler wait, a short turn that ends promptly has ended by itself, in a system call. */
bool turn_gave_way(struct turn *turn, uint64_t moment_ns, bool was_prompt) {
    const double memory = 32;
    turn->refusals += (!was_prompt - turn->refusals) / memory;
    return was_prompt && (!turn_is_refusing(turn) || moment_ns > turn->began_ns + LONG_TURN_NS);
}

/* Some schedulers let the sampler in only when a long turn is over. That has to do once many samples are owed. */
bool turn_is_caught(struct thread *thread, uint64_t moment_ns) {
    enum { MANY_OWED = 8 };
    struct turn *turn = &thread->events.turn;
    if (!thread->events.ring) {
        read_turn(thread, turn);
        moment_ns = thread->job->sampler->due_ns;
    } else if (events_have_more(&thread->events)) {
        return false;
    }
    if (!turn->is_over || turn->processor != sched_getcpu() || moment_ns < turn->began_ns || turn->ended_ns < moment_ns)
        return !turn->is_over;
    int64_t owed = thread->carried + thread->unsampled_ns / (int64_t)thread->store->interval_ns;
    return turn_gave_way(turn, moment_ns, turn->ended_ns < moment_ns + PROMPT_NS) ||
           (owed > MANY_OWED && turn->was_preempted && turn->ended_ns > turn->began_ns + LONG_TURN_NS);
}

int turn_processor(const struct thread *thread) {
    enum { FIELDS_AFTER_NAME = 37 };
    if (thread->events.ring && thread->events.turn.processor >= 0)
        return thread->events.turn.processor;
    char text[1024];
    read_once(open_file("/proc/%d/task/%d/stat", thread->job->process.pid, thread->task.tid), text, sizeof text);
    const char *field = strrchr(text, ')');
    for (int passed = 0; field && passed < FIELDS_AFTER_NAME; passed++)
        field = strchr(field + 1, ' ');
    return field ? atoi(field) : -1;
}
