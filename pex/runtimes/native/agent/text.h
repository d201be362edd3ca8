/* The pages of executable code: writing to them, and giving back the private copies that writing makes. */
#pragma once

#include "runtimes/native/agent/module.h"

/* Lets all of the object's code be written, or ends that. False if the kernel forbids it. */
bool code_set_writable(const struct dl_phdr_info *object, bool writable);
/* Makes freshly written anonymous pages executable, and no longer writable. */
bool code_seal(char *code, size_t size);
/* Writes patches to code that cannot be made writable. No thread may be running that code. */
bool code_write_as_debugger(const struct patch *patches, size_t count);
/* Whether the job has ruled out making writable memory executable, with PR_SET_MDWE. */
bool code_is_write_protected(void);

/* In the modules that are marked `has_copied_pages`, pages that equal their file become the file's own pages again.
 * `is_frozen` says that all other threads are stopped, so that a page can be judged even if its file is out of reach.
 */
void code_drop_copies(bool is_frozen);
/* Frees the memory of whole pages, locked or not. They read as their file does, or as zeros. */
void pages_discard(const void *start, size_t size);
