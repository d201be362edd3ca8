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

void turn_switch(struct turn *turn, struct context_switch change) {
    turn->is_over = change.header.misc & PERF_RECORD_MISC_SWITCH_OUT;
    turn->was_preempted = change.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    turn->processor = change.processor;
    *(turn->is_over ? &turn->ended_ns : &turn->began_ns) = change.time_ns;
    if (!turn->is_over)
        return;
    turn->count++;
    turn->unplaced_ns += turn->ended_ns < turn->began_ns + LONG_TURN_NS ? turn->switch_ns : 0;
    turn->total_ns += turn->ended_ns - turn->began_ns;
}

/* The CPU time is exact only while the thread is off its processor. */
void turn_measure_switches(struct turn *turn, uint64_t cpu_ns, uint64_t read_ns) {
    enum { FEWEST_TURNS = 8 };
    int64_t turns = turn->count - turn->measured_count, outside_ns = cpu_ns - turn->total_ns;
    if (!turn->is_over || turn->ended_ns > read_ns || turns < FEWEST_TURNS)
        return;
    if (turn->measured_count)
        turn->switch_ns = (3 * turn->switch_ns + clamp((outside_ns - turn->outside_ns) / turns, 0, PROMPT_NS)) / 4;
    turn->measured_count = turn->count;
    turn->outside_ns = outside_ns;
}

/* Where the scheduler refuses at all, a turn that ends soon may have run on into its last system call. So the delay
 * must then be about the usual one of a preemption. */
static bool is_usual_delay(struct turn *turn, int64_t delay_ns) {
    enum { MEDIAN_STEP_NS = 500 };
    const double hardly_any = 0.05;
    if (delay_ns < PROMPT_NS && turn->was_preempted)
        turn->usual_delay_ns += delay_ns > turn->usual_delay_ns ? MEDIAN_STEP_NS : -MEDIAN_STEP_NS;
    return turn->refusals < hardly_any || delay_ns < 2 * turn->usual_delay_ns;
}

static bool owes_many(const struct thread *thread) {
    enum { MANY_OWED = 8 };
    return thread->carried + thread->unsampled_ns / (int64_t)thread->store->interval_ns > MANY_OWED;
}

/* A thread on another processor is judged as it is now. A sampler that the scheduler has kept waiting is let in when
 * other threads are too, so it would find more than its share of turns that have just begun or ended. But some
 * schedulers let it in only when a long turn is over, which has to do once many samples are owed. */
bool turn_is_caught(struct thread *thread, uint64_t moment_ns) {
    enum { PUNCTUAL_NS = 150000 };
    const struct sampler *sampler = thread->job->sampler;
    struct turn *turn = &thread->events.turn;
    if (!thread->events.ring) {
        read_turn(thread, turn);
        moment_ns = sampler->due_ns;
    } else if (events_have_more(&thread->events)) {
        return false;
    }
    bool is_punctual = sampler->woken_ns < moment_ns + PUNCTUAL_NS;
    if (!turn->is_over)
        return is_punctual || !thread->events.ring ||
               turn->began_ns + (owes_many(thread) ? PROMPT_NS : LONG_TURN_NS) < sampler->woken_ns;
    if (turn->processor != sched_getcpu())
        return is_punctual && store_time(thread->store) - turn->ended_ns < turn->switch_ns;
    if (moment_ns < turn->began_ns || turn->ended_ns < moment_ns)
        return is_punctual && moment_ns - turn->ended_ns < turn->switch_ns;
    int64_t delay_ns = turn->ended_ns - moment_ns;
    bool is_usual = is_usual_delay(turn, delay_ns) || !thread->events.ring;
    return (turn_gave_way(turn, moment_ns, delay_ns < PROMPT_NS) && is_usual && is_punctual) ||
           (owes_many(thread) && turn->was_preempted && turn->ended_ns > turn->began_ns + LONG_TURN_NS);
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
