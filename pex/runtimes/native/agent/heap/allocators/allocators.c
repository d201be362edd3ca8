/* Leading the functions of each object's allocators to their stubs. */
#include "runtimes/native/agent/heap/allocators/allocators.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "agent/core/lock.h"
#include "agent/events/tracer.h"
#include "agent/heap/heap.h"
#include "agent/loader/detours.h"
#include "agent/loader/loading.h"
#include "agent/loader/objects.h"
#include "arch/entry_jump.h"
#include "runtimes/agent.h"
#include "runtimes/native/agent/heap/allocators/calls.h"
#include "runtimes/native/agent/heap/allocators/search.h"
#include "runtimes/native/agent/runner.h"
#include "runtimes/native/agent/text.h"

enum { MOST_OBJECTS = 2048 };

/* An object that has been searched. The loader's lock guards these and the entries. */
static LARGE struct searched {
    const void *headers; /* NULL in a vacancy. */
    uint64_t build;
    struct entry_jump *jumps; /* The latest that were planned, with room for all its entries, or NULL. */
    uint16_t entry_count;
    bool is_loaded, is_followed;
} objects[MOST_OBJECTS];
static size_t object_count;

/* Beside each of `followed_functions`. */
static LARGE struct entry {
    const struct searched *object; /* NULL in a vacancy. */
    uint8_t *address;
    uint32_t size;
    const struct entry_jump *jump; /* NULL until one has been planned. */
    bool is_due;                   /* Its jump is about to be written. */
    bool is_imported;              /* Imports lead to the stub, and for good. */
} entries[ALLOCATOR_STUB_COUNT];
static size_t entry_count;

static bool is_following;
static unsigned long long loads_seen, unloads_seen;

#define FOR_EACH_ENTRY(entry, owner)                                                                                   \
    for (struct entry *entry = entries; entry < entries + entry_count; entry++)                                        \
        if (entry->object == (owner))

static struct followed *followed_of(const struct entry *entry) {
    return &followed_functions[entry - entries];
}

static void *stub_of(const struct entry *entry) {
    return (void *)(allocator_stubs + (entry - entries) * ALLOCATOR_STUB_SIZE);
}

static size_t jumps_size(const struct searched *searched) {
    return round_up(searched->entry_count * sizeof *searched->jumps, PAGE);
}

static bool has_jump(const struct entry *entry) {
    return entry->jump && !memcmp(entry->address, entry->jump->jump.bytes, JUMP_SIZE);
}

static struct searched *find_searched(const struct dl_phdr_info *object) {
    for (struct searched *each = objects; each < objects + object_count; each++)
        if (each->headers == object->dlpi_phdr)
            return each;
    return NULL;
}

/* As `find_searched`, if it has entries, and no other object has taken its place. */
static struct searched *find_allocator(const struct dl_phdr_info *object) {
    struct searched *searched = find_searched(object);
    return searched && searched->entry_count && searched->build == module_build_of(object) ? searched : NULL;
}

static int mark_loaded(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    struct searched *searched = find_searched(object);
    if (searched && searched->build == module_build_of(object))
        searched->is_loaded = true;
    return 0;
}

/* An object that has been closed and opened again at the same address has lost its jumps, so all are followed anew. */
static void forget_unloaded(void) {
    for (struct searched *each = objects; each < objects + object_count; each++)
        each->is_loaded = each->is_followed = false;
    objects_walk(mark_loaded, NULL);
    for (struct searched *each = objects; each < objects + object_count; each++)
        if (!each->is_loaded) {
            FOR_EACH_ENTRY (entry, each)
                entry->object = NULL;
            if (each->jumps)
                KERNEL(munmap, each->jumps, jumps_size(each));
            *each = (struct searched){0};
        }
}

/* The C library has tracers. An engine's own allocator is its runtime's to follow. */
static bool is_left_alone(const struct dl_phdr_info *object) {
    FOR_EACH_RUNTIME (runtime)
        if (runtime->detect && object_holds(object, runtime->detect()) && !object_export(object, "malloc"))
            return true;
    return object_holds(object, is_left_alone) || object_export(object, "gnu_get_libc_version") ||
           object_export(object, "_rtld_global") || object_holds(object, (void *)getauxval(AT_SYSINFO_EHDR));
}

static void add_entries(struct searched *searched, const struct definitions *found) {
    const void *visit_blocks = NULL;
    for (const struct definition *each = found->all; each < found->all + found->count; each++)
        if (each->name.function->action == VISITS_HEAP)
            visit_blocks = each->address;
    struct entry *entry = entries;
    for (const struct definition *each = found->all; each < found->all + found->count; each++) {
        while (entry < entries + COUNT_OF(entries) && entry->object)
            entry++;
        if (entry == entries + COUNT_OF(entries) || each->name.function->action == VISITS_HEAP)
            continue;
        *entry = (struct entry){.object = searched, .address = each->address, .size = each->size};
        searched->entry_count++;
        *followed_of(entry) = (struct followed){each->name, each->address, visit_blocks};
        entry_count += entry == entries + entry_count;
    }
}

static struct searched *search(const struct dl_phdr_info *object) {
    static LARGE struct definitions found;
    struct searched *searched = objects;
    while (searched < objects + MOST_OBJECTS && searched->headers)
        searched++;
    if (searched == objects + MOST_OBJECTS)
        return NULL;
    object_count += searched == objects + object_count;
    *searched = (struct searched){.headers = object->dlpi_phdr, .build = module_build_of(object)};
    if (!is_left_alone(object)) {
        allocators_search(object, &found);
        add_entries(searched, &found);
    }
    return searched;
}

static void lead_from_hook(const struct entry *entry, struct hook *hook) {
    if (hook->body == stub_of(entry))
        return;
    hook_procedure(hook)->entry = 0;
    followed_of(entry)->real = hook->body;
    __atomic_store_n(&hook->body, stub_of(entry), __ATOMIC_RELEASE);
}

/* Pages that have been planned in before stay, as a thread may be there. */
static void plan_jumps(const struct dl_phdr_info *object, struct searched *searched) {
    struct entry_jump *jumps = NULL, *next = NULL;
    FOR_EACH_ENTRY (entry, searched) {
        if (entry->is_due && !entry->jump && !jumps)
            next = jumps = detours_map_near(object, jumps_size(searched));
        if (entry->is_due && !entry->jump && next && entry_jump_plan(next, entry->address, entry->size, stub_of(entry)))
            entry->jump = next++;
    }
    if (jumps && !code_seal((char *)(searched->jumps = jumps), jumps_size(searched)))
        FOR_EACH_ENTRY (entry, searched)
            entry->jump = NULL;
}

/* The patches for the runner to write, with all threads stopped. */
static LARGE struct patch pending[ALLOCATOR_STUB_COUNT];
static size_t pending_count;

static void write_patch(const struct dl_phdr_info *object, const struct patch *patch) {
    agent_lock();
    bool is_writable = code_set_writable(object, true);
    is_writable ? (void)memcpy((void *)patch->address, patch->bytes, patch->size)
                : (void)code_write_as_debugger(patch, 1);
    code_set_writable(object, false);
    agent_unlock();
}

/* A tracer has done all that the stub would, so it can go round the jump. An object that has the program's malloc is
 * never unloaded. */
static void set_tracers_bypass(const struct dl_phdr_info *object, const struct entry *entry, const void *bypass) {
    bool has_malloc = false;
    for (struct tracer *each = __start_pex_tracers; each < __stop_pex_tracers; each++)
        has_malloc |= !strcmp(each->name, "malloc") && object_holds(object, each->real);
    for (struct tracer *each = __start_pex_tracers; has_malloc && each < __stop_pex_tracers; each++)
        if (each->real == entry->address)
            __atomic_store_n(&each->bypass, (void *)bypass, __ATOMIC_RELEASE);
}

static void follow(const struct dl_phdr_info *object, struct searched *searched, bool running) {
    FOR_EACH_ENTRY (entry, searched) {
        struct hook *hook = entry->is_imported ? NULL : module_patched_hook_at((uintptr_t)entry->address);
        if (hook)
            lead_from_hook(entry, hook);
        entry->is_due = !hook && !entry->is_imported && !has_jump(entry);
    }
    plan_jumps(object, searched);
    FOR_EACH_ENTRY (entry, searched)
        if (entry->is_due && entry->jump && !memcmp(entry->address, entry->jump->original, JUMP_SIZE)) {
            __atomic_store_n(&followed_of(entry)->real, entry->jump->bypass, __ATOMIC_SEQ_CST);
            set_tracers_bypass(object, entry, entry->jump->bypass);
            if (running)
                pending[pending_count++] = entry->jump->jump;
            else
                write_patch(object, &entry->jump->jump);
        }
}

static int follow_if_new(struct dl_phdr_info *object, size_t size, void *running) {
    (void)size;
    if (!object_is_relocated(object)) {
        loads_seen = 0;
        return 0;
    }
    struct searched *searched = find_searched(object) ?: search(object);
    if (searched && searched->entry_count && !searched->is_followed) {
        searched->is_followed = true;
        follow(object, searched, *(bool *)running);
    }
    return 0;
}

/* Returns whether any function has to be followed by way of its imports. */
static bool review_jumps(void) {
    bool is_any_imported = false;
    for (struct entry *entry = entries; entry < entries + entry_count; entry++) {
        if (entry->object && entry->is_due && (entry->is_imported = !has_jump(entry)))
            followed_of(entry)->real = entry->address;
        entry->is_due = false;
        is_any_imported |= entry->object && entry->is_imported;
    }
    return is_any_imported;
}

/* An import that the loader has not bound yet leads into its own object. */
static void patch_import(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable) {
    if (!allocator_name_of(name).function)
        return;
    bool is_unbound = !is_variable && object_holds(object, *slot);
    const void *function = is_unbound ? dlsym(RTLD_DEFAULT, name) ?: object_function(object, name) : *slot;
    for (const struct entry *entry = entries; entry < entries + entry_count; entry++)
        if (entry->object && entry->is_imported && entry->address == function)
            object_patch(object, slot, stub_of(entry));
}

static int patch_imports(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (object_is_relocated(object) && !object_holds(object, patch_imports))
        object_visit_imports(object, patch_import, true);
    return 0;
}

static int read_changes(struct dl_phdr_info *object, size_t size, void *copy) {
    (void)size;
    *(struct dl_phdr_info *)copy = *object;
    return 1;
}

static void follow_new_objects(void *running) {
    struct dl_phdr_info now = {0};
    if (!is_following || objects_walk(read_changes, &now) < 0 || now.dlpi_adds == loads_seen)
        return;
    if (now.dlpi_subs != unloads_seen)
        forget_unloaded();
    loads_seen = now.dlpi_adds;
    unloads_seen = now.dlpi_subs;
    pending_count = 0;
    objects_walk(follow_if_new, running);
    if (pending_count)
        runner_patch(pending, pending_count);
    if (review_jumps())
        objects_walk(patch_imports, NULL);
    while (dlerror()) /* The second call frees the message. */
        continue;
}

void allocators_follow_loads(bool running) {
    if (!is_following || !session_is_open())
        return;
    int error = errno;
    trace_muted++;
    loading_exclude(follow_new_objects, &running);
    trace_muted--;
    errno = error;
}

void allocators_start(bool running) {
    is_following = heap_is_wanted() && !heap_is_sanitizers();
    loads_seen = 0;
    allocators_follow_loads(running);
}

static void remove_jump(const struct entry *entry, bool is_writable, bool is_frozen) {
    struct patch original = entry->jump->jump;
    memcpy(original.bytes, entry->jump->original, JUMP_SIZE);
    if (is_writable)
        (is_frozen ? code_replace_stopped : code_replace_running)(entry->address, original.bytes, JUMP_SIZE);
    else if (is_frozen)
        code_write_as_debugger(&original, 1);
}

static int leave(struct dl_phdr_info *object, size_t size, void *is_frozen) {
    (void)size;
    struct searched *searched = find_allocator(object);
    if (!searched)
        return 0;
    agent_lock();
    searched->is_followed = false;
    bool is_writable = searched->jumps && code_set_writable(object, true);
    FOR_EACH_ENTRY (entry, searched) {
        struct hook *hook = module_function_at((uintptr_t)entry->address);
        if (hook && hook->body == stub_of(entry))
            hook->body = followed_of(entry)->real;
        if (entry->jump)
            set_tracers_bypass(object, entry, NULL);
        if (has_jump(entry))
            remove_jump(entry, is_writable, *(bool *)is_frozen);
    }
    struct module *module = module_at(object->dlpi_phdr);
    if (searched->jumps)
        code_set_writable(object, false);
    if (module)
        module->has_copied_pages |= searched->jumps != NULL;
    agent_unlock();
    return 0;
}

void allocators_stop(bool is_frozen) {
    if ((__atomic_exchange_n(&is_following, false, __ATOMIC_ACQ_REL) || is_frozen) && entry_count)
        objects_walk(leave, &is_frozen);
}
