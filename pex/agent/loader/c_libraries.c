/* Finding the C library in each of the loader's namespaces, by the list that it keeps for debuggers. */
#include "agent/loader/c_libraries.h"

#include <string.h>

#include "agent/core/glob.h"

/* `struct r_debug_extended`, which older headers lack. */
struct namespace {
    struct r_debug base;
    const struct namespace *next; /* From version 2. */
};

struct search {
    const struct link_map *opened;
    c_library_visitor *visit;
    void *argument;
};

/* Before glibc 2.34, libpthread has its own copies of `write` and the like. */
static bool is_c_library(const struct dl_phdr_info *object) {
    return object_export(object, "__errno_location") && object_export(object, "write") && object_is_relocated(object);
}

static bool has_name_of_one(const char *path) {
    static const char *const NAMES[] = {"libc.so.6", "libc-2.*.so", "libpthread.so.0", "libpthread-2.*.so"};
    const char *name = basename(path);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (glob_matches(NAMES[i], name, strlen(name)))
            return true;
    return false;
}

static int visit_main(struct dl_phdr_info *object, size_t size, void *argument) {
    const struct search *search = argument;
    (void)size;
    if (has_name_of_one(object->dlpi_name) && is_c_library(object))
        search->visit(object, true, search->argument);
    return 0;
}

static void visit_other(const struct search *search, const struct link_map *map) {
    while (map && map->l_prev)
        map = map->l_prev;
    if (!map || !*map->l_name) /* The main namespace begins with the executable, which has no name. */
        return;
    for (; map; map = map->l_next) {
        const ElfW(Ehdr) *header = (void *)map->l_addr; /* The C library's first segment holds it, at address 0. */
        if (!header || !has_name_of_one(map->l_name))
            continue;
        struct dl_phdr_info object = {.dlpi_addr = map->l_addr,
                                      .dlpi_name = map->l_name,
                                      .dlpi_phdr = (void *)(map->l_addr + header->e_phoff),
                                      .dlpi_phnum = header->e_phnum};
        if (is_c_library(&object))
            search->visit(&object, false, search->argument);
    }
}

/* A walk holds the lock on the lists of all namespaces. */
static int visit_all(struct dl_phdr_info *executable, size_t size, void *argument) {
    const struct search *search = argument;
    (void)size;
    objects_walk(visit_main, argument);
    const struct namespace *space = (void *)object_dynamic_value(executable, DT_DEBUG);
    if (!space || space->base.r_version < 2)
        visit_other(search, search->opened);
    else
        while ((space = space->next))
            visit_other(search, space->base.r_map);
    return 1;
}

void c_libraries_visit(const struct link_map *opened, c_library_visitor *visit, void *argument) {
    objects_walk(visit_all, &(struct search){opened, visit, argument});
}
