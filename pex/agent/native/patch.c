/* Writing a module's hooks into its code, and taking them out again. */
#include "native/patch.h"

#include <string.h>
#include <sys/mman.h>

#include "core/lock.h"
#include "libc/objects.h"
#include "native/runner.h"
#include "stats/thread.h"

/* AMD's processors fetch code in blocks of this size, and can see half of a store that lies across two. */
enum { FETCH_BLOCK = 32 };

static struct patch patch_of(const struct module *module, const struct plan_site *site) {
    struct patch patch = {.address = module->object.dlpi_addr + site->address, .size = site->opcode_size + 4};
    int32_t displacement = (uintptr_t)module->code + plan_hooks(module->plan)[site->hook].thunk - site->lead -
                           (patch.address + patch.size);
    __builtin_memcpy(patch.bytes, site->opcode, sizeof site->opcode);
    __builtin_memcpy(patch.bytes + site->opcode_size, &displacement, sizeof displacement);
    return patch;
}

static bool holds(const struct patch *patch, const uint8_t *bytes) {
    return !memcmp((void *)patch->address, bytes, patch->size);
}

/* Whether the site is in the object's code, as planned or as patched. A debugger's breakpoint makes it neither. */
static bool is_as_planned(const struct module *module, const struct plan_site *site, const struct patch *patch) {
    const ElfW(Phdr) *segment = object_segment(&module->object, PT_LOAD, (void *)patch->address);
    return segment && segment->p_flags & PF_X && (holds(patch, site->original) || holds(patch, patch->bytes));
}

bool patches_are_intact(const struct module *module) {
    for (uint32_t i = 0; module->is_patched && i < module->plan->site_count; i++) {
        const struct plan_site *site = &plan_sites(module->plan)[i];
        if (module->hooks[site->hook].wanted) {
            struct patch patch = patch_of(module, site);
            return is_as_planned(module, site, &patch) && holds(&patch, patch.bytes);
        }
    }
    return true;
}

/* The patches that this session wants. NULL if the code is not what was planned for. */
static struct patch *list_patches(const struct module *module, size_t *count) {
    struct patch *patches = thread_pages(round_up((module->plan->site_count + 1) * sizeof *patches, PAGE));
    *count = 0;
    for (uint32_t i = 0; patches && i < module->plan->site_count; i++) {
        const struct plan_site *site = &plan_sites(module->plan)[i];
        patches[*count] = patch_of(module, site);
        if (!is_as_planned(module, site, &patches[*count])) {
            KERNEL(munmap, patches, (module->plan->site_count + 1) * sizeof *patches);
            return NULL;
        }
        *count += module->hooks[site->hook].wanted;
    }
    return patches;
}

bool code_set_writable(const struct dl_phdr_info *object, bool writable) {
    bool done = true;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_X | PF_W)) == PF_X) {
            uintptr_t start = object->dlpi_addr + segment->p_vaddr;
            done &= KERNEL(mprotect, start & -PAGE, start % PAGE + segment->p_memsz,
                           PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0)) == 0;
        }
    return done;
}

static bool write_here(const struct module *module, const struct patch *patches, size_t count) {
    bool writable = code_set_writable(&module->object, true);
    for (size_t i = 0; writable && i < count; i++)
        memcpy((void *)patches[i].address, patches[i].bytes, patches[i].size);
    code_set_writable(&module->object, false);
    return writable;
}

static bool apply(struct module *module, bool running) {
    size_t count;
    struct patch *patches = list_patches(module, &count);
    if (!patches)
        return false;
    module->is_patched = !count || (running ? runner_patch(patches, count) : write_here(module, patches, count));
    KERNEL(munmap, patches, (module->plan->site_count + 1) * sizeof *patches);
    return module->is_patched;
}

bool patches_apply(struct module *module) {
    return apply(module, false);
}

bool patches_apply_running(struct module *module) {
    return apply(module, true);
}

static size_t left_in_block(const uint8_t *address) {
    return FETCH_BLOCK - (uintptr_t)address % FETCH_BLOCK;
}

/* Up to a word, within one block. */
static void store_at_once(uint8_t *at, const void *bytes, size_t size) {
    typedef volatile uint64_t __attribute__((aligned(1), may_alias)) word;
    size_t before = left_in_block(at) < sizeof(word) ? sizeof(word) - left_in_block(at) : 0;
    uint64_t merged = *(word *)(at - before);
    memcpy((uint8_t *)&merged + before, bytes, size);
    *(word *)(at - before) = merged;
}

/* Taking the right to write from a page that was just written interrupts every processor that runs the job. */
static void have_all_fetch_anew(const uint8_t *at, size_t size) {
    uintptr_t page = (uintptr_t)at & -PAGE, span = (uintptr_t)at + size - page;
    KERNEL(mprotect, page, span, PROT_READ | PROT_EXEC);
    KERNEL(mprotect, page, span, PROT_READ | PROT_EXEC | PROT_WRITE);
}

/* Other processors must see the old instruction or the new, and never a mixture. A site that changes in two blocks
 * first becomes a jump to itself, which holds them while the rest is written. With no room for that, it keeps its idle
 * hook. */
static void restore(uint8_t *site, const uint8_t *original, size_t size) {
    static const uint8_t JUMP_TO_ITSELF[] = {0xEB, 0xFE};
    size_t left = left_in_block(site), head = sizeof JUMP_TO_ITSELF;
    if (size <= left) {
        store_at_once(site, original, size);
    } else if (!memcmp(site, original, left)) {
        store_at_once(site + left, original + left, size - left);
    } else if (left >= head) {
        store_at_once(site, JUMP_TO_ITSELF, head);
        have_all_fetch_anew(site, size);
        memcpy(site + head, original + head, size - head);
        have_all_fetch_anew(site, size);
        store_at_once(site, original, head);
    }
}

/* By way of the loader's list, which cannot change meanwhile: a module may have been closed since we last looked. */
static int remove_from(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    struct module *module = module_at(object->dlpi_phdr);
    if (!module || !module->is_patched || !module_is(module, object))
        return 0;
    agent_lock();
    module->object = *object;
    bool writable = code_set_writable(object, true);
    for (uint32_t i = 0; writable && i < module->plan->site_count; i++) {
        const struct plan_site *site = &plan_sites(module->plan)[i];
        struct patch patch = patch_of(module, site);
        if (is_as_planned(module, site, &patch) && !holds(&patch, site->original))
            restore((uint8_t *)patch.address, site->original, patch.size);
    }
    code_set_writable(object, false);
    module->is_patched = false;
    agent_unlock();
    return 0;
}

void patches_remove_all(void) {
    objects_walk(remove_from, NULL);
}
