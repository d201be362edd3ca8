/* The resident size falls only when memory is given back. So a survey just before that, or at the end, finds the peak.
 * Those in between serve a job that is killed, and find the mappings of bare system calls. */
#include "agent/heap/resident/books.h"

#include "agent/core/files.h"
#include "agent/events/trace.h"
#include "agent/heap/file.h"
#include "agent/heap/mappings.h"
#include "agent/heap/resident/budget.h"
#include "agent/heap/resident/pages.h"
#include "agent/heap/resident/survey.h"

/* A new survey is due when the job has grown by one part in this many, at a possible peak and otherwise. */
enum { STEP_AT_PEAK = 64, STEP_ON_THE_WAY = 8, LEAST_STEP = 128 << 10 };
/* A survey at a possible peak may overdraw the budget by this much, for each page by which the job has grown. */
enum { OVERDRAFT_NS_FOR_PAGE = 500 };
/* Fewer new pages than these are not worth a look at the list of mappings. */
enum { FEWEST_PAGES_SOUGHT = 64 };

static struct heap_books books;
static int64_t apart_from_heap; /* The anonymous bytes that were no part of it at the latest survey. */
static struct budget listing, surveying;
static struct fault_counts when_earned, when_listed, when_surveyed, when_sized;
static int64_t first_peak_pages; /* The count may be that of the program before an exec. */
static bool has_change;

void books_note_filling(uint32_t site) {
    if (site)
        ledger_header()->books.filling_site = site;
}

void books_publish(void) {
    struct ledger_header *header = ledger_header();
    if (!header || !header->version)
        return;
    books.reviewed = PAGE * (when_earned.peak_pages > first_peak_pages ? when_earned.peak_pages : 0) ?: books.resident;
    books.room = watched_bytes - watched_pages * PAGE;
    books.filling_site = header->books.filling_site;
    header->books = books;
}

static void survey(struct survey request) {
    struct heap_books found = {.before = books.before, .earlier_peak = books.earlier_peak};
    struct stopwatch began = stopwatch_read();
    if (survey_fully(&request, &found)) {
        apart_from_heap = resident_size().anonymous - found.heap;
        if (found.resident >= books.resident)
            books = found;
    }
    has_change = false;
    budget_spend(&surveying, began);
}

static void start_counting(void) {
    when_earned = when_listed = when_surveyed = when_sized = count_faults(RUSAGE_SELF);
    first_peak_pages = when_earned.peak_pages;
    budget_reset(&listing);
    budget_reset(&surveying);
}

static enum range_kind kind_of_strangers(void) {
    return mapping_calls_are_all_seen() ? RANGE_WATCHED : RANGE_OTHER;
}

void books_open(bool is_new_program) {
    books = (struct heap_books){0};
    if (!is_new_program)
        books.earlier_peak = 1024 * kernel_read_number("/proc/self/status", "VmHWM:");
    survey((struct survey){is_new_program ? RANGE_ALLOCATOR : kind_of_strangers(), .is_first = true});
    books.before = books.heap;
    start_counting();
}

void books_forked(void) {
    books = (struct heap_books){.before = clamp(resident_size().anonymous - apart_from_heap, 0, INT64_MAX)};
    start_counting();
}

void books_suspect_change(void) {
    has_change = true;
}

static void list_mappings(struct fault_counts counts) {
    if (listing.left_ns <= 0 || (!has_change && pages_gained(when_listed, counts) < FEWEST_PAGES_SOUGHT))
        return;
    struct stopwatch began = stopwatch_read();
    has_change = survey_quickly();
    when_listed = counts;
    budget_spend(&listing, began);
}

static bool has_grown(enum review_cause cause, struct fault_counts counts) {
    int64_t step = LEAST_STEP + books.resident / (cause >= BEFORE_RELEASE ? STEP_AT_PEAK : STEP_ON_THE_WAY);
    /* Below an old peak, the counts do not show huge pages. */
    if (pages_gained(when_sized, counts) * PAGE < (cause >= BEFORE_RELEASE ? 1 : LEAST_STEP) && books.resident)
        return false;
    when_sized = counts;
    return resident_size().all > books.resident + step;
}

void books_review(enum review_cause cause, struct fault_counts counts, uint32_t site) {
    budget_earn(&listing, pages_gained(when_earned, counts));
    budget_earn(&surveying, pages_gained(when_earned, counts));
    when_earned = counts;
    if (cause == BEFORE_END)
        listing.left_ns = surveying.left_ns = 1;
    if (!trace_muted)
        list_mappings(counts);
    bool is_urgent = cause == BEFORE_RELEASE || has_change;
    int64_t overdraft_ns = is_urgent ? OVERDRAFT_NS_FOR_PAGE * pages_gained(when_surveyed, counts) : 0;
    if (surveying.left_ns + overdraft_ns > 0 &&
        (has_change || (lazily_freed_pages && site) || has_grown(cause, counts))) {
        survey((struct survey){kind_of_strangers(), .site = site});
        when_surveyed = counts;
    }
}
