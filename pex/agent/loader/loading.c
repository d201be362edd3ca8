/* Learning of the libraries that the program opens. */
#include "agent/loader/loading.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/core/per_thread.h"
#include "agent/core/session.h"
#include "agent/interposers/interposer.h"
#include "agent/loader/objects.h"
#include "arch/code.h"
#include "arch/cpu.h"
#include "arch/gate.h"
#include "arch/trampolines.h"
#include "runtimes/agent.h"

static void (*listener)(void);

/* dlopen looks at its return address to learn whose run path and $ORIGIN to search. So it is called through
 * `call_from`, with a return instruction in the caller's own object. A shadow stack would not let that return. */
struct caller {
    const void *address, *ret;
    unsigned long long loads;
};

/* The first in its code is usually that of _init, which has no unwind table: a backtrace ends there, and no worse. */
static int find_ret(struct dl_phdr_info *object, size_t size, void *found) {
    struct caller *caller = found;
    const ElfW(Phdr) *code = object_segment(object, PT_LOAD, caller->address);
    (void)size;
    caller->loads = object->dlpi_adds;
    if (code) {
        const char *start = (char *)object->dlpi_addr + code->p_vaddr;
        caller->ret = code_find_return(start, code->p_filesz);
    }
    return code || !caller->address;
}

void *loading_dlopen(const char *path, int flags) {
    struct caller before = {.address = gate_true_address(__builtin_return_address(0))}, after = {0};
    objects_walk(find_ret, &before);
    RUNTIMES_CALL(before_dlopen, path, &before);
    bool can_pose = before.ret && !cpu_has_shadow_stack();
    void *library = can_pose ? call_from((uintptr_t)path, flags, 0, before.ret, dlopen) : dlopen(path, flags);
    if (library) {
        int error = errno;
        objects_walk(find_ret, &after);
        if (after.loads != before.loads) {
            listener();
            RUNTIMES_CALL(loaded, !is_single_threaded());
        }
        errno = error;
    }
    RUNTIMES_CALL(after_dlopen, &before);
    return library;
}

static __attribute__((noinline)) const void *ret_in_object_of(const void *address) {
    struct caller caller = {.address = gate_true_address(address)};
    objects_walk(find_ret, &caller);
    return caller.ret;
}

/* The new namespace has a C library of its own, and cannot see the agent's names. */
INTERPOSER(void *, dlmopen, (Lmid_t space, const char *path, int flags)) {
    if (!session_is_open() || cpu_has_shadow_stack())
        return REAL(dlmopen)(space, path, flags);
    const void *ret = ret_in_object_of(__builtin_return_address(0));
    void *library =
        ret ? call_from(space, (uintptr_t)path, flags, ret, REAL(dlmopen)) : REAL(dlmopen)(space, path, flags);
    if (library)
        detours_follow_namespace(library);
    return library;
}

/* dlsym waits for the loader's lock, and so for any dlopen that another thread is in. */
void loading_watch(void (*changed)(void)) {
    listener = changed;
    (void)!dlsym(RTLD_DEFAULT, "dlopen");
    changed();
}

/* Volatile, as dlsym is declared never to call back. */
static PER_THREAD volatile struct task {
    void (*work)(void *);
    void *argument;
} pending;

static __attribute__((used)) void (*do_pending_work(void))(void) {
    struct task task = *per_thread_peek(pending);
    if (task.work) {
        per_thread(pending)->work = NULL;
        task.work(task.argument);
    }
    return NULL;
}

/* The loader offers no way to take its lock, but dlsym holds it while it asks an indirect function for its address. */
EXPORTED void pex_under_loader_lock(void) __attribute__((ifunc("do_pending_work")));

void loading_exclude(void (*work)(void *), void *argument) {
    volatile struct task *task = per_thread(pending);
    if (!task)
        return;
    *task = (struct task){work, argument};
    (void)!dlsym(RTLD_DEFAULT, "pex_under_loader_lock");
    do_pending_work(); /* In case the program has a dlsym of its own. */
}

void loading_expose_agent(void) {
    if (!interposers_are_preloaded && !dlopen("libpexagent.so", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL))
        dlerror();
}
