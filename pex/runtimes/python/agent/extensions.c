/* Telling, before anything is imported, that `pgm` names only extension modules. */
#include "runtimes/python/agent/extensions.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "agent/core/files.h"
#include "agent/core/selection.h"
#include "runtimes/python/agent/api.h"

struct search {
    const void *entry;
    const char *folder;
    bool is_found;
};

static bool is_named_library(const char *name, void *argument) {
    struct search *search = argument;
    char path[PATH_MAX + NAME_MAX + 2];
    snprintf(path, sizeof path, "%s/%s", search->folder, name);
    search->is_found = strstr(name, ".so") && pgm_entry_names(search->entry, name, path);
    return search->is_found;
}

static bool names_library_in(const void *entry, const char *folder) {
    struct search search = {entry, folder, false};
    kernel_read_names(folder, is_named_library, &search);
    return search.is_found;
}

static bool names_extension(const void *entry) {
    PyObject *folders = py.PySys_GetObject("path"), *item;
    for (ssize_t index = 0; folders && (item = py.PyList_GetItem(folders, index)); index++) {
        char folder[PATH_MAX];
        python_copy_text(item, folder, sizeof folder);
        if (names_library_in(entry, *folder ? folder : "."))
            return true;
    }
    py.PyErr_Clear();
    return false;
}

bool pgm_names_only_extensions(void) {
    return every_pgm_entry(names_extension);
}
