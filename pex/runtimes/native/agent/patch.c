/* Writing a module's hooks into its code, and taking them out again. */
#include "runtimes/native/agent/patch.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/calls/thread.h"
#include "agent/core/lock.h"
#include "agent/loader/objects.h"
#include "arch/code.h"
#include "runtimes/native/agent/runner.h"

static struct patch patch_of(const struct module *module, const struct patch_point *point) {
    uintptr_t thunk = (uintptr_t)module->code + plan_hooks(module->plan)[point->hook].thunk;
    return code_patch_for(point, module->object.dlpi_addr + point->address, thunk - point->lead);
}

static bool holds(const struct patch *patch, const uint8_t *bytes) {
    return !memcmp((void *)patch->address, bytes, patch->size);
}

/* Whether the patch point is in the object's code, as planned or as patched. A debugger's breakpoint makes it neither.
 */
static bool is_as_planned(const struct module *module, const struct patch_point *point, const struct patch *patch) {
    const ElfW(Phdr) *segment = object_segment(&module->object, PT_LOAD, (void *)patch->address);
    return segment && segment->p_flags & PF_X && (holds(patch, point->original) || holds(patch, patch->bytes));
}

bool patches_are_intact(const struct module *module) {
    for (uint32_t i = 0; module->is_patched && i < module->plan->point_count; i++) {
        const struct patch_point *point = &plan_points(module->plan)[i];
        if (module->hooks[point->hook].wanted) {
            struct patch patch = patch_of(module, point);
            return is_as_planned(module, point, &patch) && holds(&patch, patch.bytes);
        }
    }
    return true;
}

static size_t list_size(const struct module *module) {
    return round_up((module->plan->point_count + 1) * sizeof(struct patch), PAGE);
}

/* Lists the patches that this session wants. False if the code is not what was planned for. */
static bool list_patches(const struct module *module, struct patch *patches, size_t *count) {
    for (uint32_t i = 0; i < module->plan->point_count; i++) {
        const struct patch_point *point = &plan_points(module->plan)[i];
        patches[*count] = patch_of(module, point);
        if (!is_as_planned(module, point, &patches[*count]))
            return false;
        *count += module->hooks[point->hook].wanted;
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

/* The plan's patch points, fixups and code are not read again before the patches come out. */
static void discard_used_parts(const struct plan_header *plan) {
    uintptr_t start = round_up((uintptr_t)plan_points(plan), PAGE), end = (uintptr_t)plan_text(plan) & -PAGE;
    if (start < end)
        KERNEL(madvise, start, end - start, MADV_DONTNEED);
}

static bool has_all_patches(const struct module *module) {
    for (uint32_t i = 0; i < module->plan->point_count; i++) {
        const struct patch_point *point = &plan_points(module->plan)[i];
        struct patch patch = patch_of(module, point);
        if (module->hooks[point->hook].wanted && !holds(&patch, patch.bytes))
            return false;
    }
    return true;
}

static bool is_new(const struct module *module) {
    return module->is_hooked && !module->is_reviewed;
}

/* The runner gets all the modules' patches in one request, as each request costs it a look at the whole job. */
void patches_apply(bool running, void (*failed)(const struct module *module, enum patch_failure failure)) {
    size_t size = 0, count = 0;
    for (const struct module *module = modules; module; module = module->next)
        size += is_new(module) ? list_size(module) : 0;
    struct patch *patches = size ? thread_pages(size) : NULL;
    for (struct module *module = modules; module; module = module->next) {
        size_t own = 0;
        if (!is_new(module))
            continue;
        module->is_patched = false;
        if (!patches)
            failed(module, NO_MEMORY_TO_PATCH);
        else if (!list_patches(module, patches + count, &own))
            failed(module, CODE_DIFFERS);
        else if (own && !running && !write_here(module, patches + count, own))
            failed(module, CODE_NOT_WRITABLE);
        else
            module->is_patched = true;
        count += module->is_patched ? own : 0;
        discard_used_parts(module->plan);
    }
    if (count && running && !runner_patch(patches, count))
        for (struct module *module = modules; module; module = module->next)
            if (is_new(module) && module->is_patched && !has_all_patches(module)) {
                module->is_patched = false;
                failed(module, THREADS_NOT_STOPPED);
            }
    if (patches)
        KERNEL(munmap, patches, size);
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
    for (uint32_t i = 0; writable && i < module->plan->point_count; i++) {
        const struct patch_point *point = &plan_points(module->plan)[i];
        struct patch patch = patch_of(module, point);
        if (is_as_planned(module, point, &patch) && !holds(&patch, point->original))
            code_replace_running((uint8_t *)patch.address, point->original, patch.size);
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

/* Lists the original bytes of each patch point that holds its patch. False if a patch point holds something else again:
 * whoever wrote there may have kept our jump, to run it from elsewhere or to put it back. */
static bool list_originals(const struct module *module, struct patch *originals, size_t *count) {
    bool are_all_known = true;
    for (uint32_t i = 0; i < module->plan->point_count; i++) {
        const struct patch_point *point = &plan_points(module->plan)[i];
        struct patch patch = patch_of(module, point);
        if (!is_as_planned(module, point, &patch)) {
            are_all_known = false;
        } else if (!holds(&patch, point->original)) {
            memcpy(patch.bytes, point->original, patch.size);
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
        code_replace_stopped((uint8_t *)patch->address, patch->bytes, patch->size);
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
        module->needs_thunks = !room; /* A module that the walk does not meet has been closed. */
    if (room) {
        objects_walk(remove_from_frozen, room);
        KERNEL(munmap, room, size);
    }
    code_drop_copies(true);
}
