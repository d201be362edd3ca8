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
enum { STEP_AT_PEAK = 64, STEP_ON_THE_WAY = 8, STEP_OF_LEAP = 4, LEAST_STEP = 128 << 10 };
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
static int64_t largest; /* The most resident bytes that a survey has found. */
static int64_t peak_surveyed, peak_at_release, leaving;
/* What `books` lack until the pages that are new have been charged. */
static struct {
    bool is_due;
    int64_t watched;
} closing;

/* A job has no ledger until it allocates. */
static int64_t heap_peak(void) {
    const struct ledger_header *header = ledger_header();
    return header ? header->peak : 0;
}

void books_note_leaving(int64_t bytes) {
    leaving = bytes;
}

void books_note_release(void) {
    leaving = 0;
    peak_at_release = heap_peak();
}

/* If nothing has been given back since the heap's peak, its pages are all still there. */
static void close_survey(const struct ledger_header *header) {
    books.live_peak = header->peak;
    books.live = header->peak > peak_at_release ? header->peak : clamp(header->total + leaving, 0, header->peak);
    int64_t uncharged = closing.watched < 0 ? 0 : closing.watched - (int64_t)watched_pages * PAGE;
    if (uncharged > 0) {
        books.heap -= uncharged;
        books.unknown += uncharged;
    } else { /* Another process has filled them. */
        books.untouched -= uncharged;
    }
    closing.is_due = false;
}

void books_note_filling(uint32_t site) {
    if (site)
        ledger_header()->books.filling_site = site;
}

void books_publish(void) {
    struct ledger_header *header = ledger_header();
    if (!header || !header->version)
        return;
    if (closing.is_due)
        close_survey(header);
    books.reviewed = PAGE * (when_earned.peak_pages > first_peak_pages ? when_earned.peak_pages : 0) ?: books.resident;
    books.room = watched_bytes - watched_pages * PAGE;
    books.filling_site = header->books.filling_site;
    header->books = books;
}

static int64_t step_of(int parts) {
    return LEAST_STEP + largest / parts;
}

/* Of two moments at which the job is about as large, the books are of the one with more in its heap. */
static bool is_better(int64_t resident) {
    return resident >= largest || (resident >= largest - step_of(STEP_AT_PEAK) && heap_peak() > books.live_peak);
}

static void survey(struct survey request) {
    struct heap_books found = {.before = books.before, .earlier_peak = books.earlier_peak};
    struct stopwatch began = stopwatch_read();
    if (survey_fully(&request, &found)) {
        apart_from_heap = resident_size().anonymous - found.heap;
        if (is_better(found.resident)) {
            books = found;
            closing = (typeof(closing)){true, request.watched};
        }
        largest = clamp(found.resident, largest, INT64_MAX);
    }
    has_change = false;
    budget_spend(&surveying, began);
}

static void start_counting(void) {
    when_earned = when_listed = when_surveyed = when_sized = count_faults(RUSAGE_SELF);
    peak_surveyed = peak_at_release = leaving = 0;
    first_peak_pages = when_earned.peak_pages;
    budget_reset(&listing);
    budget_reset(&surveying);
}

static enum range_kind kind_of_strangers(void) {
    return mapping_calls_are_all_seen() ? RANGE_WATCHED : RANGE_OTHER;
}

void books_open(bool is_new_program) {
    books = (struct heap_books){0};
    largest = 0;
    if (!is_new_program)
        books.earlier_peak = 1024 * kernel_read_number("/proc/self/status", "VmHWM:");
    survey((struct survey){is_new_program ? RANGE_ALLOCATOR : kind_of_strangers(), .is_first = true});
    books.before = books.heap;
    start_counting();
}

void books_forked(void) {
    books = (struct heap_books){.before = clamp(resident_size().anonymous - apart_from_heap, 0, INT64_MAX)};
    largest = 0;
    closing.is_due = false;
    start_counting();
}

void books_suspect_change(void) {
    has_change = true;
}

/* A trace takes page faults all the time as it fills its storage, which is not anonymous. */
static bool are_faults_of_trace(void) {
    static int64_t at_listing;
    if (!trace_kinds)
        return false;
    int64_t anonymous = resident_size().anonymous;
    if (__builtin_llabs(anonymous - at_listing) < FEWEST_PAGES_SOUGHT * PAGE)
        return true;
    at_listing = anonymous;
    return false;
}

static void list_mappings(enum review_cause cause, struct fault_counts counts) {
    if (listing.left_ns <= 0 || (!has_change && pages_gained(when_listed, counts) < FEWEST_PAGES_SOUGHT))
        return;
    struct stopwatch began = stopwatch_read();
    if (has_change || cause == BEFORE_END || !are_faults_of_trace())
        has_change = survey_quickly();
    when_listed = counts;
    budget_spend(&listing, began);
}

bool books_lack_peak(void) {
    return heap_peak() > clamp(books.live_peak, peak_surveyed, INT64_MAX) + step_of(STEP_AT_PEAK);
}

static bool has_grown(enum review_cause cause, struct fault_counts counts) {
    int64_t step = step_of(cause >= BEFORE_RELEASE ? STEP_AT_PEAK : STEP_ON_THE_WAY);
    if (books_lack_peak() && (cause >= BEFORE_RELEASE || heap_peak() > books.live_peak + step)) {
        if (is_better(resident_size().all + LEAST_STEP))
            return true;
        peak_surveyed = heap_peak();
    }
    /* Below an old peak, the counts do not show huge pages. */
    if (pages_gained(when_sized, counts) * PAGE < (cause >= BEFORE_RELEASE ? 1 : LEAST_STEP) && books.resident)
        return false;
    when_sized = counts;
    return resident_size().all > largest + step;
}

void books_review(enum review_cause cause, struct fault_counts counts, uint32_t site) {
    budget_earn(&listing, pages_gained(when_earned, counts));
    budget_earn(&surveying, pages_gained(when_earned, counts));
    when_earned = counts;
    if (cause == BEFORE_END)
        listing.left_ns = surveying.left_ns = 1;
    if (!trace_muted)
        list_mappings(cause, counts);
    bool is_urgent = cause == BEFORE_RELEASE || has_change;
    int64_t overdraft_ns = is_urgent ? OVERDRAFT_NS_FOR_PAGE * pages_gained(when_surveyed, counts) : 0;
    /* Few surveys can follow a leap, so those need no budget. */
    int64_t gain = clamp(heap_peak() - peak_surveyed, 0, INT64_MAX);
    bool has_leapt = cause == BEFORE_RELEASE && gain > LEAST_STEP + peak_surveyed / STEP_OF_LEAP;
    if ((has_leapt || surveying.left_ns + overdraft_ns > 0) &&
        (has_change || (lazily_freed_pages && site) || has_grown(cause, counts))) {
        survey((struct survey){kind_of_strangers(), .site = site});
        when_surveyed = counts;
        peak_surveyed = heap_peak();
    }
}
