/* The one place where C picks the architecture. Each header in this folder is an interface, and takes its constants and
 * inline functions from the header of the same name in the architecture's folder. */
#pragma once

/* clang-format off */
#if defined(__x86_64__) && defined(__linux__)
#define ARCH_HEADER(name) <arch/x86_64/name>
#define ARCH_NAME "x86_64"
enum { PAGE = 4096 };
#else
#error "The agent runs on x86-64 Linux only."
#endif
/* clang-format on */
