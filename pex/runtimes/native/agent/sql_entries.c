/* Leading the functions of SQLite and libpq to their tracers from their entries. */
#include "runtimes/native/agent/sql_entries.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/core/lock.h"
#include "agent/events/tracer.h"
#include "agent/loader/loading.h"
#include "agent/loader/objects.h"
#include "agent/loader/symbol_tables.h"
#include "arch/entry_jump.h"
#include "runtimes/agent.h"
#include "runtimes/native/agent/runner.h"
#include "runtimes/native/agent/text.h"

enum { MOST_FUNCTIONS = 24, MOST_SEARCHED = 1024 };

/* The loader's lock guards all of this. */
static LARGE struct library {
    const char *prefix, *landmark; /* Every program that runs a statement has the second. */
    const void *headers;           /* Those of the object that has the library, or NULL. */
    uint64_t build;
    size_t count;
    struct entry {
        struct tracer *tracer;
        uint8_t *address;
        size_t size;
        const struct entry_jump *jump;
    } entries[MOST_FUNCTIONS];
    bool is_imported, is_led;
} libraries[] = {{.prefix = "sqlite3_", .landmark = "sqlite3_step"}, {.prefix = "PQ", .landmark = "PQgetResult"}};

static LARGE const void *searched[MOST_SEARCHED];
static size_t searched_count;
static unsigned long long loads_seen, unloads_seen;
static bool is_following;

#define FOR_EACH_LIBRARY(library)                                                                                      \
    for (struct library *library = libraries; library < libraries + COUNT_OF(libraries); library++)
#define FOR_EACH_FUNCTION(entry, library)                                                                              \
    for (struct entry *entry = library->entries; entry < library->entries + library->count; entry++)

static struct tracer *tracer_named(const struct library *library, const char *name) {
    if (!strncmp(name, library->prefix, strlen(library->prefix)))
        for (struct tracer *tracer = __start_pex_tracers; tracer < __stop_pex_tracers; tracer++)
            if (tracer->kinds & tracers_wanted_kinds() && !strcmp(name, tracer->name))
                return tracer;
    return NULL;
}

static void note_import(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable) {
    (void)slot, (void)is_variable;
    FOR_EACH_LIBRARY (library)
        library->is_imported |= tracer_named(library, name) && !object_export(object, name);
}

static void add_entry(const struct dl_phdr_info *object, const ElfW(Sym) * symbol, const char *name, void *argument) {
    struct library *library = argument;
    uint8_t *address = (uint8_t *)object->dlpi_addr + symbol->st_value;
    struct tracer *tracer =
        ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx ? tracer_named(library, name) : NULL;
    const ElfW(Phdr) *segment = tracer ? object_segment(object, PT_LOAD, address) : NULL;
    FOR_EACH_FUNCTION (entry, library)
        if (entry->tracer == tracer)
            return;
    if (segment && segment->p_flags & PF_X && library->count < MOST_FUNCTIONS)
        library->entries[library->count++] = (struct entry){tracer, address, symbol->st_size, NULL};
}

static void search_for(struct library *library, const struct dl_phdr_info *object) {
    library->count = 0;
    if (!object_export(object, library->landmark))
        object_visit_symbols(object, add_entry, library);
    else
        for (const struct tracer *tracer = __start_pex_tracers; tracer < __stop_pex_tracers; tracer++)
            if (object_export(object, tracer->name))
                add_entry(object, object_export(object, tracer->name), tracer->name, library);
    FOR_EACH_FUNCTION (entry, library)
        if (!strcmp(entry->tracer->name, library->landmark)) {
            library->headers = object->dlpi_phdr;
            library->build = module_build_of(object);
        }
}

static int note_imports(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (object_is_relocated(object))
        object_visit_imports(object, note_import, false);
    return 0;
}

static int search_if_new(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    for (size_t at = 0; at < searched_count; at++)
        if (searched[at] == object->dlpi_phdr)
            return 0;
    if (searched_count == MOST_SEARCHED || !object_is_relocated(object) || object_holds(object, search_if_new))
        return 0;
    searched[searched_count++] = object->dlpi_phdr;
    FOR_EACH_LIBRARY (library)
        if (!library->headers && !library->is_imported)
            search_for(library, object);
    return 0;
}

static bool is_in(const struct library *library, const struct dl_phdr_info *object) {
    return library->headers == object->dlpi_phdr && library->build == module_build_of(object);
}

static bool has_jump(const struct entry *entry) {
    return entry->jump && !memcmp(entry->address, entry->jump->jump.bytes, JUMP_SIZE);
}

static LARGE struct patch pending[COUNT_OF(libraries) * MOST_FUNCTIONS];
static size_t pending_count;

/* A tracer has to know its way past the jump before the first call takes it. */
static void lead(struct library *library, const struct dl_phdr_info *object) {
    size_t size = round_up(MOST_FUNCTIONS * sizeof(struct entry_jump), PAGE);
    struct entry_jump *jumps = NULL, *next = NULL;
    FOR_EACH_FUNCTION (entry, library) {
        struct hook *hook = module_patched_hook_at((uintptr_t)entry->address);
        entry->tracer->real = entry->address;
        if (hook) {
            __atomic_store_n(&entry->tracer->bypass, (void *)hook->body, __ATOMIC_SEQ_CST);
            __atomic_store_n(&hook->body, entry->tracer->replacement, __ATOMIC_RELEASE);
        } else if (!entry->jump && (jumps || (next = jumps = detours_map_near(object, size))) &&
                   entry_jump_plan(next, entry->address, entry->size, entry->tracer->replacement)) {
            entry->jump = next++;
        }
    }
    bool is_sealed = !jumps || code_seal((char *)jumps, size);
    FOR_EACH_FUNCTION (entry, library) {
        entry->jump = is_sealed ? entry->jump : NULL;
        if (entry->jump && !memcmp(entry->address, entry->jump->original, JUMP_SIZE)) {
            __atomic_store_n(&entry->tracer->bypass, (void *)entry->jump->bypass, __ATOMIC_SEQ_CST);
            pending[pending_count++] = entry->jump->jump;
        }
    }
    library->is_led = true;
}

static int lead_in(struct dl_phdr_info *object, size_t size, void *running) {
    (void)size;
    FOR_EACH_LIBRARY (library)
        if (!library->is_led && !library->is_imported && is_in(library, object))
            lead(library, object);
    if (pending_count && !*(bool *)running) {
        agent_lock();
        bool is_writable = code_set_writable(object, true);
        for (size_t at = 0; is_writable && at < pending_count; at++)
            memcpy((void *)pending[at].address, pending[at].bytes, pending[at].size);
        code_set_writable(object, false);
        if (!is_writable)
            code_write_as_debugger(pending, pending_count);
        agent_unlock();
        pending_count = 0;
    }
    return 0;
}

/* An object that was closed and opened again at the same address has lost its jumps and its hooks. */
static int is_intact_in(struct dl_phdr_info *object, size_t size, void *argument) {
    struct library *library = argument;
    (void)size;
    if (!is_in(library, object))
        return 0;
    FOR_EACH_FUNCTION (entry, library) {
        const struct hook *hook = module_patched_hook_at((uintptr_t)entry->address);
        if (has_jump(entry) || (hook && hook->body == entry->tracer->replacement))
            return 1;
    }
    return !library->is_led;
}

static void forget_unloaded(void) {
    searched_count = 0;
    FOR_EACH_LIBRARY (library)
        if (library->headers && objects_walk(is_intact_in, library) <= 0) {
            FOR_EACH_FUNCTION (entry, library) {
                entry->tracer->bypass = entry->tracer->real = NULL;
                tracer_resolve(entry->tracer, true);
            }
            *library = (struct library){.prefix = library->prefix, .landmark = library->landmark};
        }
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
    objects_walk(note_imports, NULL);
    objects_walk(search_if_new, NULL);
    pending_count = 0;
    objects_walk(lead_in, running);
    if (pending_count)
        runner_patch(pending, pending_count);
    while (dlerror()) /* The second call frees the message. */
        continue;
}

void sql_entries_follow_loads(bool running) {
    if (!is_following || !session_is_open())
        return;
    int error = errno;
    trace_muted++;
    loading_exclude(follow_new_objects, &running);
    trace_muted--;
    errno = error;
}

/* A managed runtime times its drivers at their methods. */
void sql_entries_start(bool running) {
    is_following = session_is_open() && tracers_wanted_kinds() & (FOR_STATEMENTS | BIT(EVENT_COMMIT));
    FOR_EACH_RUNTIME (runtime)
        is_following &= !(runtime->detect && runtime->detect());
    loads_seen = searched_count = 0;
    sql_entries_follow_loads(running);
}

static int leave(struct dl_phdr_info *object, size_t size, void *argument) {
    struct library *library = argument;
    (void)size;
    if (!is_in(library, object))
        return 0;
    agent_lock();
    bool is_writable = code_set_writable(object, true);
    library->is_led = false;
    FOR_EACH_FUNCTION (entry, library) {
        struct hook *hook = module_function_at((uintptr_t)entry->address);
        if (hook && hook->body == entry->tracer->replacement)
            hook->body = entry->tracer->bypass;
        if (is_writable && has_jump(entry))
            code_replace_running(entry->address, entry->jump->original, JUMP_SIZE);
        library->is_led |= has_jump(entry);
        if (!has_jump(entry))
            __atomic_store_n(&entry->tracer->bypass, NULL, __ATOMIC_SEQ_CST);
    }
    code_set_writable(object, false);
    struct module *module = module_at(object->dlpi_phdr);
    if (module)
        module->has_copied_pages |= is_writable;
    agent_unlock();
    return 1;
}

void sql_entries_stop(void) {
    if (__atomic_exchange_n(&is_following, false, __ATOMIC_ACQ_REL))
        FOR_EACH_LIBRARY (library)
            if (library->is_led && objects_walk(leave, library) == 0)
                FOR_EACH_FUNCTION (entry, library)
                    entry->tracer->bypass = NULL;
}
