/* Making the pages that hold small live blocks, and giving them back. */
#include "agent/heap/shadow.h"

#include <sys/mman.h>

#include "agent/core/storage.h"
#include "agent/heap/cost.h"
#include "agent/heap/lock.h"

/* Empty pages are kept until this many have emptied, as a program usually fills them again. */
enum { MOST_EMPTIED = 1024 };
enum { MOST_DIRECTORIES = 64 }; /* Each is for 16 GB of addresses. */
enum { DIRECTORY_SIZE = sizeof(struct stretch *) << DIRECTORY_BITS, BEING_GIVEN_BACK = INT16_MIN / 2 };

LARGE struct stretch **shadow_directories[BIT(SHADOW_ADDRESS_BITS - STRETCH_BITS - DIRECTORY_BITS)];
static uint16_t directory_numbers[MOST_DIRECTORIES];
static unsigned directory_count;
static unsigned emptied;
static uint64_t mapped;
static bool is_refused;
static ledger_lock lock; /* For making stretches. */

static void count_own_faults(long faults) {
    ledger_note_slow_work();
    if (this_thread->counting)
        this_thread->faults += faults;
}

static void *map(size_t size) {
    count_own_faults(1);
    void *pages = (mapped += size) <= storage_address_limit() ? lazy_pages(size) : NULL;
    if (!(is_refused = !pages))
        KERNEL(madvise, pages, size, MADV_NOHUGEPAGE);
    return pages;
}

static struct stretch *make_stretch(uintptr_t address) {
    size_t number = address >> (STRETCH_BITS + DIRECTORY_BITS);
    struct stretch ***directory = &shadow_directories[number];
    if (is_refused || !ledger_take(&lock))
        return NULL;
    if (!*directory && directory_count < MOST_DIRECTORIES && (*directory = map(DIRECTORY_SIZE)))
        directory_numbers[directory_count++] = number;
    struct stretch **place = *directory ? *directory + (address >> STRETCH_BITS) % BIT(DIRECTORY_BITS) : NULL;
    if (place && !*place && (*place = map(sizeof **place)))
        KERNEL(madvise, *place, sizeof **place, MADV_WIPEONFORK);
    ledger_give(&lock);
    return stretch_of(address);
}

struct stretch *shadow_ask(uintptr_t address) {
    struct stretch *stretch = stretch_of(address) ?: make_stretch(address);
    if (!stretch)
        return NULL;
    size_t number = shadow_index(address) / WORDS_IN_PAGE;
    struct shadow_page *page = &stretch->pages[number];
    bool follows_full_page = number && page[-1].blocks >= 2 * BLOCKS_TO_OPEN;
    page->demand = follows_full_page ? BLOCKS_TO_OPEN : page->demand + 1;
    if (page->demand < BLOCKS_TO_OPEN)
        return NULL;
    count_own_faults(1);
    __atomic_fetch_or(&stretch->words[shadow_index(address)], 0, __ATOMIC_RELAXED); /* One fault, and not two. */
    return stretch;
}

static void visit_stretches(void (*visit)(struct stretch *)) {
    for (size_t at = 0; at < directory_count; at++) {
        struct stretch **directory = shadow_directories[directory_numbers[at]];
        for (size_t number = 0; directory && number < BIT(DIRECTORY_BITS); number++)
            if (directory[number])
                visit(directory[number]);
    }
}

static bool seize(struct shadow_page *page) {
    int16_t none = 0;
    page->was_emptied = false;
    return page->demand >= BLOCKS_TO_OPEN && __atomic_compare_exchange_n(&page->blocks, &none, BEING_GIVEN_BACK, false,
                                                                         __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

static void give_back_empty_pages(struct stretch *stretch) {
    for (size_t first = 0, end; first < STRETCH_PAGES; first = end + 1) {
        for (end = first; end < STRETCH_PAGES && seize(&stretch->pages[end]);)
            end++;
        if (end > first)
            KERNEL(madvise, &stretch->words[first * WORDS_IN_PAGE], (end - first) * PAGE, MADV_DONTNEED);
        for (struct shadow_page *page = &stretch->pages[first]; page < &stretch->pages[end]; page++) {
            page->demand = 0;
            __atomic_sub_fetch(&page->blocks, BEING_GIVEN_BACK, __ATOMIC_ACQ_REL);
        }
    }
}

void shadow_note_emptied(struct shadow_page *page) {
    page->was_emptied = true;
    if (__atomic_add_fetch(&emptied, 1, __ATOMIC_RELAXED) % MOST_EMPTIED)
        return;
    ledger_note_slow_work();
    visit_stretches(give_back_empty_pages);
}

static void clear(struct stretch *stretch) {
    KERNEL(madvise, stretch, sizeof *stretch, MADV_DONTNEED);
}

void shadow_clear(void) {
    visit_stretches(clear);
}

static void unmap(struct stretch *stretch) {
    KERNEL(munmap, stretch, sizeof *stretch);
}

void shadow_unmap(void) {
    visit_stretches(unmap);
    for (size_t at = 0; at < directory_count; at++) {
        KERNEL(munmap, shadow_directories[directory_numbers[at]], DIRECTORY_SIZE);
        shadow_directories[directory_numbers[at]] = NULL;
    }
    directory_count = mapped = lock = is_refused = 0;
}
