/* Mapping the pool, and keeping the monotonic clock in step with the cycle counter. */
#include "recorder/core/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "arch/cpu.h"
#include "recorder/core/recorder.h"

enum { TRIES = 5, READING_LIFE_NS = MILLISECOND, SHORTEST_BASE_NS = 4 * MILLISECOND, BASE_LIFE_NS = 500 * MILLISECOND };

/* The try that took least is good to a few dozen nanoseconds. */
static struct clock_pair read_both_clocks(void) {
    struct clock_pair best = {0};
    for (uint64_t try = 0, least = UINT64_MAX; try < TRIES; try++) {
        uint64_t before = cpu_cycles(), ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t took = cpu_cycles_in_order() - before;
        if (took < least)
            best = (struct clock_pair){before + (least = took) / 2, ns};
    }
    return best;
}

int pool_open(struct pool *pool, const char *path, double cycles_per_ns) {
    struct stat file;
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    void *pages = descriptor < 0 || fstat(descriptor, &file)
                      ? MAP_FAILED
                      : mmap(NULL, pool->size = file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    int error = pages == MAP_FAILED ? errno : 0;
    close_file(&descriptor);
    if (error)
        return error;
    madvise(pages, pool->size, MADV_DONTDUMP);
    madvise(pages, pool->size, MADV_DONTFORK);
    pool->header = pages;
    pool->cycles_per_ns = cycles_per_ns;
    pool->base = pool->next_base = pool->latest = read_both_clocks();
    return 0;
}

void pool_close(struct pool *pool) {
    if (pool->header)
        munmap(pool->header, pool->size);
}

struct writer pool_writer(const struct process *process, enum block_origin origin, pid_t tid, const char *name) {
    struct pool *pool = &process->recorder->pool;
    pool->owner = pool->owner ?: writer_owner();
    return (struct writer){.pool = pool->header,
                           .window = {(char *)pool->header, 0, pool->size / BLOCK_SIZE},
                           .wanted = pool->header->wanted,
                           .owner = pool->owner,
                           .store_job = process->number,
                           .origin = origin,
                           .pid = process->pid,
                           .tid = tid,
                           .name = name};
}

/* NTP steers the monotonic clock, so a time is placed between two recent readings. */
uint64_t pool_ticks(struct pool *pool, uint64_t time_ns) {
    if (!pool->cycles_per_ns)
        return time_ns;
    if (time_ns > pool->latest.ns + READING_LIFE_NS) {
        pool->latest = read_both_clocks();
        if (pool->latest.ns - pool->base.ns > SHORTEST_BASE_NS)
            pool->cycles_per_ns = (double)(pool->latest.cycles - pool->base.cycles) / (pool->latest.ns - pool->base.ns);
        if (pool->latest.ns - pool->next_base.ns > BASE_LIFE_NS) {
            pool->base = pool->next_base;
            pool->next_base = pool->latest;
        }
    }
    return pool->latest.cycles + (int64_t)((int64_t)(time_ns - pool->latest.ns) * pool->cycles_per_ns);
}
