/* Telling, before anything is imported, that `pgm` names only extension modules. */
#include "runtimes/python/agent/extensions.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "agent/core/selection.h"
#include "runtimes/python/agent/api.h"

static bool names_library_in(const void *entry, const char *folder) {
    DIR *listing = opendir(folder);
    bool found = false;
    for (struct dirent *file; listing && !found && (file = readdir(listing));) {
        char path[PATH_MAX + sizeof file->d_name + 1];
        snprintf(path, sizeof path, "%s/%s", folder, file->d_name);
        found = strstr(file->d_name, ".so") && pgm_entry_names(entry, file->d_name, path);
    }
    if (listing)
        closedir(listing);
    return found;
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
