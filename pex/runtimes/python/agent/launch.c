/* Getting control in a Python that is just starting: an audit hook waits for the event that says what it will run. */
#include "runtimes/python/agent/launch.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

#include "agent/calls/stats.h"
#include "agent/heap/heap.h"
#include "agent/sql/visit.h"
#include "runtimes/native/agent/heap/allocators/allocators.h"
#include "runtimes/python/agent/hooks.h"

enum { RAW_DOMAIN = 0 };

static struct allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *others[3];
} raw_allocator;

/* CPython's record of our hook. Its first field links to the next hook. */
static void **hook_entry;

static void *allocate_and_note(void *context, size_t size) {
    return hook_entry = raw_allocator.allocate(context, size);
}

/* The API has no way to remove an audit hook. Left in, ours would slow every id() and sys._getframe(), and under
 * `-X dev` its record would be freed by another allocator than the one that made it, which is fatal. */
static void remove_audit_hook(void) {
    void **runtime = dlsym(RTLD_DEFAULT, "_PyRuntime");
    Dl_info found;
    const ElfW(Sym) *symbol = NULL;
    if (!hook_entry || !runtime || !dladdr1(runtime, &found, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return;
    for (void **field = runtime; field < runtime + symbol->st_size / sizeof *field; field++)
        if (*field == hook_entry) {
            *field = *hook_entry;
            return;
        }
}

/* A program that embeds Python raises no cpython.run_* event. Any event will do once it is ready. */
static bool is_embedded_and_ready(void) {
    int arguments = 0;
    void *values;
    py.Py_GetArgcArgv(&arguments, &values);
    return arguments == 0 && py.Py_IsInitialized();
}

static int audit(const char *event, PyObject *arguments, void *unused) {
    static bool done;
    (void)unused;
    bool ending = !strcmp(event, "cpython._PySys_ClearAuditHooks");
    if (done || !(ending || !strncmp(event, "cpython.run_", strlen("cpython.run_")) || is_embedded_and_ready()))
        return 0;
    done = true;
    heap_awaits_engine = false;
    remove_audit_hook();
    if (ending)
        return 0;
    char script[1024] = "";
    if (!strcmp(event, "cpython.run_file") || !strcmp(event, "cpython.run_module"))
        python_copy_text(py.PyTuple_GetItem(arguments, 0), script, sizeof script);
    if (!session_is_open() || !selects_this_job(*script ? basename(script) : NULL))
        return 0;
    int64_t began_ns = kernel_thread_cpu_ns(0);
    trace_start(true);
    sql_start();
    if (python_start() && (has_pgm() || has_request_rules()))
        native_runtime.hook(false);
    allocators_start(!is_single_threaded());
    stats_count_set_up(began_ns);
    return 0;
}

bool python_await_launch(void) {
    if (!python_load_api())
        return false;
    heap_awaits_engine = !strncmp(program_invocation_short_name, "python", strlen("python"));
    py.PyMem_GetAllocator(RAW_DOMAIN, &raw_allocator);
    struct allocator noting = raw_allocator;
    noting.allocate = allocate_and_note;
    py.PyMem_SetAllocator(RAW_DOMAIN, &noting);
    py.PySys_AddAuditHook(audit, NULL);
    py.PyMem_SetAllocator(RAW_DOMAIN, &raw_allocator);
    return true;
}
