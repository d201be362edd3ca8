/* The objects in this process, and the hooks that the agent has made for them. */
#pragma once

#include <link.h>

#include "abi/plan.h"
#include "abi/requests.h"
#include "agent/calls/procedure.h"

struct hook {
    struct hook *self;           /* The thunk pushes this. */
    const void *body;            /* Where the call carries on. */
    struct procedure *procedure; /* NULL until its first call. */
    struct module *module;
    const struct module *provider; /* Of an import, if it is known. */
    uint8_t kind, cost_kind;
    bool wanted; /* The hook is to be patched in during this session. */
};

/* Never freed, and added to the list at its head, so a hook can walk the list with no lock. */
struct module {
    struct module *next;
    struct dl_phdr_info object;
    uintptr_t start, end;
    unsigned seen; /* In which refresh, last. */
    bool is_loaded, is_executable;
    bool is_reviewed; /* In this session. */
    bool is_hooked, is_patched;
    bool has_copied_pages; /* The code has been restored, but is still in private copies of the file's pages. */
    bool needs_thunks;     /* The code could not be restored in full, so something may still jump to a thunk. */

    const struct plan_header *plan;
    size_t plan_size;
    bool is_marked; /* The object that the plan is for. */
    uint64_t build; /* Of that object, for one that takes no mark. */
    char *code;     /* Near the object. The hooks follow it. */
    size_t region_size;
    struct hook *hooks;
    char *remnant;                   /* In place of `code`, while only its imports' thunks and hooks are there. */
    struct plan_header remnant_plan; /* Of the plan that the remnant was made from. */
    const char *name;
    char path[];
};

SHARED struct module *modules;

bool modules_have_changed(void);
/* Brings the list up to date with the loader's. One thread at a time. */
void modules_refresh(void);
struct module *module_of_executable(void);

static inline struct module *module_at(const void *address) {
    struct module *module = modules;
    while (module && !(module->is_loaded && (uintptr_t)address - module->start < module->end - module->start))
        module = module->next;
    return module;
}

static inline const struct plan_hook *plan_hooks(const struct plan_header *plan) {
    return (const void *)(plan + 1);
}

static inline const struct patch_point *plan_points(const struct plan_header *plan) {
    return (const void *)(plan_hooks(plan) + plan->hook_count);
}

static inline const uint32_t *plan_fixups(const struct plan_header *plan) {
    return (const void *)(plan_points(plan) + plan->point_count);
}

static inline const char *plan_code(const struct plan_header *plan) {
    return (const void *)(plan_fixups(plan) + plan->fixup_count);
}

static inline const char *plan_text(const struct plan_header *plan) {
    return plan_code(plan) + plan->code_size;
}

uint64_t module_digest(uint64_t hash, const void *bytes, size_t size);
/* Tells one build of an object from another, by what is in memory. The notes hold its build id. */
uint64_t module_build_of(const struct dl_phdr_info *object);
/* The plan is for the object as it is loaded now. */
void module_take_plan(struct module *module, const struct plan_header *plan, size_t size);
/* False if this object has taken the place of the module's own. */
bool module_is(const struct module *module, const struct dl_phdr_info *object);
/* Makes the module's code and hooks from its plan. False if there is no room near the object. */
bool module_build(struct module *module);
/* Unmaps its plan, and the thunks and hooks that nothing leads to any more. No thread may be in one of those. */
void module_release(struct module *module);
/* The hook of the function that begins at this address, or NULL. */
struct hook *module_function_at(uintptr_t address);
/* The same, if a call of the function passes that hook. */
struct hook *module_patched_hook_at(uintptr_t address);
struct procedure_names hook_names(const struct hook *hook);
/* Looks it up anew. */
struct procedure *hook_find_procedure(const struct hook *hook);
struct procedure *hook_procedure(struct hook *hook);
