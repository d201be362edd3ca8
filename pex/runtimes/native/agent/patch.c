/* Writing a module's hooks into its code, and taking them out again. */
#include "runtimes/native/agent/patch.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/calls/thread.h"
#include "agent/core/lock.h"
#include "agent/loader/objects.h"
#include "runtimes/native/agent/runner.h"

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

static size_t list_size(const struct module *module) {
    return round_up((module->plan->site_count + 1) * sizeof(struct patch), PAGE);
}

/* Lists the patches that this session wants. False if the code is not what was planned for. */
static bool list_patches(const struct module *module, struct patch *patches, size_t *count) {
    for (uint32_t i = 0; i < module->plan->site_count; i++) {
        const struct plan_site *site = &plan_sites(module->plan)[i];
        patches[*count] = patch_of(module, site);
        if (!is_as_planned(module, site, &patches[*count]))
            return false;
        *count += module->hooks[site->hook].wanted;
    }
    return true;
}

static bool write_here(const struct module *module, const struct patch *patches, size_t count) {
    bool writable = code_set_writable(&module->object, true);
    for (size_t i = 0; writable && i < count; i++)
        memcpy((void *)patches[i].address, patches[i].bytes, patches[i].size);
    code_set_writable(&module->object, false);
    return writable || code_write_as_debugger(patches, count);
}

/* The plan's sites, fixups and code are not read again before the patches come out. */
static void discard_used_parts(const struct plan_header *plan) {
    uintptr_t start = round_up((uintptr_t)plan_sites(plan), PAGE), end = (uintptr_t)plan_text(plan) & -PAGE;
    if (start < end)
        KERNEL(madvise, start, end - start, MADV_DONTNEED);
}

enum patch_outcome patches_apply(struct module *module, bool running) {
    struct patch *patches = thread_pages(list_size(module));
    if (!patches)
        return NO_MEMORY_TO_PATCH;
    size_t count = 0;
    enum patch_outcome outcome = PATCHED;
    if (!list_patches(module, patches, &count))
        outcome = CODE_DIFFERS;
    else if (count && running && !runner_patch(patches, count))
        outcome = THREADS_NOT_STOPPED;
    else if (count && !running && !write_here(module, patches, count))
        outcome = CODE_NOT_WRITABLE;
    KERNEL(munmap, patches, list_size(module));
    discard_used_parts(module->plan);
    module->is_patched = outcome == PATCHED;
    return outcome;
}

static size_t left_in_block(const uint8_t *address) {
    return FETCH_BLOCK - (uintptr_t)address % FETCH_BLOCK;
}

/* One store, of a word that begins `before` bytes earlier. */
static void store_in_word(uint8_t *at, size_t before, const void *bytes, size_t size) {
    typedef volatile uint64_t __attribute__((aligned(1), may_alias)) word;
    uint64_t merged = *(word *)(at - before);
    memcpy((uint8_t *)&merged + before, bytes, size);
    *(word *)(at - before) = merged;
}

/* Up to a word, within one block. */
static void store_at_once(uint8_t *at, const void *bytes, size_t size) {
    store_in_word(at, left_in_block(at) < sizeof(uint64_t) ? sizeof(uint64_t) - left_in_block(at) : 0, bytes, size);
}

/* Taking the right to write from a page that was just written interrupts every processor that runs the job. */
static void have_all_fetch_anew(const uint8_t *at, size_t size) {
    uintptr_t page = (uintptr_t)at & -PAGE, span = (uintptr_t)at + size - page;
    KERNEL(mprotect, page, span, PROT_READ | PROT_EXEC);
    KERNEL(mprotect, page, span, PROT_READ | PROT_EXEC | PROT_WRITE);
}

/* Other processors must see the old instruction or the new, and never a mixture. A site that changes in two blocks
 * first becomes a jump to itself, which holds them while the rest is written. With no room for that, it keeps its idle
 * hook until the threads are stopped. */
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
    module->has_copied_pages = writable;
    agent_unlock();
    return 0;
}

void patches_remove_all(void) {
    objects_walk(remove_from, NULL);
    code_drop_copies(false);
}

/* Lists the original bytes of each site that holds its patch. False if a site holds something else again: whoever wrote
 * there may have kept our jump, to run it from elsewhere or to put it back. */
static bool list_originals(const struct module *module, struct patch *originals, size_t *count) {
    bool are_all_known = true;
    for (uint32_t i = 0; i < module->plan->site_count; i++) {
        const struct plan_site *site = &plan_sites(module->plan)[i];
        struct patch patch = patch_of(module, site);
        if (!is_as_planned(module, site, &patch)) {
            are_all_known = false;
        } else if (!holds(&patch, site->original)) {
            memcpy(patch.bytes, site->original, patch.size);
            originals[(*count)++] = patch;
        }
    }
    return are_all_known;
}

/* Each is a single store, in case the threads are let go because pex has been killed. */
bool patches_write_frozen(struct module *module, const struct patch *patches, size_t count) {
    module->has_copied_pages = true;
    if (!count)
        return true;
    bool writable = code_set_writable(&module->object, true);
    for (const struct patch *patch = patches; writable && patch < patches + count; patch++)
        store_in_word((uint8_t *)patch->address, patch->address % PAGE < PAGE / 2 ? 0 : sizeof(uint64_t) - patch->size,
                      patch->bytes, patch->size);
    code_set_writable(&module->object, false);
    return writable || code_write_as_debugger(patches, count);
}

static int remove_from_frozen(struct dl_phdr_info *object, size_t size, void *room) {
    (void)size;
    struct module *module = module_at(object->dlpi_phdr);
    if (!module || !module->code || !module_is(module, object))
        return 0;
    module->object = *object;
    size_t count = 0;
    bool are_all_known = list_originals(module, room, &count);
    module->needs_thunks = !patches_write_frozen(module, room, count) || !are_all_known;
    module->is_patched = false;
    return 0;
}

void patches_remove_all_frozen(void) {
    size_t size = 0;
    for (const struct module *module = modules; module; module = module->next)
        if (module->code && list_size(module) > size)
            size = list_size(module);
    struct patch *room = size && !objects_are_out_of_reach ? kernel_pages(size) : NULL;
    for (struct module *module = modules; module; module = module->next)
        module->needs_thunks = !room; /* One that the walk does not meet has been closed. */
    if (room) {
        objects_walk(remove_from_frozen, room);
        KERNEL(munmap, room, size);
    }
    code_drop_copies(true);
}
