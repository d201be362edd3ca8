/* Mapping the pool, and keeping the monotonic clock in step with the cycle counter. */
#include "recorder/kernel_events/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "arch/cpu.h"

enum { TRIES = 5, READING_LIFE_NS = MILLISECOND, SHORTEST_BASE_NS = 4 * MILLISECOND, BASE_LIFE_NS = 500 * MILLISECOND };

struct reading {
    uint64_t cycles, ns;
};

struct pool_header *pool;
static size_t size;
static uint64_t owner;
static double rate;
static struct reading base, next_base, latest;

/* The try that took least is good to a few dozen nanoseconds. */
static struct reading read_both_clocks(void) {
    struct reading best = {0};
    for (uint64_t try = 0, least = UINT64_MAX; try < TRIES; try++) {
        uint64_t before = cpu_cycles(), ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t took = cpu_cycles_in_order() - before;
        if (took < least)
            best = (struct reading){before + (least = took) / 2, ns};
    }
    return best;
}

int pool_open(const char *path, double cycles_per_ns) {
    struct stat file;
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    void *pages = descriptor < 0 || fstat(descriptor, &file)
                      ? MAP_FAILED
                      : mmap(NULL, size = file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    int error = pages == MAP_FAILED ? errno : 0;
    close_file(&descriptor);
    if (error)
        return error;
    madvise(pages, size, MADV_DONTDUMP);
    madvise(pages, size, MADV_DONTFORK);
    pool = pages;
    rate = cycles_per_ns;
    owner = 0;
    base = next_base = latest = read_both_clocks();
    return 0;
}

void pool_close(void) {
    if (pool)
        munmap(pool, size);
    pool = NULL;
}

struct writer pool_writer(enum outsider outsider, uint32_t job, pid_t pid, pid_t tid, const char *name) {
    owner = owner ?: writer_owner();
    return (struct writer){.pool = pool,
                           .window = {(char *)pool, 0, size / BLOCK_SIZE},
                           .wanted = pool->wanted,
                           .owner = owner,
                           .born = job,
                           .area = outsider,
                           .pid = pid,
                           .tid = tid,
                           .name = name};
}

/* NTP steers the monotonic clock, so a time is placed between two recent readings. */
uint64_t pool_ticks(uint64_t time_ns) {
    if (!rate)
        return time_ns;
    if (time_ns > latest.ns + READING_LIFE_NS) {
        latest = read_both_clocks();
        if (latest.ns - base.ns > SHORTEST_BASE_NS)
            rate = (double)(latest.cycles - base.cycles) / (latest.ns - base.ns);
        if (latest.ns - next_base.ns > BASE_LIFE_NS) {
            base = next_base;
            next_base = latest;
        }
    }
    return latest.cycles + (int64_t)((int64_t)(time_ns - latest.ns) * rate);
}
