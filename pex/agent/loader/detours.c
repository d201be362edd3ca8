/* The detours of each copy of the C library: their stubs, and which functions get one. */
#include "agent/loader/detours.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/calls/time/blocking.h"
#include "agent/events/io/operation.h"
#include "agent/events/tracer.h"
#include "agent/heap/heap.h"
#include "agent/interposers/interposer.h"
#include "agent/loader/c_libraries.h"
#include "arch/detour.h"
#include "runtimes/native/agent/patch.h"

enum { TABLE_SIZE = 11 * PAGE, MOST_LIBRARIES = 32 };

/* The detours of one copy of the library. The table lies near that, and is executable. */
struct table {
    uintptr_t start, size; /* Of the library. */
    int *(*errno_location)(void);
    size_t count;
    struct detour detours[];
};

enum { MOST_DETOURS = (TABLE_SIZE - sizeof(struct table)) / sizeof(struct detour) };

/* The loader's lock guards them. */
static struct table *tables[MOST_LIBRARIES];
static bool has_other_bindings;
static bool wants_replacements, wants_markers;

/* In another namespace the main library's function does the work. It can for these, which only make a system call, and
 * for file I/O. That library's larger functions use its own state, and come here for their system calls. */
static const char *const SYSTEM_CALLS[] = {
    "_Fork",   "_exit",    "clone",   "execve",   "execveat", "mlockall", "prctl",   "wait4",   "waitid",
    "syscall", "open",     "openat",  "creat",    "sync",     "accept",   "accept4", "connect", "getsockopt",
    "recv",    "recvfrom", "recvmsg", "recvmmsg", "send",     "sendto",   "sendmsg", "sendmmsg"};

/* Each copy of the library has an errno of its own. */
__attribute__((used)) long detour_call_for_other_namespace(long a, long b, long c, long d, long e, long f, long g,
                                                           const struct detour *detour) {
    int before = errno;
    errno = 0;
    long result = ((long (*)(long, ...))detour->replacement)(a, b, c, d, e, f, g);
    if (errno)
        *detour->errno_location() = errno;
    errno = before;
    return result;
}

static bool is_near(const void *table, const struct dl_phdr_info *library) {
    return (uintptr_t)table - library->dlpi_addr + JUMP_REACH < 2ul * JUMP_REACH;
}

void *detours_map_near(const struct dl_phdr_info *library, size_t size) {
    for (intptr_t distance = 0; distance < JUMP_REACH; distance = distance ? -2 * distance : 1 << 20) {
        void *table = kernel_map(distance ? library->dlpi_addr - distance : 0, size, 0);
        if (!table || is_near(table, library))
            return table;
        KERNEL(munmap, table, size);
    }
    return NULL;
}

static struct table *table_of(const struct dl_phdr_info *library) {
    for (size_t i = 0; i < MOST_LIBRARIES; i++)
        if (tables[i] && tables[i]->start == library->dlpi_addr)
            return tables[i];
    return NULL;
}

static bool is_of_closed_library(const struct table *table) {
    struct found_object found;
    return object_find && (object_find(table->start, &found) != 0 || found.map->l_addr != table->start);
}

static bool set_writable(struct table *table, bool writable) {
    return KERNEL(mprotect, table, TABLE_SIZE, PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0)) == 0;
}

/* The table is left writable. NULL if there is no memory, or none may be executable. */
static struct table *add_table(const struct dl_phdr_info *library) {
    struct table **vacancy = tables;
    while (vacancy < tables + MOST_LIBRARIES && *vacancy && !is_of_closed_library(*vacancy))
        vacancy++;
    struct table *table = vacancy < tables + MOST_LIBRARIES ? detours_map_near(library, TABLE_SIZE) : NULL;
    if (!table)
        return NULL;
    if (!set_writable(table, true)) {
        KERNEL(munmap, table, TABLE_SIZE);
        return NULL;
    }
    const ElfW(Phdr) *code = object_segment(library, PT_LOAD, object_function(library, "write"));
    table->start = library->dlpi_addr;
    table->size = code ? code->p_vaddr + code->p_memsz : 0;
    table->errno_location = object_function(library, "__errno_location");
    struct table *closed = __atomic_exchange_n(vacancy, table, __ATOMIC_RELEASE);
    if (closed)
        KERNEL(munmap, closed, TABLE_SIZE);
    return table;
}

/* One copy of the library, whose code and table are writable. */
struct patching {
    const struct dl_phdr_info *library;
    struct table *table;
    bool is_main;
};

/* A function's aliases share its detour. A new one only runs the function. */
static struct detour *detour_at(struct table *table, uint8_t *entry) {
    struct detour *detour = table->detours;
    while (detour < table->detours + table->count && detour->prologue.entry != entry)
        detour++;
    if (detour < table->detours + table->count)
        return detour;
    if (table->count == MOST_DETOURS || !prologue_plan(&detour->prologue, entry, detour->stub))
        return NULL;
    detour->library_start = table->start;
    detour->library_size = table->size;
    detour->errno_location = table->errno_location;
    detour->marker = detour->gate = gate_of_no_calls;
    detour_write_stub(detour);
    table->count++;
    return detour;
}

static bool is_system_call(const char *name) {
    for (size_t i = 0; i < COUNT_OF(SYSTEM_CALLS); i++)
        if (!strcmp(name, SYSTEM_CALLS[i]))
            return true;
    return false;
}

static bool is_in_c_library(const void *function) {
    for (size_t i = 0; i < MOST_LIBRARIES; i++)
        if (tables[i] && (uintptr_t)function - tables[i]->start < tables[i]->size)
            return true;
    return false;
}

/* What an interposer or a tracer asks for. */
struct request {
    const char *name;
    enum detour_kind kind;
    void *replacement, *real, **bypass;
    bool is_file_io; /* The replacement is not the exported one, so another library's may come between the two. */
    bool goes_below; /* A sanitizer's interceptor may. */
};

static struct detour *plan(const struct patching *patching, const struct request *request) {
    if (!request->real || request->kind == NO_DETOUR)
        return NULL;
    void *entry = NULL;
    if (object_holds(patching->library, request->real))
        entry = request->real;
    else if (request->is_file_io ||
             (patching->is_main ? is_in_c_library(request->real) ||
                                      (request->goes_below && is_intercepted(request->name, request->real))
                                : is_system_call(request->name)))
        entry = object_function(patching->library, request->name);
    return entry ? detour_at(patching->table, entry) : NULL;
}

typedef void request_visitor(const struct patching *patching, const struct request *request);

static void visit_requests(const struct patching *patching, request_visitor *visit) {
    uint64_t kinds = BIT(EVENT_OPEN) | BIT(EVENT_FORK) | NETWORK_KINDS | (heap_is_wanted() ? HEAP_KINDS : 0);
    for (struct interposer *each = __start_pex_interposers; each < __stop_pex_interposers; each++)
        visit(patching, &(struct request){each->name, each->detour, each->at_entry ?: each->replacement, each->real,
                                          &each->bypass, each->at_entry && !each->goes_below, each->goes_below});
    for (struct tracer *each = __start_pex_tracers; each < __stop_pex_tracers; each++)
        if (each->goes_below || each->bypass || each->detour == DETOUR_ALL_CALLS || each->kinds & kinds)
            visit(patching, &(struct request){each->name, each->detour, each->replacement, each->real, &each->bypass,
                                              false, each->goes_below});
}

/* A replacement has to know its way round the jump before the first call takes it. */
static void prepare(const struct patching *patching, const struct request *request) {
    struct detour *detour = plan(patching, request);
    if (detour && patching->is_main)
        __atomic_store_n(request->bypass, (void *)detour->prologue.bypass, __ATOMIC_SEQ_CST);
    if (!detour || detour->replacement)
        return;
    void *gate = !patching->is_main                  ? gate_of_other_namespace
                 : request->kind == DETOUR_ALL_CALLS ? gate_of_all_calls
                 : request->is_file_io               ? gate_of_outer_io
                                                     : gate_of_outer_calls;
    detour->replacement = request->replacement;
    __atomic_store_n(&detour->gate, gate, __ATOMIC_RELEASE);
    if (detour->marker == gate_of_no_calls)
        __atomic_store_n(&detour->marker, gate, __ATOMIC_RELEASE);
}

static void prepare_markers(const struct dl_phdr_info *library, struct table *table) {
    for (const struct blocking_function *function = BLOCKING_FUNCTIONS; *function->name; function++) {
        void *entry = object_function(library, function->name);
        struct detour *detour = entry ? detour_at(table, entry) : NULL;
        if (detour) {
            detour->wait_rule = function->rule;
            detour->busy_bits = function->busy_bits;
            __atomic_store_n(&detour->marker, function->busy_bits ? marker_of_lock : marker_of_call, __ATOMIC_RELEASE);
        }
    }
}

static void forget_bypass(const struct patching *patching, const struct request *request) {
    (void)patching;
    __atomic_store_n(request->bypass, NULL, __ATOMIC_SEQ_CST);
}

static void install_in(const struct dl_phdr_info *library, bool is_main, void *unused) {
    (void)unused;
    struct table *table = table_of(library);
    if (table ? !set_writable(table, true) : !(table = add_table(library)))
        return;
    if (code_set_writable(library, true)) {
        for (size_t i = 0; i < table->count; i++)
            prologue_claim_padding(&table->detours[i].prologue);
        if (wants_replacements)
            visit_requests(&(struct patching){library, table, is_main}, prepare);
        if (wants_markers)
            prepare_markers(library, table);
        for (size_t i = 0; i < table->count; i++)
            prologue_patch(&table->detours[i].prologue, true);
        code_set_writable(library, false);
    }
    set_writable(table, false);
}

static void remove_from(const struct dl_phdr_info *library, bool is_main, void *any_is_left) {
    const struct table *table = table_of(library);
    if (!table)
        return;
    if (!code_set_writable(library, true)) {
        *(bool *)any_is_left |= is_main;
        return;
    }
    for (size_t i = 0; i < table->count; i++)
        prologue_patch(&table->detours[i].prologue, false);
    code_set_writable(library, false);
}

void detours_follow_namespace(const struct link_map *opened) {
    wants_replacements = true;
    if (session_is_open())
        c_libraries_visit(opened, install_in, NULL);
}

void detours_add_markers(void) {
    wants_markers = true;
    if (session_is_open())
        c_libraries_visit(NULL, install_in, NULL);
}

void detours_install(void) {
    detours_follow_namespace(NULL);
}

static void free_padding_in(const struct dl_phdr_info *library, bool is_main, void *unused) {
    (void)is_main, (void)unused;
    const struct table *table = table_of(library);
    if (!table || !code_set_writable(library, true))
        return;
    for (size_t i = 0; i < table->count; i++)
        prologue_free_padding(&table->detours[i].prologue);
    code_set_writable(library, false);
}

void detours_free_padding(void) {
    c_libraries_visit(NULL, free_padding_in, NULL);
}

/* A way past the exported names: by looking a function up, by an alias, or through a function of the C library's that
 * does its own I/O, starts a program or exits. Only the first can bring more objects with such imports. */
static void check_import(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable) {
    static const char *const WAYS[] = {"dlopen",   "dlmopen",   "dlsym",   "dlvsym", "backtrace_symbols_fd",
                                       "psiginfo", "herror",    "wordexp", "system", "popen",
                                       "daemon",   "quick_exit"};
    (void)object, (void)slot, (void)is_variable;
    for (size_t i = 0; i < COUNT_OF(WAYS); i++)
        has_other_bindings |= !strcmp(name, WAYS[i]);
    if (*name == '_' && !interposer_named(name))
        has_other_bindings |= interposer_named(name + strspn(name, "_")) || !strncmp(name, "_IO_", strlen("_IO_"));
    has_other_bindings |=
        strstr(name, "dprintf") || !strncmp(name, "aio_", strlen("aio_")) || !strncmp(name, "lio_", strlen("lio_"));
}

static int check_imports(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (!object_holds(object, check_imports) && !object_export(object, "gnu_get_libc_version"))
        object_visit_imports(object, check_import, false);
    return has_other_bindings;
}

void detours_install_if_needed(void) {
    if (session_is_open() && (session.options & TRACE_EVENTS || objects_walk(check_imports, NULL)))
        detours_install();
}

void detours_remove(void) {
    bool any_is_left = objects_are_out_of_reach;
    c_libraries_visit(NULL, remove_from, &any_is_left);
    if (!any_is_left)
        visit_requests(NULL, forget_bypass);
}
