/* Leading each `syscall` of the C library and the loader past a stub. symbols/patching/syscalls.py plans that. */
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/auxv.h>

#include "agent/core/journal.h"
#include "agent/interposers/process/shell.h"
#include "agent/loader/objects.h"
#include "agent/syscalls/count.h"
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
    if (!module || !is_within_reach(module) || !runner_plan(module, WANT_SITES) || !module->plan->site_count ||
        module->plan->site_count > SVC_STUBS - stubs_used)
        return false;
    const struct call_site *sites = (const void *)(module->plan + 1);
    bool writable = code_set_writable(&module->object, true);
    for (const struct call_site *site = sites; writable && site < sites + module->plan->site_count; site++) {
        const void *code = (void *)(module->object.dlpi_addr + site->address);
        if (object_holds(&module->object, code) && !memcmp(code, site->original, site->displaced))
            svc_write_stub(site, module->object.dlpi_addr, &svc_stubs[stubs_used++]);
    }
    code_set_writable(&module->object, false);
    return writable;
}

static void unpatch(struct module *module) {
    size_t count = 0, site_count = module && module->plan ? module->plan->site_count : 0;
    struct patch *originals = site_count ? kernel_pages(site_count * sizeof *originals) : NULL;
    if (!originals)
        return;
    const struct call_site *sites = (const void *)(module->plan + 1);
    for (const struct call_site *site = sites; site < sites + site_count; site++) {
        const uint8_t *code = (void *)(module->object.dlpi_addr + site->address);
        if (object_holds(&module->object, code) && svc_leads_to_stub(site, code)) {
            originals[count] = (struct patch){.address = (uintptr_t)code, .size = JUMP_SIZE};
            memcpy(originals[count++].bytes, site->original, JUMP_SIZE);
        }
    }
    patches_write_frozen(module, originals, count);
    KERNEL(munmap, originals, site_count * sizeof *originals);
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
