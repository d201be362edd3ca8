/* The objects that the loader has loaded: their segments, and their imports. */
#pragma once

#include <link.h>

#include "agent/core/agent.h"

/* This process was forked while the program had the loader's list locked, and nobody is left to unlock it. */
SHARED bool objects_are_out_of_reach;

/* Use this in place of dl_iterate_phdr. A child that is forked during a walk inherits the lock on the loader's list,
 * and hangs in its first dlopen. It visits nothing and returns -1 if the objects are out of reach. */
int objects_walk(int (*visit)(struct dl_phdr_info *object, size_t size, void *argument), void *argument);
/* Takes the agent's lock when no other thread is in a walk. None can begin while it is held. */
void objects_lock_between_walks(void);
void objects_forked(void);
/* Finds the lock on the loader's list. Call this before any fork. */
void list_lock_find(void);
/* False too if the lock was not found. */
bool list_lock_is_held(void);

struct found_object {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *map;
    const void *unwind_index;
    uint64_t more[11];
};
/* Returns 0 if an object holds the address. It takes no lock, and is NULL before glibc 2.35. */
extern int object_find(uintptr_t address, struct found_object *found) __asm__("_dl_find_object") __attribute__((weak));

const ElfW(Phdr) * object_segment(const struct dl_phdr_info *object, unsigned type, const void *address);

static inline bool object_holds(const struct dl_phdr_info *object, const void *address) {
    return object_segment(object, PT_LOAD, address);
}

/* The value of a tag in the dynamic section, or 0. */
uintptr_t object_dynamic_value(const struct dl_phdr_info *object, int tag);

/* Changes a pointer in the object's data, which the loader may have made read-only. */
void object_patch(const struct dl_phdr_info *object, void **slot, void *value);
/* Changes several pointers. Neighbours on one page share its unsealing. */
void object_patch_all(const struct dl_phdr_info *object, void **const slots[], void *const values[], size_t count);

/* A mark lasts until the object is closed, and so tells it from one that takes its place. An object whose dynamic
 * section is read-only takes none. */
void object_mark(const struct dl_phdr_info *object);
bool object_is_marked(const struct dl_phdr_info *object);

/* Visits each entry of the object's global offset table that stands for a named symbol, and each variable that began as
 * the address of one. The program may have changed such a variable since. */
typedef void import_visitor(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable);
/* `own_too` adds the object's own symbols that another object may take the place of, as libc's `malloc`. */
void object_visit_imports(const struct dl_phdr_info *object, import_visitor *visit, bool own_too);
/* False while another thread's dlopen is still filling in its imports. */
bool object_is_relocated(const struct dl_phdr_info *object);
/* The symbol that the object defines under this name, in its default version if it has one, or NULL. */
const ElfW(Sym) * object_export(const struct dl_phdr_info *object, const char *name);
/* The address of the function that the object defines under this name, or NULL. */
void *object_function(const struct dl_phdr_info *object, const char *name);
/* As dlsym with RTLD_DEFAULT, for a name that most programs lack: a dlsym that fails calls malloc and printf. */
void *objects_find_rare(const char *name);
/* False if no object exports the name. */
bool objects_may_export(const char *name);
