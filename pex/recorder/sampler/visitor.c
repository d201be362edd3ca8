/* The visitors' threads. They inherit the sampler's name, blocked signals and short slice. */
#include "recorder/sampler/visitor.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

static void copy_stack(const struct visitor *visitor, struct host *host) {
    const struct target *target = &host->target;
    pthread_mutex_lock(&host->lock);
    if (target->reader && host->made - __atomic_load_n(&host->taken, __ATOMIC_ACQUIRE) < MOST_COPIES) {
        struct visit *visit = &host->visits[host->made % MOST_COPIES];
        visit->began_ns = store_time(visitor->store);
        memory_look_at(target->memory);
        target->reader->copy_stack(target->engine, target->state, target->tid, &visit->stack);
        visit->ended_ns = store_time(visitor->store);
        __atomic_store_n(&host->made, host->made + 1, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&host->lock);
}

static void *make_visits(void *argument) {
    struct visitor *visitor = argument;
    memory_use(&visitor->memory);
    for (struct epoll_event alarm;;)
        if (epoll_wait(visitor->alarms, &alarm, 1, -1) == 1) {
            struct host *host = alarm.data.ptr ?: __atomic_load_n(&visitor->asked, __ATOMIC_ACQUIRE);
            if (!host)
                return NULL;
            copy_stack(visitor, host);
        }
}

static bool start(struct visitor *visitor, const cpu_set_t *processors) {
    enum { STACK_SIZE = 256 << 10 };
    visitor->alarms = epoll_create1(EPOLL_CLOEXEC);
    visitor->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!keep_file(visitor->store, &visitor->alarms) || !keep_file(visitor->store, &visitor->bell) ||
        epoll_ctl(visitor->alarms, EPOLL_CTL_ADD, visitor->bell, &(struct epoll_event){.events = EPOLLIN | EPOLLET}))
        return false;
    pthread_attr_t wish;
    pthread_attr_init(&wish);
    pthread_attr_setstacksize(&wish, STACK_SIZE);
    pthread_attr_setaffinity_np(&wish, sizeof *processors, processors);
    int error = pthread_create(&visitor->thread, &wish, make_visits, visitor);
    pthread_attr_destroy(&wish);
    return !error;
}

static void release(struct visitor *visitor) {
    close_file(&visitor->alarms);
    close_file(&visitor->bell);
    free(visitor);
}

struct visitor *visitor_for(struct visitor **list, struct store *store, int processor) {
    cpu_set_t processors = {0};
    sched_getaffinity(0, sizeof processors, &processors);
    if (processor >= 0 && CPU_ISSET(processor, &processors)) {
        CPU_ZERO(&processors);
        CPU_SET(processor, &processors);
    } else {
        processor = ANY_PROCESSOR;
    }
    for (struct visitor *visitor = *list; visitor; visitor = visitor->next)
        if (visitor->processor == processor)
            return visitor;
    struct visitor *visitor = allocate(sizeof *visitor);
    visitor->next = *list;
    visitor->store = store;
    visitor->processor = processor;
    if (start(visitor, &processors))
        return *list = visitor;
    release(visitor);
    return NULL;
}

void visitor_ask(struct visitor *visitor, struct host *host) {
    __atomic_store_n(&visitor->asked, host, __ATOMIC_RELEASE);
    eventfd_write(visitor->bell, 1);
}

uint64_t visitors_cpu_ns(const struct visitor *list) {
    uint64_t cpu_ns = 0;
    for (clockid_t clock; list; list = list->next)
        cpu_ns += pthread_getcpuclockid(list->thread, &clock) ? 0 : clock_ns(clock);
    return cpu_ns;
}

void visitors_end(struct visitor **list) {
    for (struct visitor *visitor = *list; visitor; visitor = visitor->next)
        visitor_ask(visitor, NULL);
    for (struct visitor *visitor; (visitor = *list); release(visitor)) {
        pthread_join(visitor->thread, NULL);
        *list = visitor->next;
    }
}
