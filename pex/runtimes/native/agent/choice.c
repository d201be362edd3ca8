/* Which native code a session hooks. */
#include "runtimes/native/agent/choice.h"

#include <string.h>
#include <sys/auxv.h>

#include "agent/core/glob.h"
#include "agent/loader/objects.h"
#include "runtimes/agent.h"
#include "runtimes/native/agent/hook.h"
#include "runtimes/native/agent/interposers.h"
#include "runtimes/native/agent/runner.h"

/* The hooks themselves stand on these. Their functions appear as leaves, where others call them. */
static const char *const FOUNDATIONS[] = {"libpexagent.so", "linux-vdso*", "ld-linux*",  "ld-2.*",      "libc.so*",
                                          "libc-2.*",       "libpthread*", "libdl.so*",  "libdl-2.*",   "librt.so*",
                                          "librt-2.*",      "libgcc_s*",   "libunwind*", "lib?san.so*", "libubsan*",
                                          "libclang_rt*",   NULL};
static const char *const LANGUAGE_LIBRARIES[] = {
    "libm.so*", "libm-2.*",   "libmvec*", "libstdc++*", "libc++*",  "libgfortran*", "libquadmath*", "libgomp*",
    "libomp*",  "libatomic*", "libcob*",  "libstd-*",   "libnss_*", "libresolv*",   "libutil*",     NULL};
static const char *const SYSTEM_PLACES[] = {"/lib/*", "/lib64/*", "/usr/lib/*", "/usr/lib64/*", "/usr/libexec/*",
                                            "/bin/*", "/sbin/*",  "/usr/bin/*", "/usr/sbin/*",  NULL};
static const char *const SHELLS[] = {"sh", "bash", "dash", "zsh", "ksh*", "mksh", "fish", "tcsh", "busybox", NULL};

static struct module *executable;
static const struct module *engines[MOST_RUNTIMES]; /* Of the job's managed runtimes. */
static bool is_managed, takes_own_code;

static bool is_among(const char *const patterns[], const char *name) {
    while (*patterns && !glob_matches(*patterns, name, strlen(name)))
        patterns++;
    return *patterns;
}

bool chooses_job(bool attached) {
    if (!(executable = module_of_executable()))
        return false;
    is_managed = false;
    for (size_t at = 0; runtimes[at]; at++)
        is_managed |= (engines[at] = runtimes[at]->detect ? module_at(runtimes[at]->detect()) : NULL) != NULL;
    /* A program starts many small helpers of the system's. They are wanted only if somebody has named them. */
    bool is_asked_for = attached || !is_among(SYSTEM_PLACES, executable->path) || has_job_rules() ||
                        asks_for_program(basename((const char *)getauxval(AT_EXECFN))) ||
                        asks_for_program(executable->name);
    takes_own_code = !is_managed && is_asked_for && !is_among(SHELLS, executable->name);
    return takes_own_code || has_pgm() || has_request_rules();
}

/* A program that is part of the system keeps its own libraries there too. */
static bool is_own(const struct module *module) {
    if (module->is_executable)
        return true;
    if (is_among(LANGUAGE_LIBRARIES, module->name) || strstr(module->path, "/gconv/"))
        return false;
    return !is_among(SYSTEM_PLACES, module->path) || is_among(SYSTEM_PLACES, executable->path);
}

/* A managed runtime's engine and the program that starts it are not hooked as native code. */
static bool is_engine(const struct module *module) {
    for (size_t at = 0; runtimes[at]; at++)
        if (module == engines[at])
            return true;
    return is_managed && module->is_executable;
}

bool chooses_module(const struct module *module) {
    bool is_agent = object_holds(&module->object, chooses_module); /* Loaded by a descriptor, it has no name. */
    if (is_agent || is_among(FOUNDATIONS, module->name) || is_engine(module))
        return false;
    switch (pgm_for_object(module->name, module->path)) {
    case PGM_NAMES_IT:
        return true;
    case PGM_TAKES_ALL:
        return takes_own_code;
    case PGM_LEAVES_IT_OPEN:
        return takes_own_code && is_own(module);
    default:
        return false;
    }
}

/* The sanitizers and libunwind follow return addresses by themselves, so no replacement can hide the stubs from them.
 */
static bool exports_stack_reader(const struct module *module) {
    static const char *const MARKS[] = {"__sanitizer_set_report_path", "_UL" ARCH_NAME "_step", "_U" ARCH_NAME "_step"};
    for (size_t i = 0; module->is_loaded && i < COUNT_OF(MARKS); i++)
        if (object_export(&module->object, MARKS[i]))
            return true;
    return false;
}

enum request_kind choose_plan(const struct module *module) {
    for (const struct module *each = modules; each; each = each->next)
        if (exports_stack_reader(each) || (each != module && each->plan && each->plan->has_stack_reader))
            return WANT_PLAN_WITHOUT_STUBS;
    /* A reader that is linked into the executable may export nothing. Only the executable's plan tells of it. */
    bool is_unknown = module != executable && !executable->plan && chooses_module(executable);
    return is_unknown && runner_plan(executable, WANT_PLAN) && executable->plan->has_stack_reader
               ? WANT_PLAN_WITHOUT_STUBS
               : WANT_PLAN;
}

const struct module *provider_of(const char *name, const ElfW(Sym) * *symbol) {
    const struct module *first = NULL;
    for (const struct module *module = modules; module; module = module->next) {
        const ElfW(Sym) *found = module->is_loaded && !object_holds(&module->object, provider_of)
                                     ? object_export(&module->object, name)
                                     : NULL;
        if (found) {
            first = module;
            *symbol = found;
        }
    }
    return first;
}

/* A call into a hooked object is counted where it arrives. */
static bool is_leaf(struct hook *hook, const char *name) {
    const ElfW(Sym) *symbol = NULL;
    if (!(hook->provider = provider_of(name, &symbol)))
        return false;
    choose_replacement(hook);
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return type == STT_GNU_IFUNC || (type == STT_FUNC && !hook->provider->is_hooked);
}

void choose_got_patches(const struct module *module) {
    if (!is_among(FOUNDATIONS, module->name) && !module->is_hooked)
        native_patch_got(module);
}

void choose_hooks(struct module *module) {
    for (uint32_t i = 0; i < module->plan->hook_count; i++) {
        struct hook *hook = &module->hooks[i];
        hook->wanted = i < module->plan->function_count || hook_kind(hook) >= HOOK_AFTER_CALL ||
                       is_leaf(hook, plan_text(module->plan) + plan_hooks(module->plan)[i].symbol);
        if (!hook->wanted) {
            hook->procedure = &no_procedure; /* A moved prologue may still lead here. */
            continue;
        }
        if (hook->procedure) /* Never back to NULL: a thread may be in a hook that the last session had to leave in. */
            hook->procedure = hook_find_procedure(hook);
        if (hook_kind(hook) <= HOOK_IMPORT) {
            struct procedure_names names = hook_names(hook);
            hook->wanted = selects_procedure(&names) || is_trigger(&names);
        }
    }
}

static bool names_hooked_module(const void *rule) {
    for (const struct module *module = modules; module; module = module->next)
        if (module->is_hooked && pgm_entry_names(rule, module->name, module->path))
            return true;
    return false;
}

bool pgm_names_only_modules(void) {
    return every_pgm_entry(names_hooked_module);
}
