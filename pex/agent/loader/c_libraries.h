/* The copies of the C library in this process: the program's, and one for each namespace that dlmopen has made. */
#pragma once

#include "agent/loader/objects.h"

typedef void c_library_visitor(const struct dl_phdr_info *library, bool is_main, void *argument);

/* Visits them, those of the main namespace first, while no library can be unloaded and no other thread is in this
 * function. Before glibc 2.35 the loader lists only the main namespace, and `opened`, if it is not NULL, leads to one
 * more. */
void c_libraries_visit(const struct link_map *opened, c_library_visitor *visit, void *argument);
