/* Leading each `syscall` of the C library and the loader past a stub. symbols/patching/syscall_points.py plans that. */
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/auxv.h>

#include "agent/core/journal.h"
#include "agent/interposers/process/shell.h"
#include "agent/loader/objects.h"
#include "agent/syscalls/count.h"
#include "agent/syscalls/slots.h"
#include "agent/syscalls/syscalls.h"
#include "arch/x86_64/agent/gate.h"
#include "runtimes/native/agent/patch.h"
#include "runtimes/native/agent/runner.h"
#include "runtimes/python/agent/syscalls/callers.h"

enum { SITE_STUBS = 1024, JUMP_SIZE = 5 };

struct site_stub {
    uint8_t code[56]; /* The displaced instructions, then: lea RESUME(%rip), %r11; jmp svc_gate */
    uint64_t resume;
};

SHARED struct site_stub svc_stubs[SITE_STUBS];
SHARED void svc_gate(void);

/* To an unwinder, as in a cancellation, the stubs and the gate are a signal's frame over the place to resume at.
 * r11 is free there: `syscall` overwrites it. */
__asm__(".text\n"
        ".p2align 6\n"
        ".hidden svc_stubs, svc_gate\n"
        ".globl svc_stubs, svc_gate\n"
        "svc_stubs:\n"
        "    .cfi_startproc simple\n"
        "    .cfi_signal_frame\n"
        "    .cfi_def_cfa rsp, 0\n"
        "    .cfi_escape 0x10, 16, 7, 0x80, 0, 0x09, 0xC0, 0x1A, 0x23, 56\n" /* rip is at (rip & -64) + 56 */
        "    .fill 1024 * 64, 1, 0xCC\n"
        "    .cfi_endproc\n"

        ".type svc_gate, @function\n"
        "svc_gate:\n"
        "    .cfi_startproc simple\n"
        "    .cfi_signal_frame\n"
        "    .cfi_def_cfa rsp, 0\n"
        "    .cfi_register rip, r11\n"
        "    lea -128(%rsp), %rsp\n" /* Past the red zone. */
        "    .cfi_adjust_cfa_offset 128\n"
        "    pushfq\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp\n"
        "    push %\\register\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    .endr\n"
        "    .cfi_rel_offset rbp, 0\n"
        "    .cfi_rel_offset rip, 8\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register rbp\n"
        "    mov %rsp, %rdi\n"
        "    and $-16, %rsp\n"
        "    call svc_count\n"
        "    mov %rbp, %rsp\n"
        "    .cfi_def_cfa_register rsp\n"
        "    .irp register, rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"
        "    pop %\\register\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    .endr\n"
        "    .cfi_same_value rbp\n"
        "    .cfi_register rip, r11\n"
        "    popfq\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    lea 128(%rsp), %rsp\n"
        "    .cfi_adjust_cfa_offset -128\n"
        "    notrack jmp *%r11\n"
        "    .cfi_endproc\n");

/* Fills in a displacement that counts from `base`. Returns the end of it. */
static uint8_t *refer(uint8_t *at, const uint8_t *base, uintptr_t target) {
    int32_t displacement = target - (uintptr_t)base;
    return mempcpy(at, &displacement, sizeof displacement);
}

static void divert(const struct call_site *site, uintptr_t bias, struct site_stub *stub) {
    uint8_t *at = mempcpy(stub->code, site->code, site->code_size), *code = (uint8_t *)(bias + site->address);
    for (const struct site_reference *each = site->references; each < site->references + site->reference_count; each++)
        refer(stub->code + each->offset, stub->code + each->base, bias + each->target);
    stub->resume = bias + site->resume;
    at = refer(mempcpy(at, "\x4C\x8D\x1D", 3), at + 7, stub->resume);
    refer(mempcpy(at, "\xE9", 1), at + 5, (uintptr_t)svc_gate);

    refer(code + 1, code + 5, (uintptr_t)stub);
    *code = site->opcode;
}

static bool leads_to_stub(const struct call_site *site, const uint8_t *code) {
    int32_t displacement;
    memcpy(&displacement, code + 1, sizeof displacement);
    return *code == site->opcode &&
           (uintptr_t)code + JUMP_SIZE + displacement - (uintptr_t)svc_stubs < sizeof svc_stubs;
}

static bool is_within_reach(const struct module *module) {
    enum { REACH = 1 << 30 };
    return module->start - (uintptr_t)svc_stubs + REACH < 2ul * REACH && module->end - module->start < REACH / 2;
}

static bool patch(struct module *module) {
    static size_t stubs_used;
    if (!module || !is_within_reach(module) || !runner_plan(module, WANT_SITES) || !module->plan->site_count ||
        module->plan->site_count > SITE_STUBS - stubs_used)
        return false;
    const struct call_site *sites = (const void *)(module->plan + 1);
    bool writable = code_set_writable(&module->object, true);
    for (const struct call_site *site = sites; writable && site < sites + module->plan->site_count; site++) {
        const void *code = (void *)(module->object.dlpi_addr + site->address);
        if (object_holds(&module->object, code) && !memcmp(code, site->original, site->displaced))
            divert(site, module->object.dlpi_addr, &svc_stubs[stubs_used++]);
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
        if (object_holds(&module->object, code) && leads_to_stub(site, code)) {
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
    python_callers_prepare();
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
