/* The file `calls`. The runner makes it, sparse but for its header. */
#include "agent/syscalls/slots.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { MOST_TABLES = 4 };

struct calls_header *calls;
LARGE struct view slots_view;
static size_t capacity;
static LARGE struct window tables[MOST_TABLES];
static size_t table_count;

static bool map_slots(long fd, void *unused) {
    (void)unused;
    struct stat file = {0};
    struct rlimit memory = {RLIM_INFINITY, 0};
    KERNEL(fstat, fd, &file);
    KERNEL(getrlimit, RLIMIT_AS, &memory);
    /* Under `ulimit -v` the program keeps nearly all of its allowance. */
    size_t size = (size_t)file.st_size < memory.rlim_cur / 64 ? (size_t)file.st_size : memory.rlim_cur / 64;
    capacity = size / CALL_SLOT_SIZE;
    bool is_mapped = capacity > FIRST_CALL_SLOT && view_open(&slots_view, fd, FIRST_CALL_SLOT * CALL_SLOT_SIZE);
    calls = slot_at(0);
    return is_mapped;
}

bool slots_open(void) {
    char path[SITE_PATH_SIZE + 64];
    session_path(path, "calls");
    return with_file(path, O_RDWR, map_slots, NULL) > 0;
}

void *slots_table(size_t size) {
    char *table = table_count < MOST_TABLES ? lazy_pages(size) : NULL;
    if (table)
        tables[table_count++] = (struct window){table, size};
    return table;
}

void slots_unmap(void) {
    view_unmap(&slots_view);
    calls = NULL;
    while (table_count) {
        const struct window *table = &tables[--table_count];
        KERNEL(munmap, table->base, table->size);
    }
}

/* The agent's lock will not do, as its holder makes system calls of the C library's. This one holds its owner's pid, so
 * a forked child finds it free, and signals wait, so its owner never meets it. */
static bool map_up_to(size_t size) {
    static pid_t extending_in;
    if (size <= __atomic_load_n(&slots_view.current.size, __ATOMIC_ACQUIRE))
        return true;
    uint64_t blocked;
    KERNEL(rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &blocked, sizeof blocked);
    while (__atomic_exchange_n(&extending_in, session.pid, __ATOMIC_ACQUIRE) == session.pid)
        kernel_sleep_ms(1);
    bool is_mapped = view_extend(&slots_view, size);
    __atomic_store_n(&extending_in, 0, __ATOMIC_RELEASE);
    KERNEL(rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);
    return is_mapped;
}

uint32_t slots_take(size_t count) {
    if (calls->slots_used + FIRST_CALL_SLOT >= capacity)
        return 0;
    uint64_t first = FIRST_CALL_SLOT + __atomic_fetch_add(&calls->slots_used, count, __ATOMIC_RELAXED);
    if (first < FIRST_CALL_SLOT || first + count > capacity || !map_up_to((first + count) * CALL_SLOT_SIZE))
        return 0;
    for (uint32_t slot = first; slot < first + count; slot++)
        if (!kernel_reserve((uint64_t *)slot_at(slot) + 1))
            return 0;
    return first;
}

uint32_t slots_name(struct mapping_slot mapping, const char *path) {
    mapping.text_size = strlen(path) + 1;
    uint32_t slot = slots_take(round_up(sizeof mapping + mapping.text_size, CALL_SLOT_SIZE) / CALL_SLOT_SIZE);
    if (slot) {
        strcpy(mempcpy(slot_at(slot), &mapping, sizeof mapping), path);
        slot_publish(slot_at(slot), SLOT_OBJECT);
    }
    return slot;
}
