/* The heap events of a job whose allocator is a sanitizer's.
 *
 * It keeps the stack of each allocation and release, and a tracer would stand in that stack in the caller's place. So
 * the calls are left alone, and the events come from the hooks that the sanitizers offer for the purpose. */
#include <dlfcn.h>
#include <string.h>

#include "agent/calls/calls.h"
#include "agent/events/tracer.h"
#include "agent/heap/heap.h"
#include "agent/interposers/interposer.h"
#include "agent/loader/objects.h"
#include "arch/cpu.h"

/* The sanitizer does not say which function was called. The leaf on top of the stack does, if the caller has hooks. */
static const char *function_called(const char *usual) {
    static const char *const NAMES[][2] = {
        {"operator new[]", "new[]"},
        {"operator new", "new"},
        {"operator delete[]", "delete[]"},
        {"operator delete", "delete"},
        {"calloc", "calloc"},
        {"realloc", "realloc"},
        {"aligned_alloc", "aligned_alloc"},
        {"memalign", "memalign"},
        {"posix_memalign", "posix_memalign"},
        {"valloc", "valloc"},
        {"pvalloc", "pvalloc"},
    };
    const struct thread *thread = this_thread;
    if (!thread->counting || thread->top->origin != FROM_IMPORT || !thread->top->procedure->text_size)
        return usual;
    const char *called = thread->top->procedure->text;
    for (int skipped = 0; skipped < 2; called++) /* The names of the program and the module come first. */
        skipped += !*called;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        size_t at = 0; /* The C library's string functions are the sanitizer's here. */
        while (NAMES[i][0][at] && NAMES[i][0][at] == called[at])
            at++;
        if (!NAMES[i][0][at])
            return NAMES[i][1];
    }
    return usual;
}

static __attribute__((noinline)) void record_allocation(void *block, size_t size) {
    if (block && heap_is_wanted())
        heap_allocated(function_called("malloc"), block, size);
}

/* A copy of the block's address that is left on the stack could hide its leak from the sanitizer, so that is wiped. */
static void allocated(void *block, size_t size) {
    record_allocation(block, size);
    cpu_wipe_stack();
}

static void freeing(void *block) {
    if (heap_is_wanted())
        heap_freeing(function_called("free"), block);
}

/* A sanitizer that comes after another malloc, as a plug-in's does, is not the job's allocator. */
bool heap_is_sanitizers(void) {
    void *function = objects_find_rare("__sanitizer_get_allocated_size");
    void *allocate = function ? dlsym(RTLD_DEFAULT, "malloc") : NULL;
    Dl_info sanitizer, allocator;
    return allocate && dladdr(function, &sanitizer) && dladdr(allocate, &allocator) &&
           (sanitizer.dli_fbase == allocator.dli_fbase || !is_definition(allocate));
}

static struct dl_phdr_info c_library;

static int find_c_library(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    c_library = *object;
    return object_export(object, "gnu_get_libc_version") != NULL;
}

static void bind_to_c_library(const struct dl_phdr_info *agent, const char *name, void **slot, bool is_variable) {
    bool is_plain = !strncmp(name, "mem", 3) || !strncmp(name, "str", 3) || !strncmp(name, "stp", 3) ||
                    !strcmp(name, "snprintf") || !strcmp(name, "clock_gettime");
    const ElfW(Sym) *symbol = is_plain && !is_variable ? object_export(&c_library, name) : NULL;
    void *(*function)(void) = symbol ? (void *)(c_library.dlpi_addr + symbol->st_value) : NULL;
    if (function)
        object_patch(agent, slot, ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? function() : (void *)function);
}

/* The sanitizer must not watch the agent's own calls. It knows none of its locks or stacks, and would report races. */
static int bypass_interceptors(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (object_holds(object, bypass_interceptors))
        object_visit_imports(object, bind_to_c_library, false);
    return 0;
}

void heap_follow_sanitizer(void) {
    static bool is_followed;
    if (is_followed || !heap_is_wanted() || !heap_is_sanitizers())
        return;
    if (objects_walk(find_c_library, NULL) > 0)
        objects_walk(bypass_interceptors, NULL);
    int (*install)(void (*)(void *, size_t), void (*)(void *)) =
        dlsym(RTLD_DEFAULT, "__sanitizer_install_malloc_and_free_hooks");
    is_followed = install && install(allocated, freeing);
    dlerror(); /* The program must not find our error. */
    for (struct tracer *tracer = __start_pex_tracers; tracer < __stop_pex_tracers; tracer++)
        if (tracer->kinds & HEAP_KINDS && tracer->detour != DETOUR_ALL_CALLS) {
            tracer->detour = NO_DETOUR; /* A sanitizer's allocator does not go on to the C library's. */
            tracer->kinds &= is_followed ? ~HEAP_KINDS : UINT64_MAX;
        }
}
