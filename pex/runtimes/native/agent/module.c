/* The objects in this process, and the hooks that the agent has made for them. */
#include "runtimes/native/agent/module.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "agent/calls/thread.h"
#include "agent/loader/objects.h"
#include "arch/code.h"
#include "arch/gate.h"
#include "runtimes/native/agent/patch.h"
#include "runtimes/native/agent/text.h"

struct module *modules;
static unsigned long long changes_seen;

static void *lasting_memory(size_t size) {
    static char *free_space;
    static size_t left;
    size = round_up(size, 16);
    if (size > left) {
        left = round_up(size, PAGE);
        if (!(free_space = thread_pages(left)))
            left = 0;
    }
    return size <= left ? free_space + (left -= size) : NULL;
}

static struct module *new_module(const struct dl_phdr_info *object, const char *path) {
    struct module *module = lasting_memory(sizeof *module + strlen(path) + 1);
    if (!module)
        return NULL;
    strcpy(module->path, path);
    module->name = basename(module->path);
    module->is_executable = !*object->dlpi_name;
    module->next = modules;
    __atomic_store_n(&modules, module, __ATOMIC_RELEASE);
    return module;
}

static void unmap_plan(struct module *module) {
    if (module->plan)
        KERNEL(munmap, module->plan, module->plan_size);
    module->plan = NULL;
}

static void unmap_region(struct module *module) {
    if (module->code || module->remnant)
        KERNEL(munmap, module->code ?: module->remnant, module->region_size);
    module->code = module->remnant = NULL;
}

static void forget(struct module *module) {
    unmap_region(module);
    unmap_plan(module);
    module->is_loaded = module->is_reviewed = module->is_hooked = module->is_patched = false;
}

static void set_addresses(struct module *module, const struct dl_phdr_info *object) {
    module->object = *object;
    module->start = UINTPTR_MAX;
    module->end = 0;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && start < module->start)
            module->start = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > module->end)
            module->end = start + segment->p_memsz;
    }
    module->is_loaded = true;
}

uint64_t module_digest(uint64_t hash, const void *bytes, size_t size) {
    for (const uint8_t *byte = bytes; size--; byte++)
        hash = (hash ^ *byte) * 0x100000001B3;
    return hash;
}

uint64_t module_build_of(const struct dl_phdr_info *object) {
    uint64_t hash = 0xCBF29CE484222325;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_NOTE)
            hash = module_digest(hash, (void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz);
    return module_digest(hash, object->dlpi_phdr, object->dlpi_phnum * sizeof *object->dlpi_phdr);
}

void module_take_plan(struct module *module, const struct plan_header *plan, size_t size) {
    object_mark(&module->object);
    module->is_marked = object_is_marked(&module->object);
    module->build = module_build_of(&module->object);
    module->plan_size = size;
    module->plan = plan;
}

/* A library may have been closed, rebuilt and opened again, even at the same address and with no build id. */
bool module_is(const struct module *module, const struct dl_phdr_info *object) {
    bool fits_plan = !(module->plan || module->remnant) ||
                     (module->is_marked ? object_is_marked(object) : module->build == module_build_of(object));
    return module->object.dlpi_addr == object->dlpi_addr && fits_plan;
}

/* If the loader was run as a command, the kernel takes it for the executable, and gives it no base. */
static bool read_executable_path(const struct dl_phdr_info *object, char path[static PATH_MAX]) {
    char link[64] = "/proc/self/exe";
    const ElfW(Phdr) *segment = object->dlpi_phdr, *end = segment + object->dlpi_phnum;
    while (segment < end && segment->p_type != PT_LOAD)
        segment++;
    if (!getauxval(AT_BASE) && segment < end) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        snprintf(link, sizeof link, "/proc/self/map_files/%lx-%lx", start & -PAGE,
                 round_up(start + segment->p_filesz, PAGE));
    }
    return kernel_readlink(link, path, PATH_MAX - 1) > 0;
}

static int note_object(struct dl_phdr_info *object, size_t size, void *round) {
    static LARGE char executable[PATH_MAX];
    (void)size;
    if (!*executable && !*object->dlpi_name && read_executable_path(object, executable))
        *(strstr(executable, " (deleted)") ?: strchr(executable, 0)) = 0;
    changes_seen = object->dlpi_adds + object->dlpi_subs;
    const char *path = *object->dlpi_name ? object->dlpi_name : executable;
    struct module *module = modules;
    while (module && (module->seen == *(unsigned *)round || strcmp(module->path, path)))
        module = module->next;
    if (!module && !(module = new_module(object, path)))
        return 0;
    if (module->is_loaded && !(module_is(module, object) && patches_are_intact(module)))
        forget(module);
    if (!module->is_loaded)
        set_addresses(module, object);
    module->seen = *(unsigned *)round;
    return 0;
}

static int compare_changes(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    return object->dlpi_adds + object->dlpi_subs == changes_seen ? -1 : 1;
}

bool modules_have_changed(void) {
    return objects_walk(compare_changes, NULL) > 0;
}

void modules_refresh(void) {
    static unsigned round;
    if (objects_are_out_of_reach)
        return;
    round++;
    objects_walk(note_object, &round);
    for (struct module *module = modules; module; module = module->next)
        if (module->seen != round)
            forget(module);
}

struct module *module_of_executable(void) {
    struct module *module = modules;
    while (module && !module->is_executable)
        module = module->next;
    return module;
}

/* Every jump between the object and our code has to fit in 32 bits. Below the object nothing else is going to grow. */
static char *map_near(const struct module *module, size_t size) {
    enum { LOWEST = 1 << 20 };
    for (uintptr_t distance = 0; distance < JUMP_REACH; distance = 2 * distance + size) {
        uintptr_t candidates[] = {(module->start & -PAGE) - size - distance,
                                  round_up(module->end, PAGE) + JUMP_REACH / 2 - distance / 2};
        bool fits_below = candidates[0] >= LOWEST && candidates[0] < module->start;
        long address = (long)kernel_map(candidates[!fits_below] & -PAGE, size, MAP_POPULATE);
        if (!address)
            return NULL;
        if (address + JUMP_REACH > (long)module->end && (long)(address + size) < (long)module->start + JUMP_REACH)
            return (char *)address;
        KERNEL(munmap, address, size);
    }
    return NULL;
}

/* A region is the thunks, the gate's address on a page boundary, and the hooks. Functions come before imports. */
static size_t thunks_size(const struct plan_header *plan) {
    return round_up(plan->code_size, PAGE);
}

/* The whole pages that hold no import's thunk. */
static size_t function_thunks_size(const struct plan_header *plan) {
    return plan_hooks(plan)[plan->function_count].thunk & -PAGE;
}

/* Writes the thunks in `draft`, as they are to be at `code`. */
static void assemble(const struct module *module, char *draft, char *code) {
    const struct plan_header *plan = module->plan;
    memcpy(draft, plan_code(plan), plan->code_size);
    for (uint32_t i = 0; i < plan->fixup_count; i++)
        code_relocate(draft + plan_fixups(plan)[i], module->object.dlpi_addr - (uintptr_t)code);
    const char *gate = draft + thunks_size(plan), *hook = gate + sizeof(void *);
    for (uint32_t i = 0; i < plan->hook_count; i++, hook += sizeof(struct hook))
        code_write_thunk(draft + plan_hooks(plan)[i].thunk, hook + offsetof(struct hook, self), gate);
}

static void make_hooks(struct module *module, char *code, uint32_t count) {
    void **gate = (void **)(code + thunks_size(module->plan));
    *gate = gate_enter;
    module->hooks = (struct hook *)(gate + 1);
    for (uint32_t i = 0; i < count; i++) {
        const struct plan_hook *planned = &plan_hooks(module->plan)[i];
        struct hook *hook = &module->hooks[i];
        *hook = (struct hook){hook, code + planned->thunk + THUNK_SIZE, .module = module, .kind = planned->kind};
        hook->cost_kind = planned->moves_call ? COST_OF_MOVED_CALL : COST_OF_NATIVE;
    }
}

/* A thread may be running through the imports' part, which is left as it is. */
static bool complete_remnant(struct module *module) {
    size_t missing = function_thunks_size(module->plan), whole = thunks_size(module->plan);
    char *code = module->remnant, *draft = thread_pages(whole);
    if (!draft)
        return false;
    assemble(module, draft, code);
    bool done = !missing || (KERNEL(mprotect, code, missing, PROT_READ | PROT_WRITE) == 0 &&
                             code_seal(memcpy(code, draft, missing), missing));
    KERNEL(munmap, draft, whole);
    if (done) {
        make_hooks(module, code, module->plan->function_count);
        module->code = code;
        module->remnant = NULL;
    }
    return done;
}

bool module_build(struct module *module) {
    const struct plan_header *plan = module->plan;
    if (module->remnant && !memcmp(plan, &module->remnant_plan, sizeof *plan))
        return complete_remnant(module);
    module->remnant = NULL; /* New debug symbols have changed the plan. The old imports' thunks stay for good. */
    module->region_size = thunks_size(plan) + round_up(sizeof(void *) + plan->hook_count * sizeof(struct hook), PAGE);
    char *code = map_near(module, module->region_size);
    if (!code)
        return false;
    assemble(module, code, code);
    make_hooks(module, code, plan->hook_count);
    if (!code_seal(code, thunks_size(plan))) {
        KERNEL(munmap, code, module->region_size);
        return false;
    }
    module->code = code;
    return true;
}

/* A compiler may load an import's address once, for many calls. That load was patched to give the thunk's address,
 * which a register or a stack may hold for as long as the program runs. */
static bool hands_out_thunks(const struct plan_header *plan) {
    for (const struct patch_point *point = plan_points(plan); point < plan_points(plan) + plan->point_count; point++)
        if (code_loads_address(point))
            return true;
    return false;
}

static void keep_only_imports(struct module *module) {
    const struct plan_header *plan = module->plan;
    for (uint32_t i = plan->function_count; i < plan->hook_count; i++)
        module->hooks[i].procedure = &no_procedure;
    uintptr_t first = round_up((uintptr_t)module->hooks, PAGE),
              end = (uintptr_t)&module->hooks[plan->function_count] & -PAGE;
    if (first < end)
        pages_discard((void *)first, end - first);
    if (function_thunks_size(plan))
        KERNEL(mmap, module->code, function_thunks_size(plan), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
               0);
    module->remnant_plan = *plan;
    module->remnant = module->code;
    module->code = NULL;
}

void module_release(struct module *module) {
    if (module->code && module->needs_thunks) {
        for (struct hook *hook = module->hooks; hook < module->hooks + module->plan->hook_count; hook++)
            if (hook->procedure && hook->procedure != &no_procedure)
                hook->procedure = NULL;
        return;
    }
    if (module->code)
        hands_out_thunks(module->plan) ? keep_only_imports(module) : unmap_region(module);
    unmap_plan(module);
    module->is_patched = false;
}

struct hook *module_function_at(uintptr_t address) {
    const struct module *module = module_at((void *)address);
    if (!module || !module->code)
        return NULL;
    const struct plan_hook *planned = plan_hooks(module->plan);
    uint32_t low = 0, high = module->plan->function_count, wanted = address - module->object.dlpi_addr;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (planned[middle].address == wanted)
            return &module->hooks[middle];
        planned[middle].address < wanted ? (low = middle + 1) : (high = middle);
    }
    return NULL;
}

struct procedure_names hook_names(const struct hook *hook) {
    const struct module *module = hook->module, *home = hook->provider ? hook->provider : module;
    const struct plan_hook *planned = &plan_hooks(module->plan)[hook - module->hooks];
    const char *text = plan_text(module->plan);
    return (struct procedure_names){home->name, planned->module ? text + planned->module : home->name,
                                    text + planned->procedure, text + planned->file, home->path};
}

struct procedure *hook_find_procedure(const struct hook *hook) {
    struct procedure_names names = hook_names(hook);
    const struct plan_hook *planned = &plan_hooks(hook->module->plan)[hook - hook->module->hooks];
    struct procedure *procedure = procedure_named(NATIVE_PROCEDURE, &names, planned->line, false);
    if (hook < hook->module->hooks + hook->module->plan->function_count && procedure != &other_procedure)
        procedure->entry = hook->module->object.dlpi_addr + planned->address;
    return procedure;
}

struct procedure *hook_procedure(struct hook *hook) {
    if (!hook->procedure)
        hook->procedure = hook_find_procedure(hook);
    return hook->procedure;
}

struct hook *module_patched_hook_at(uintptr_t address) {
    struct hook *hook = module_function_at(address);
    if (!hook || !hook->wanted || !hook->module->is_patched)
        return NULL;
    const struct plan_header *plan = hook->module->plan;
    for (const struct patch_point *point = plan_points(plan); point < plan_points(plan) + plan->point_count; point++)
        if (&hook->module->hooks[point->hook] == hook)
            return hook;
    return NULL;
}
