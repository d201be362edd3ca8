/* A sorted array of the job's address ranges. */
#include "agent/heap/resident/ranges.h"

#include <string.h>

#include "agent/core/kernel.h"
#include "agent/heap/ledger.h"
#include "agent/heap/resident/pages.h"

enum { LARGEST_MERGED = 64 << 20 };

struct range *ranges;
size_t range_count, watched_bytes;
static size_t capacity; /* In bytes. */

/* How many ranges end above the address. */
static size_t count_above(uintptr_t address) {
    size_t low = 0, high = range_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges[middle].end > address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct range *range_from(uintptr_t address) {
    size_t count = count_above(address);
    return count ? &ranges[count - 1] : NULL;
}

/* A child that is forked at any moment of this must find no addresses to unmap but the array's. */
static bool grow(void) {
    size_t old_capacity = capacity, new_capacity = 2 * capacity ?: PAGE;
    struct range *old = ranges, *new = lazy_pages(new_capacity);
    if (!new)
        return false;
    cpu_copy(new, old, old_capacity);
    __atomic_store_n(&ranges, new, __ATOMIC_RELEASE);
    __atomic_store_n(&capacity, new_capacity, __ATOMIC_RELEASE);
    if (old)
        KERNEL(munmap, old, old_capacity);
    return true;
}

static bool insert(size_t at, struct range range) {
    if ((range_count + 1) * sizeof range > capacity && !grow())
        return false;
    memmove(ranges + at + 1, ranges + at, (range_count++ - at) * sizeof range);
    ranges[at] = range;
    return true;
}

void ranges_split(uintptr_t address) {
    size_t count = count_above(address);
    if (count && ranges[count - 1].start < address && insert(count, ranges[count - 1]))
        ranges[count - 1].start = ranges[count].end = address;
}

static int64_t counted_bytes(const struct range *range) {
    return clamp(range->counted_end, range->start, range->end) - range->start;
}

void range_stop_watching(struct range *range, enum range_kind kind) {
    pages_release(range->start, range->end, PAGE_ABSENT);
    watched_bytes -= range->end - range->start;
    range->kind = kind;
}

void ranges_remove(uintptr_t start, uintptr_t end) {
    if (start >= end)
        return;
    ranges_split(start);
    ranges_split(end);
    size_t last = count_above(start), first = last;
    for (; first && ranges[first - 1].start < end; first--) {
        struct range *range = &ranges[first - 1];
        if (counted_bytes(range))
            ledger_charge(range->mapping_site, -counted_bytes(range));
        if (range->kind == RANGE_WATCHED)
            range_stop_watching(range, RANGE_OTHER);
    }
    if (first < last)
        memmove(ranges + first, ranges + last, (range_count - last) * sizeof *ranges);
    range_count -= last - first;
}

/* A scan may skip a void within a range, so watched ones merge only while they are small. */
static bool can_merge(const struct range *low, const struct range *high) {
    bool is_counted_alike = high->counted_end ? low->counted_end >= low->end : !low->counted_end;
    return low->end == high->start && low->kind == high->kind && low->is_shared == high->is_shared &&
           low->is_discovered == high->is_discovered && low->site == high->site && low->package == high->package &&
           low->mapping_site == high->mapping_site && is_counted_alike &&
           (!high->counted_end || high->counted_end > high->start) &&
           (low->kind != RANGE_WATCHED || high->end - low->start <= LARGEST_MERGED);
}

void ranges_add(struct range range) {
    if (range.start >= range.end)
        return;
    ranges_remove(range.start, range.end);
    size_t at = count_above(range.start);
    if (at && can_merge(&range, &ranges[at - 1])) {
        ranges[at - 1].start = range.start;
    } else if (at < range_count && can_merge(&ranges[at], &range)) {
        ranges[at].end = range.end;
        ranges[at].counted_end = range.counted_end;
    } else if (!insert(at, range)) {
        return;
    }
    watched_bytes += range.kind == RANGE_WATCHED ? range.end - range.start : 0;
    if (counted_bytes(&range))
        ledger_charge(range.mapping_site, counted_bytes(&range));
}

void ranges_unmap(void) {
    if (capacity)
        KERNEL(munmap, ranges, capacity);
    ranges = NULL;
    capacity = range_count = watched_bytes = 0;
}
