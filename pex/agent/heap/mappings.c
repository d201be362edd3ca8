/* Tracers for mmap, mremap, munmap, madvise and sbrk. They keep the job's ranges, and in a trace are events too.
 *
 * They have detours, so the C library's own calls arrive as well. Its malloc may hold a lock then. */
#include "agent/heap/mappings.h"

#include <sys/mman.h>

#include "agent/events/tracer.h"
#include "agent/heap/heap.h"
#include "agent/heap/resident/books.h"
#include "agent/heap/resident/pages.h"
#include "agent/heap/resident/resident.h"
#include "agent/heap/resident/survey.h"
#include "agent/heap/resident/waiters.h"
#include "agent/loader/objects.h"

/* MREMAP_DONTUNMAP and MADV_DONTNEED_LOCKED, which older headers lack. */
enum { KEEP_OLD_MAPPING = 4, DISCARD_LOCKED = 24 };

static struct { uintptr_t start, size; } c_library;
static bool has_sanitizer; /* Its allocator maps by bare system calls. */

static int find_c_library(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    const ElfW(Phdr) *code = object_segment(object, PT_LOAD, object_function(object, "gnu_get_libc_version"));
    if (code)
        c_library = (typeof(c_library)){object->dlpi_addr + code->p_vaddr, code->p_memsz};
    return code != NULL;
}

void mapping_calls_prepare(void) {
    objects_walk(find_c_library, NULL);
    has_sanitizer = objects_find_rare("__sanitizer_get_allocated_size");
}

/* One call, from `begin` to `end`. The thread is muted for the C library's, as it is for an allocator's. */
struct call {
    const void *caller;
    bool is_kept, is_from_c_library, is_programs;
    uint64_t began; /* In a trace. */
};

static struct call begin(const void *caller) {
    struct call call = {caller, resident_is_kept(), (uintptr_t)caller - c_library.start < c_library.size, false, 0};
    trace_muted += call.is_from_c_library;
    call.is_programs = !trace_muted && !heap_awaits_engine;
    call.began = heap_wants_event(EVENT_FREE) ? ticks() : 0;
    return call;
}

/* From here to `end`, the kernel's list of mappings and the ranges may differ. */
static void begin_change(const struct call *call) {
    __atomic_add_fetch(&mapping_calls_under_way, call->is_kept, __ATOMIC_SEQ_CST);
}

static void end(const struct call *call) {
    __atomic_sub_fetch(&mapping_calls_under_way, call->is_kept, __ATOMIC_SEQ_CST);
    trace_muted -= call->is_from_c_library;
}

static void record_mapping(const char *function, const void *start, size_t size) {
    if (heap_wants_event(EVENT_ALLOC))
        trace_block(EVENT_ALLOC, function, start, KNOWN(size), ticks());
}

static void record_unmapping(const struct call *call, const char *function, const void *start, size_t size) {
    if (start && call->began && heap_wants_event(EVENT_FREE))
        trace_block(EVENT_FREE, function, start, KNOWN(size), call->began);
}

/* ---- changes to the ranges ---- */

static struct range pages_of(const void *start, size_t size) {
    return (struct range){.start = (uintptr_t)start, .end = (uintptr_t)start + round_up(size, PAGE)};
}

static void add_range(void *range) {
    ranges_add(*(struct range *)range);
}

/* `range` has its kind. `mapped` is the size that counts for the column of mapped bytes. */
static void add(const struct call *call, struct range range, size_t mapped) {
    if (call->is_programs && mapped && (range.mapping_site = ledger_mapping_site(call->caller)))
        range.counted_end = range.start + mapped;
    if (range.kind == RANGE_WATCHED) {
        range.package = package_at(call->caller);
        range.site = resident_maker(range.package, call->caller);
        if (range.end - range.start >= LARGE_BLOCK_SIZE)
            books_note_filling(range.site);
    }
    resident_change(add_range, &range);
}

/* What is about to be given back. */
struct release {
    struct range range; /* Takes the first range's other fields, if there is one. */
    uintptr_t start, end;
    bool has_watched;
};

static void look_at(void *argument) {
    struct release *release = argument;
    const struct range *range = range_from(release->start);
    if (range && range->start <= release->start)
        release->range = *range;
    for (; range && range->start < release->end && !release->has_watched; range = range > ranges ? range - 1 : NULL)
        release->has_watched = range->kind == RANGE_WATCHED;
}

static void remove_range(void *argument) {
    const struct release *release = argument;
    ranges_remove(release->start, release->end);
}

static void discard_pages(void *argument) {
    const struct release *release = argument;
    pages_release(release->start, release->end, PAGE_ABSENT);
}

static void free_pages_lazily(void *argument) {
    const struct release *release = argument;
    pages_release(release->start, release->end, PAGE_LAZILY_FREED);
}

/* Charges what has become resident, as this may be the peak. Nothing is released by a call that is bound to fail. */
static struct release prepare_release(const struct call *call, const void *start, size_t size) {
    struct range pages = pages_of(start, size);
    if (!call->is_kept || pages.start % PAGE || pages.end <= pages.start || pages.end > INT64_MAX)
        return (struct release){0};
    struct release release = {{.kind = RANGE_OTHER}, pages.start, pages.end, false};
    if (call->is_from_c_library && size >= LARGE_BLOCK_SIZE) {
        struct release block = release;
        resident_change(look_at, &block);
        books_note_leaving(block.range.kind == RANGE_LARGE_BLOCK ? size : 0);
    }
    (size >= LARGE_BLOCK_SIZE ? resident_review_now : resident_review)(BEFORE_RELEASE, call->caller);
    resident_change(look_at, &release);
    if (release.has_watched)
        resident_settle(release.start, release.end, false, call->caller);
    books_note_release();
    return release;
}

static enum range_kind kind_of(const struct call *call, int flags) {
    if (!(flags & MAP_ANONYMOUS))
        return RANGE_OTHER;
    if (flags & (MAP_STACK | MAP_GROWSDOWN))
        return RANGE_STACK;
    if (call->is_programs)
        return RANGE_WATCHED;
    return call->is_from_c_library && !(flags & MAP_NORESERVE) ? RANGE_LARGE_BLOCK : RANGE_ALLOCATOR;
}

/* ---- the calls. Each is made by `real`, which has the arguments of `syscall` ---- */

HOT void *map(raw_system_call *real, const void *caller, void *hint, size_t size, long protection, int flags, long fd,
              off_t offset) {
    struct call call = begin(caller);
    if (flags & MAP_FIXED)
        prepare_release(&call, hint, size);
    else if (call.is_kept && call.is_programs)
        resident_review(BEFORE_MAPPING, caller);
    begin_change(&call);
    void *start = (void *)MUTED(real(SYS_mmap, (long)hint, size, protection, flags, fd, offset));
    if (start != MAP_FAILED && call.is_kept) {
        struct range range = pages_of(start, size);
        range.kind = kind_of(&call, flags);
        range.is_shared = flags & MAP_SHARED;
        if (range.kind == RANGE_LARGE_BLOCK && protection == PROT_NONE) /* An arena's heap. */
            range.kind = RANGE_ALLOCATOR;
        add(&call, range, size);
        if (range.kind == RANGE_WATCHED && flags & (MAP_POPULATE | MAP_LOCKED))
            resident_settle(range.start, range.end, true, caller);
    }
    if (start != MAP_FAILED)
        record_mapping("mmap", start, size);
    end(&call);
    return start;
}

/* The range goes before the call does, as another thread may be given its addresses at once. */
HOT int unmap(raw_system_call *real, const void *caller, void *start, size_t size) {
    struct call call = begin(caller);
    struct release release = prepare_release(&call, start, size);
    begin_change(&call);
    if (release.end)
        resident_change(remove_range, &release);
    int result = MUTED(real(SYS_munmap, (long)start, size, 0, 0, 0, 0));
    if (result == 0)
        record_unmapping(&call, "munmap", start, size);
    end(&call);
    return result;
}

/* As with realloc, all of the new mapping is the caller's. After a failure, so is the old one. */
HOT void *remap(raw_system_call *real, const void *caller, void *old, size_t old_size, size_t size, int flags,
                void *hint) {
    struct call call = begin(caller);
    struct release release = prepare_release(&call, old, old_size);
    bool frees_old = old_size && !(flags & KEEP_OLD_MAPPING);
    begin_change(&call);
    if (release.end && frees_old)
        resident_change(remove_range, &release);
    void *start = (void *)MUTED(real(SYS_mremap, (long)old, old_size, size, flags, (long)hint, 0));
    bool has_failed = start == MAP_FAILED;
    if (call.is_kept && (!has_failed || (release.range.end && frees_old))) {
        struct range range = has_failed ? pages_of(old, old_size) : pages_of(start, size);
        range.kind = release.end ? release.range.kind : RANGE_OTHER;
        range.is_shared = release.range.is_shared;
        if (range.kind == RANGE_WATCHED && !call.is_programs)
            range.kind = kind_of(&call, MAP_ANONYMOUS);
        add(&call, range, !has_failed ? size : release.range.counted_end ? old_size : 0);
        if (!frees_old && release.has_watched)
            resident_change(discard_pages, &release);
        if (range.kind == RANGE_WATCHED)
            resident_settle(range.start, range.end, true, caller);
    }
    if (!has_failed) {
        record_unmapping(&call, "mremap", frees_old ? old : NULL, old_size);
        record_mapping("mremap", start, size);
    }
    end(&call);
    return start;
}

HOT int advise(raw_system_call *real, const void *caller, void *start, size_t size, int advice) {
    if (advice != MADV_DONTNEED && advice != DISCARD_LOCKED && advice != MADV_FREE && advice != MADV_REMOVE)
        return real(SYS_madvise, (long)start, size, advice, 0, 0, 0);
    struct call call = begin(caller);
    struct release release = prepare_release(&call, start, size);
    begin_change(&call);
    int result = MUTED(real(SYS_madvise, (long)start, size, advice, 0, 0, 0));
    /* Shared memory keeps the pages that one process drops. */
    if (result == 0 && release.has_watched && (!release.range.is_shared || advice == MADV_REMOVE))
        resident_change(advice == MADV_FREE ? free_pages_lazily : discard_pages, &release);
    end(&call);
    return result;
}

long mapping_call(raw_system_call *real, long number, long a, long b, long c, long d, long e, long f) {
    const void *caller = __builtin_return_address(0);
    return number == SYS_mmap     ? (long)map(real, caller, (void *)a, b, c, d, e, f)
           : number == SYS_munmap ? unmap(real, caller, (void *)a, b)
           : number == SYS_mremap ? (long)remap(real, caller, (void *)a, b, c, d, (void *)e)
                                  : advise(real, caller, (void *)a, b, c);
}

/* ---- the tracers ---- */

#define MAPPING_TRACER(result, name, parameters) TRACER_WITH(DETOUR_ALL_CALLS, HEAP_KINDS, result, name, parameters)

static raw_system_call by_c_library;

MAPPING_TRACER(void *, mmap, (void *hint, size_t size, int protection, int flags, int fd, off_t offset)) {
    return map(by_c_library, __builtin_return_address(0), hint, size, protection, flags, fd, offset);
}

static raw_system_call by_mmap64;

MAPPING_TRACER(void *, mmap64, (void *hint, size_t size, int protection, int flags, int fd, off_t offset)) {
    return map(by_mmap64, __builtin_return_address(0), hint, size, protection, flags, fd, offset);
}

/* mremap's fifth argument is optional, and is in the same register either way. */
MAPPING_TRACER(void *, mremap, (void *old, size_t old_size, size_t size, int flags, void *hint)) {
    return remap(by_c_library, __builtin_return_address(0), old, old_size, size, flags, hint);
}

MAPPING_TRACER(int, munmap, (void *start, size_t size)) {
    return unmap(by_c_library, __builtin_return_address(0), start, size);
}

MAPPING_TRACER(int, madvise, (void *start, size_t size, int advice)) {
    return advise(by_c_library, __builtin_return_address(0), start, size, advice);
}

/* A page on which two stretches meet belongs to the first. */
MAPPING_TRACER(char *, sbrk, (intptr_t increment)) {
    if (!increment)
        return UNTRACED(sbrk)(0);
    struct call call = begin(__builtin_return_address(0));
    uintptr_t old = (uintptr_t)UNTRACED(sbrk)(0), from = round_up(old, PAGE), to = round_up(old + increment, PAGE);
    struct release release = to < from ? prepare_release(&call, (void *)to, from - to) : (struct release){0};
    begin_change(&call);
    char *result = MUTED(UNTRACED(sbrk)(increment));
    if (result != MAP_FAILED && release.end)
        resident_change(remove_range, &release);
    else if (result != MAP_FAILED && call.is_kept)
        add(&call, (struct range){from, to, .kind = call.is_programs ? RANGE_WATCHED : RANGE_ALLOCATOR}, 0);
    end(&call);
    return result;
}

static long by_mmap64(long number, long a, long b, long c, long d, long e, long f) {
    (void)number;
    return (long)UNTRACED(mmap64)((void *)a, b, c, d, e, f);
}

static long by_c_library(long number, long a, long b, long c, long d, long e, long f) {
    return number == SYS_mmap     ? (long)UNTRACED(mmap)((void *)a, b, c, d, e, f)
           : number == SYS_munmap ? UNTRACED(munmap)((void *)a, b)
           : number == SYS_mremap ? (long)UNTRACED(mremap)((void *)a, b, c, d, (void *)e)
                                  : UNTRACED(madvise)((void *)a, b, c);
}

bool mapping_calls_are_all_seen(void) {
    return !has_sanitizer && mmap_tracer.bypass && munmap_tracer.bypass && mremap_tracer.bypass && sbrk_tracer.bypass;
}
