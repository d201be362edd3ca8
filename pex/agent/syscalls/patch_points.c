/* Leading each `syscall` of the C library and the loader past a stub. symbols/patching/syscalls.py plans that. */
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/auxv.h>

#include "agent/core/journal.h"
#include "agent/interposers/process/exec.h"
#include "agent/loader/objects.h"
#include "agent/syscalls/slots.h"
#include "agent/syscalls/syscalls.h"
#include "arch/gate.h"
#include "arch/syscall_gate.h"
#include "runtimes/native/agent/patch.h"
#include "runtimes/native/agent/runner.h"

static bool is_within_reach(const struct module *module) {
    return module->start - (uintptr_t)svc_stubs + JUMP_REACH < 2ul * JUMP_REACH &&
           module->end - module->start < JUMP_REACH / 2;
}

static bool patch(struct module *module) {
    static size_t stubs_used;
    if (!module || !is_within_reach(module) || !runner_plan(module, WANT_SYSCALL_POINTS) ||
        !module->plan->point_count || module->plan->point_count > SVC_STUBS - stubs_used)
        return false;
    const struct syscall_point *points = (const void *)(module->plan + 1);
    bool writable = code_set_writable(&module->object, true);
    for (const struct syscall_point *point = points; writable && point < points + module->plan->point_count; point++) {
        const void *code = (void *)(module->object.dlpi_addr + point->address);
        if (object_holds(&module->object, code) && !memcmp(code, point->original, point->displaced))
            svc_write_stub(point, module->object.dlpi_addr, &svc_stubs[stubs_used++]);
    }
    code_set_writable(&module->object, false);
    return writable;
}

static void unpatch(struct module *module) {
    size_t count = 0, point_count = module && module->plan ? module->plan->point_count : 0;
    struct patch *originals = point_count ? kernel_pages(point_count * sizeof *originals) : NULL;
    if (!originals)
        return;
    const struct syscall_point *points = (const void *)(module->plan + 1);
    for (const struct syscall_point *point = points; point < points + point_count; point++) {
        const uint8_t *code = (void *)(module->object.dlpi_addr + point->address);
        if (object_holds(&module->object, code) && svc_leads_to_stub(point, code)) {
            originals[count] = (struct patch){.address = (uintptr_t)code, .size = JUMP_SIZE};
            memcpy(originals[count++].bytes, point->original, JUMP_SIZE);
        }
    }
    patches_write_frozen(module, originals, count);
    KERNEL(munmap, originals, point_count * sizeof *originals);
}

void svc_unhook(void) {
    unpatch(module_at(gnu_get_libc_version));
    unpatch(module_at((void *)getauxval(AT_BASE)));
}

void svc_start(void) {
    if (shell_is_go_between() || !slots_open() || !count_prepare())
        return;
    gate_prepare();
    modules_refresh();
    const struct module *agent = module_at(svc_stubs);
    if (!agent || !code_set_writable(&agent->object, true)) {
        if (code_is_write_protected())
            journal_note("has only the kernel's totals of its system calls: it forbids new code with PR_SET_MDWE.");
        return;
    }
    bool counts = patch(module_at(gnu_get_libc_version));
    if (counts)
        patch(module_at((void *)getauxval(AT_BASE)));
    code_set_writable(&agent->object, false);
    if (counts)
        count_begin();
}
