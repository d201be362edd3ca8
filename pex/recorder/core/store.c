/* The sampler's file. It is sparse and mapped whole, and each page is reserved before use, so none raises SIGBUS. */
#include "recorder/core/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { SMALLEST_TABLE = 16 * PAGE };

struct store_header *store;
static int file = -1;
static uint64_t table_size, storage_used;
static struct map codes;
static uint32_t next_code_id;

static size_t file_size(void) {
    return PAGE + TABLE_COUNT * table_size;
}

int store_open(const char *path) {
    struct store_header header;
    if ((file = open(path, O_RDWR | O_CLOEXEC)) < 0 || pread(file, &header, sizeof header, 0) != sizeof header)
        return errno;
    /* `ulimit -v` or `ulimit -f` may allow less. The runner needs most of the first for itself. */
    struct rlimit memory;
    getrlimit(RLIMIT_AS, &memory);
    uint64_t affordable = clamp(header.storage_limit, 0, memory.rlim_cur / 16 / TABLE_COUNT);
    for (table_size = round_up(affordable, PAGE);; table_size = round_up(table_size / 2, PAGE)) {
        store = ftruncate(file, file_size()) ? MAP_FAILED
                                             : mmap(NULL, file_size(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (store != MAP_FAILED)
            break;
        if (table_size <= SMALLEST_TABLE) {
            int error = errno;
            store = NULL;
            close_file(&file);
            return error;
        }
    }
    madvise(store, file_size(), MADV_DONTDUMP);
    madvise(store, file_size(), MADV_DONTFORK);
    for (int kind = 0; kind < TABLE_COUNT; kind++)
        store->tables[kind].start = PAGE + kind * table_size;
    store->holder = getpid();
    flock(file, LOCK_EX);
    storage_used = PAGE;
    next_code_id = FIRST_CODE;
    return 0;
}

void store_close(void) {
    munmap(store, file_size());
    store = NULL;
    close_file(&file);
    map_clear(&codes, NULL);
}

static bool reserve(struct table *table, size_t size) {
    size_t step = round_up(table->used + size - table->reserved, PAGE);
    if (store->remarks & DISK_FULL || table->reserved + step > table_size || storage_used + step > store->storage_limit)
        return false;
    if (posix_fallocate(file, table->start + table->reserved, step)) {
        store->remarks |= DISK_FULL;
        return false;
    }
    table->reserved += step;
    storage_used += step;
    return true;
}

void *store_add(enum table_kind kind, const void *entry, size_t size, enum urgency urgency) {
    struct table *table = &store->tables[kind];
    bool is_allowed = urgency == FOR_COUNTS || storage_used <= store->storage_limit / 100 * urgency;
    if (!is_allowed || (table->used + size > table->reserved && !reserve(table, size))) {
        store->remarks |= urgency == FOR_TIMED_SAMPLES ? TIMED_SAMPLES_FULL
                          : urgency == FOR_CALLERS     ? STACKS_FULL
                                                       : STORE_FULL;
        return NULL;
    }
    void *place = memcpy((char *)store + table->start + table->used, entry, size);
    __atomic_store_n(&table->used, table->used + size, __ATOMIC_RELEASE);
    return place;
}

uint32_t store_code(struct code_entry entry, const char *text, size_t text_size) {
    uint64_t hash = mix(mix(mix(entry.kind, entry.line), entry.inode), entry.modified_ns);
    for (size_t at = 0; at < text_size; at++)
        hash = mix(hash, text[at]);
    void **known = map_at(&codes, hash | 1);
    if (!*known) {
        entry.size = round_up(sizeof entry + text_size, sizeof(uint64_t));
        entry.seen_ns = clock_ns(CLOCK_REALTIME);
        char *whole = allocate(entry.size);
        memcpy(mempcpy(whole, &entry, sizeof entry), text, text_size);
        if (store_add(CODE_TABLE, whole, entry.size, FOR_COUNTS))
            *known = (void *)(uintptr_t)next_code_id++;
        free(whole);
    }
    return *known ? (uintptr_t)*known : UNSEEN_CODE;
}

uint64_t store_time(void) {
    return clock_ns(CLOCK_MONOTONIC) - store->origin_ns;
}
