/* Writing a store. The file is sparse and mapped whole, and each page is reserved before use, so none raises SIGBUS. */
#include "recorder/core/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { SMALLEST_TABLE = 16 * PAGE };

static size_t file_size(const struct store *store) {
    return PAGE + TABLE_COUNT * store->table_size;
}

int store_open(struct store *store, const char *path) {
    struct store_header header;
    if ((store->file = open(path, O_RDWR | O_CLOEXEC)) < 0 ||
        pread(store->file, &header, sizeof header, 0) != sizeof header)
        return errno;
    /* `ulimit -v` or `ulimit -f` may allow less. The runner needs most of the first for itself. */
    struct rlimit memory;
    getrlimit(RLIMIT_AS, &memory);
    uint64_t affordable = clamp(header.storage_limit, 0, memory.rlim_cur / 16 / TABLE_COUNT);
    for (store->table_size = round_up(affordable, PAGE);; store->table_size = round_up(store->table_size / 2, PAGE)) {
        store->header = ftruncate(store->file, file_size(store))
                            ? MAP_FAILED
                            : mmap(NULL, file_size(store), PROT_READ | PROT_WRITE, MAP_SHARED, store->file, 0);
        if (store->header != MAP_FAILED)
            break;
        if (store->table_size <= SMALLEST_TABLE) {
            int error = errno;
            store->header = NULL;
            close_file(&store->file);
            return error;
        }
    }
    madvise(store->header, file_size(store), MADV_DONTDUMP);
    madvise(store->header, file_size(store), MADV_DONTFORK);
    for (int kind = 0; kind < TABLE_COUNT; kind++)
        store->header->tables[kind].start = PAGE + kind * store->table_size;
    store->header->holder = getpid();
    flock(store->file, LOCK_EX);
    store->storage_used = PAGE;
    store->interval_ns = header.interval_ns;
    store->origin_ns = header.origin_ns;
    store->next_code_id = FIRST_CODE;
    return 0;
}

void store_close(struct store *store) {
    if (!store->header)
        return;
    munmap(store->header, file_size(store));
    close_file(&store->file);
    map_clear(&store->code_ids, NULL);
}

static bool reserve(struct store *store, struct table *table, size_t size) {
    size_t step = round_up(table->used + size - table->reserved, PAGE);
    if (store->header->remarks & DISK_FULL || table->reserved + step > store->table_size ||
        store->storage_used + step > store->header->storage_limit)
        return false;
    if (posix_fallocate(store->file, table->start + table->reserved, step)) {
        store->header->remarks |= DISK_FULL;
        return false;
    }
    table->reserved += step;
    store->storage_used += step;
    return true;
}

void *store_add(struct store *store, enum table_kind kind, const void *entry, size_t size, enum urgency urgency) {
    struct table *table = &store->header->tables[kind];
    bool is_allowed = urgency == FOR_COUNTS || store->storage_used <= store->header->storage_limit / 100 * urgency;
    if (!is_allowed || (table->used + size > table->reserved && !reserve(store, table, size))) {
        store->header->remarks |= urgency == FOR_TIMED_SAMPLES ? TIMED_SAMPLES_FULL
                                  : urgency == FOR_CALLERS     ? STACKS_FULL
                                                               : STORE_FULL;
        return NULL;
    }
    void *stored = memcpy((char *)store->header + table->start + table->used, entry, size);
    __atomic_store_n(&table->used, table->used + size, __ATOMIC_RELEASE);
    return stored;
}

uint32_t store_code(struct store *store, struct code_entry entry, const char *text, size_t text_size) {
    uint64_t hash = mix(mix(mix(entry.kind, entry.line), entry.inode), entry.modified_ns);
    for (size_t at = 0; at < text_size; at++)
        hash = mix(hash, text[at]);
    void **known = map_at(&store->code_ids, hash | 1);
    if (!*known) {
        entry.size = round_up(sizeof entry + text_size, sizeof(uint64_t));
        entry.seen_ns = clock_ns(CLOCK_REALTIME);
        char *whole = allocate(entry.size);
        memcpy(mempcpy(whole, &entry, sizeof entry), text, text_size);
        if (store_add(store, CODE_TABLE, whole, entry.size, FOR_COUNTS))
            *known = (void *)(uintptr_t)store->next_code_id++;
        free(whole);
    }
    return *known ? (uintptr_t)*known : UNSEEN_CODE;
}

uint64_t store_time(const struct store *store) {
    return clock_ns(CLOCK_MONOTONIC) - store->origin_ns;
}

bool keep_file(struct store *store, int *descriptor) {
    enum { SPARE = 128 };
    struct rlimit limit;
    if (*descriptor >= 0 && !getrlimit(RLIMIT_NOFILE, &limit) &&
        (rlim_t)*descriptor >= limit.rlim_cur - clamp(limit.rlim_cur / 2, 0, SPARE)) {
        store->header->remarks |= FEW_DESCRIPTORS;
        close_file(descriptor);
    }
    return *descriptor >= 0;
}
