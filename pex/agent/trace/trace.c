/* The life of this job's trace: mapping the pool, and keeping each thread's writer in step with it. */
#include "trace/trace.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "core/journal.h"
#include "libc/divert.h"
#include "trace/events.h"
#include "trace/heap/heap.h"
#include "trace/own.h"
#include "trace/process/life.h"
#include "trace/process/loads.h"
#include "trace/process/signals.h"

uint64_t trace_kinds;
uint32_t trace_generation = 1;
THREAD_LOCAL unsigned trace_muted;
THREAD_LOCAL struct own own;

static struct pool_header *pool;
static size_t span;     /* The addresses that we hold at `pool`. The next pool takes them over if it fits. */
static uint32_t visits; /* Changes with each session and fork. The blocks of before are not ours any more. */

static bool can_afford(size_t size) {
    struct rlimit memory = {RLIM_INFINITY, 0};
    KERNEL(getrlimit, RLIMIT_AS, &memory);
    return size <= memory.rlim_cur / PARTS_OF_ALLOWANCE;
}

static bool map_pool(long fd) {
    struct stat file = {0};
    KERNEL(fstat, fd, &file);
    size_t size = file.st_size;
    bool fits = size <= span;
    if (!fits && !can_afford(size))
        return false;
    long address =
        KERNEL(mmap, fits ? pool : NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | (fits ? MAP_FIXED : 0), fd, 0);
    if (address < 0)
        return false;
    KERNEL(madvise, address, size, MADV_DONTDUMP);
    if (!fits) {
        pool = (struct pool_header *)address;
        span = size;
    }
    return true;
}

static void start(bool is_new_program) {
    if (trace_kinds || !(session.options & TRACE_EVENTS))
        return;
    long fd = session_open_file("events", O_RDWR);
    bool is_mapped = fd >= 0 && map_pool(fd);
    if (fd >= 0)
        KERNEL(close, fd);
    if (!is_mapped) {
        journal_note("has no events: it could not map their storage. Under `ulimit -v`, set a maxstg of at most an "
                     "eighth of that limit.");
        return;
    }
    events_configure();
    trace_forked();
    trace_kinds = pool->recorded;
    if (is_new_program)
        life_began();
    loads_review(is_new_program);
    trace_muted++;
    divert_start();
    heap_check_allocator();
    signals_watch();
    trace_muted--;
}

void trace_start(void) {
    start(false);
}

void trace_start_program(void) {
    start(true);
}

/* The addresses stay valid, as zeros, for a thread that has not noticed yet. */
void trace_stop(void) {
    if (__atomic_exchange_n(&trace_kinds, 0, __ATOMIC_ACQ_REL))
        KERNEL(mmap, pool, span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
               0);
    trace_forked();
}

void trace_forked(void) {
    visits++;
    trace_follow_area();
}

void trace_follow_area(void) {
    __atomic_add_fetch(&trace_generation, 1, __ATOMIC_RELEASE);
}

struct writer *own_writer(void) {
    uint32_t generation = __atomic_load_n(&trace_generation, __ATOMIC_ACQUIRE);
    if (!trace_kinds)
        return NULL;
    if (likely(own.generation == generation))
        return &own.writer;
    if (own.visit != visits) {
        /* A vfork child writes as the thread that made it. */
        pid_t tid = KERNEL(getpid) == session.pid ? KERNEL(gettid) : this_thread->tid ?: session.pid;
        own.writer = (struct writer){.pool = pool,
                                     .wanted = pool->wanted,
                                     .owner = writer_owner_for(session.pid, tid),
                                     .born = session.born,
                                     .pid = session.job_pid,
                                     .tid = tid};
        own.visit = visits;
    }
    writer_change_area(&own.writer, area_is_mapped() ? area_number : own.writer.area);
    own.generation = generation;
    return &own.writer;
}
