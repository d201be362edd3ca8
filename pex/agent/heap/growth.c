/* Each site's live bytes over time. The points are multiples of a power of two, so all jobs have theirs in common. */
#include "agent/heap/growth.h"

#include "agent/heap/cost.h"
#include "agent/heap/file.h"

enum { FINEST_SPACING_NS = 16000000, SERIES_ROWS = GROWTH_POINTS * sizeof(int64_t) / LEDGER_ROW_SIZE };

/* Each point takes a look at every site, which must not cost the job much of the time between two. */
enum { LEAST_NS_FOR_ROW = 2000 };
/* The rows have mostly left the processor's caches, and it does not fetch across pages by itself. */
enum { ROWS_AHEAD = 48 };
enum { LEAST_LARGE_CHANGE = 16384 };

static uint64_t next_point;

void growth_start(void) {
    struct ledger_header *header = ledger_header();
    header->spacing = BIT(63 - __builtin_clzll(ticks_of_ns(FINEST_SPACING_NS) | 1));
    next_point = round_up(header->began + 1, header->spacing);
}

static void thin_out(struct ledger_header *header, uint64_t now) {
    while (now / header->spacing - header->began / header->spacing > GROWTH_POINTS ||
           (int64_t)header->spacing < ticks_of_ns(header->rows * LEAST_NS_FOR_ROW))
        header->spacing *= 2;
    for (int point = 0; point < GROWTH_POINTS; point++)
        if (header->point_ticks[point] % header->spacing)
            header->point_ticks[point] = 0;
    next_point = round_up(next_point, header->spacing);
}

/* Only a few sites can have changed by much of the whole heap, so those get room however short storage is. */
static void make_series(struct heap_site *site, int64_t bytes) {
    bool is_large = __builtin_llabs(bytes - site->steady_bytes) > LEAST_LARGE_CHANGE + ledger_header()->peak / 256;
    uint32_t row = ledger_file_take(SERIES_ROWS, is_large ? FOR_TOTALS : FOR_HEAP_GROWTH);
    int64_t *series = (int64_t *)ledger_row(row);
    for (int point = 0; row && point < GROWTH_POINTS; point++)
        series[point] = ledger_header()->point_ticks[point] >= site->steady_since ? site->steady_bytes : 0;
    __atomic_store_n(&site->series, row, __ATOMIC_RELEASE);
}

/* `points` has a bit for each new one. Most sites never hold anything, or fill once, and those need no series. */
static void note(struct heap_site *site, int64_t bytes, uint64_t points) {
    if (!site->series && bytes != site->steady_bytes) {
        if (site->steady_since) {
            make_series(site, bytes);
        } else {
            site->steady_since = next_point;
            site->steady_bytes = bytes;
        }
    }
    for (; site->series && points; points &= points - 1)
        ((int64_t *)ledger_row(site->series))[__builtin_ctzll(points)] = bytes;
}

static void take_points(struct ledger_header *header, uint64_t now) {
    uint64_t points = 0, due = now < next_point ? 0 : (now - next_point) / header->spacing + 1;
    for (int point = 0; point < GROWTH_POINTS && due; point++)
        if (!header->point_ticks[point])
            points |= BIT(point), due--;
    int64_t total = 0;
    for (uint64_t row = LEDGER_FIRST_ROW, end = header->rows; points && row < end; row++) {
        struct heap_site *site = ledger_row(row);
        __builtin_prefetch(&site[ROWS_AHEAD]);
        __builtin_prefetch(&site[ROWS_AHEAD].steady_bytes);
        if (site->kind != HEAP_NO_SITE && site->kind != HEAP_MAPPINGS && site->bytes) {
            int64_t bytes = clamp(site->live_bytes, 0, BIT(56) - 1);
            note(site, bytes, points);
            total += bytes;
        }
    }
    for (; points; points &= points - 1, next_point += header->spacing) {
        header->point_bytes[__builtin_ctzll(points)] = total;
        __atomic_store_n(&header->point_ticks[__builtin_ctzll(points)], next_point, __ATOMIC_RELEASE);
    }
}

void growth_catch_up(uint64_t now) {
    if (now < __atomic_load_n(&next_point, __ATOMIC_RELAXED) || !ledger_take(&ledger_file_lock))
        return;
    ledger_note_slow_work();
    if (ledger_header()->spacing && now >= next_point) {
        thin_out(ledger_header(), now);
        take_points(ledger_header(), now);
    }
    ledger_give(&ledger_file_lock);
}
