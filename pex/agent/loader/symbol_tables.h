/* The symbols that an object has only in its file, such as those of a library that is linked into it. */
#pragma once

#include <link.h>

typedef void symbol_visitor(const struct dl_phdr_info *object, const ElfW(Sym) * symbol, const char *name,
                            void *argument);
/* Visits none if the file is stripped, or is not the one that was loaded. */
void object_visit_symbols(const struct dl_phdr_info *object, symbol_visitor *visit, void *argument);
