/* The table of allocators' functions. */
#include "runtimes/native/agent/heap/allocators/functions.h"

#include <string.h>

#include "agent/heap/operators.h"

enum { C = 1, CXX = 2, JEMALLOC = 4, TCMALLOC = 8, MIMALLOC = 16, MI_HEAP = 32, RUST = 64 };
enum { MI = MIMALLOC | MI_HEAP };

const struct allocator_family ALLOCATOR_FAMILIES[] = {
    {"", C | CXX | JEMALLOC, 0},
    {"je_", C | JEMALLOC, 0},
    {"_rjem_", C | JEMALLOC, 0},
    {"je_arrow_", C | JEMALLOC, 0},
    {"duckdb_je_", C | JEMALLOC, 0},
    {"tc_", C | TCMALLOC, 0},
    {"mi_", C | MIMALLOC, 0},
    {"mi_heap_", MI_HEAP, 1},
    {"__rust_", RUST, 0},
    {0},
};

/* clang-format off */
#define FUNCTION(name, arguments, action, interfaces) {name, arguments, action, interfaces, name}
#define WITH_ALIGNED_FORMS(name, arguments)                                                                            \
    {name "_aligned", arguments, ALLOCATES, MI, name}, {name "_aligned_at", arguments, ALLOCATES, MI, name}
#define NEW(symbol, label) {#symbol, "s", THROWS, CXX, label},
#define DELETE(symbol, label) {#symbol, "b", FREES, CXX, label},
#define TC_NEW(name, label)                                                                                            \
    {name "_aligned", "s", THROWS, TCMALLOC | MIMALLOC, label}, {name "_nothrow", "s", THROWS, TCMALLOC | MIMALLOC, label}, \
    {name "_aligned_nothrow", "s", THROWS, TCMALLOC | MIMALLOC, label}, {name, "s", THROWS, TCMALLOC | MIMALLOC, label}
#define TC_DELETE(name, label)                                                                                         \
    {name, "b", FREES, TCMALLOC, label}, {name "_sized", "b", FREES, TCMALLOC, label},                                 \
    {name "_nothrow", "b", FREES, TCMALLOC, label}, {name "_aligned", "b", FREES, TCMALLOC, label},                    \
    {name "_sized_aligned", "b", FREES, TCMALLOC, label}, {name "_aligned_nothrow", "b", FREES, TCMALLOC, label}

const struct allocator_function ALLOCATOR_FUNCTIONS[] = {
    FUNCTION("malloc", "s", ALLOCATES, C | MI_HEAP),
    FUNCTION("calloc", "ss", ALLOCATES, C | MI_HEAP),
    FUNCTION("realloc", "bs", ALLOCATES, C | MI_HEAP),
    FUNCTION("reallocarray", "bss", ALLOCATES, C),
    FUNCTION("reallocf", "bs", ALWAYS_FREES, MI),
    FUNCTION("reallocarr", "rss", STORES, MIMALLOC),
    FUNCTION("aligned_alloc", "-s", ALLOCATES, C),
    FUNCTION("memalign", "-s", ALLOCATES, C),
    FUNCTION("posix_memalign", "o-s", STORES, C),
    FUNCTION("valloc", "s", ALLOCATES, C),
    FUNCTION("pvalloc", "p", ALLOCATES, C),
    FUNCTION("free", "b", FREES, C),
    FUNCTION("cfree", "b", FREES, C),
    FUNCTION("free_sized", "b", FREES, C),
    FUNCTION("free_aligned_sized", "b", FREES, C),
    CXX_OPERATORS(NEW, DELETE)

    FUNCTION("mallocx", "s", ALLOCATES, JEMALLOC),
    FUNCTION("rallocx", "bs", ALLOCATES, JEMALLOC),
    FUNCTION("xallocx", "bsx", EXTENDS, JEMALLOC),
    FUNCTION("dallocx", "b", FREES, JEMALLOC),
    FUNCTION("sdallocx", "b", FREES, JEMALLOC),

    {"malloc_skip_new_handler", "s", ALLOCATES, TCMALLOC, "malloc"},
    TC_NEW("new", "new"),
    TC_NEW("newarray", "new[]"),
    TC_DELETE("delete", "delete"),
    TC_DELETE("deletearray", "delete[]"),

    FUNCTION("zalloc", "s", ALLOCATES, MI),
    FUNCTION("rezalloc", "bs", ALLOCATES, MI),
    FUNCTION("recalloc", "bss", ALLOCATES, MI),
    WITH_ALIGNED_FORMS("malloc", "s"),
    WITH_ALIGNED_FORMS("zalloc", "s"),
    WITH_ALIGNED_FORMS("calloc", "ss"),
    WITH_ALIGNED_FORMS("realloc", "bs"),
    WITH_ALIGNED_FORMS("rezalloc", "bs"),
    WITH_ALIGNED_FORMS("recalloc", "bss"),
    {"malloc_small", "s", ALLOCATES, MI, "malloc"},
    {"zalloc_small", "s", ALLOCATES, MI, "zalloc"},
    {"mallocn", "ss", ALLOCATES, MI, "malloc"},
    {"reallocn", "bss", ALLOCATES, MI, "realloc"},
    {"aligned_recalloc", "bss", ALLOCATES, MIMALLOC, "recalloc"},
    {"aligned_offset_recalloc", "bss", ALLOCATES, MIMALLOC, "recalloc"},
    FUNCTION("expand", "bs", RESIZES, MIMALLOC),
    {"_expand", "bs", RESIZES, MIMALLOC, "expand"},
    FUNCTION("strdup", "", COPIES_STRING, MI),
    FUNCTION("strndup", "", COPIES_STRING, MI),
    FUNCTION("mbsdup", "", COPIES_STRING, MIMALLOC),
    FUNCTION("realpath", "-z", COPIES_STRING, MI),
    {"new_n", "ss", THROWS, MIMALLOC, "new"},
    {"new_realloc", "bs", THROWS, MIMALLOC, "realloc"},
    {"new_reallocn", "bss", THROWS, MIMALLOC, "realloc"},
    {"alloc_new", "s", THROWS, MI_HEAP, "new"},
    {"alloc_new_n", "ss", THROWS, MI_HEAP, "new"},
    {"free_size", "b", FREES, MIMALLOC, "free"},
    {"free_aligned", "b", FREES, MIMALLOC, "free"},
    {"free_size_aligned", "b", FREES, MIMALLOC, "free"},
    {"heap_destroy", "", DESTROYS_HEAP, MIMALLOC, "heap_destroy"},
    FUNCTION("heap_visit_blocks", "", VISITS_HEAP, MIMALLOC),

    FUNCTION("alloc", "s", ALLOCATES, RUST),
    FUNCTION("alloc_zeroed", "s", ALLOCATES, RUST),
    FUNCTION("realloc", "b--s", ALLOCATES, RUST),
    FUNCTION("dealloc", "b", FREES, RUST),
    {0},
};
/* clang-format on */

/* Rust's compiler puts its allocator's functions in a crate of their own, and mangles their names. */
static const char *unmangled(const char *symbol) {
    static const char CRATE[] = "7___rustc";
    const char *crate = symbol[0] == '_' && symbol[1] == 'R' ? strstr(symbol, CRATE) : NULL;
    return crate ? crate + strlen(CRATE) + strspn(crate + strlen(CRATE), "0123456789") + 1 : symbol;
}

/* What follows the prefix, or NULL. */
static const char *after(const char *prefix, const char *text) {
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return *prefix ? NULL : text;
}

struct allocator_name allocator_name_of(const char *symbol) {
    symbol = unmangled(symbol);
    for (const struct allocator_family *family = ALLOCATOR_FAMILIES; family->prefix; family++) {
        const char *name = after(family->prefix, symbol), *rest;
        for (const struct allocator_function *function = ALLOCATOR_FUNCTIONS; name && function->name; function++)
            if (function->interfaces & family->interfaces && (rest = after(function->name, name)) && !*rest)
                return (struct allocator_name){family, function};
    }
    return (struct allocator_name){0};
}
