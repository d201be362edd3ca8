/* Whether the agent can be preloaded into a program. */
#include "agent/interposers/process/executable.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/files.h"
#include "arch/cpu.h"

enum { MOST_INTERPRETERS = 4, MOST_SEGMENTS = 32, LINE_SIZE = 256 };

static LARGE struct stat own_loader;
static const void *own_loader_start;

/* The loader is found by a variable, as a sanitizer interposes on its functions. */
void executable_prepare(void) {
    const struct r_debug *debug = dlsym(RTLD_DEFAULT, "_r_debug");
    Dl_info loader;
    if (debug && dladdr((void *)debug->r_ldbase, &loader)) {
        kernel_stat(loader.dli_fname, &own_loader);
        own_loader_start = loader.dli_fbase;
    }
}

/* A copy will do, as in another root directory. Its first bytes hold its headers and its build id. */
static bool is_own_loader(const char *path) {
    char start[1024];
    struct stat loader = {0};
    if (kernel_stat(path, &loader) == 0 && loader.st_dev == own_loader.st_dev && loader.st_ino == own_loader.st_ino)
        return true;
    return own_loader_start && kernel_read_file(path, start, sizeof start) == sizeof start - 1 &&
           !memcmp(start, own_loader_start, sizeof start - 1);
}

static bool is_runnable(const char *path, struct stat *file) {
    return kernel_stat(path, file) == 0 && S_ISREG(file->st_mode) && kernel_access(path, X_OK) == 0;
}

/* A loader that runs out of address space complains or gives up, where the program alone might have run. */
static bool has_room_beside(uint64_t program_size) {
    enum { FOR_AGENT_AND_LIBRARIES = 16 << 20 };
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    KERNEL(prlimit64, 0, RLIMIT_AS, NULL, &limit);
    return limit.rlim_cur >= program_size + FOR_AGENT_AND_LIBRARIES;
}

static enum preload preload_of_elf(long fd, const Elf64_Ehdr *header) {
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ELF_MACHINE)
        return PRELOAD_REFUSED;
    Elf64_Phdr segments[MOST_SEGMENTS];
    long count = KERNEL(pread64, fd, segments, sizeof segments, header->e_phoff) / (long)sizeof *segments;
    char loader[LINE_SIZE] = "";
    uint64_t size = 0;
    for (long i = 0; i < count && i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD)
            size += segments[i].p_memsz;
        else if (segments[i].p_type == PT_INTERP)
            KERNEL(pread64, fd, loader, sizeof loader - 1, segments[i].p_offset);
    if (*loader && !is_own_loader(loader))
        return PRELOAD_REFUSED;
    return !has_room_beside(size) ? NO_ROOM : *loader ? PRELOAD_WORKS : PRELOAD_PASSES_THROUGH;
}

/* The loader is run as a command: `ld.so [OPTION]... PROGRAM [ARGUMENT]...`. */
static enum preload preload_of_loader(char *const arguments[]) {
    static const char *const QUESTIONS[] = {"--list", "--verify", "--help", "--version"};
    for (; arguments && arguments[0] && arguments[1] && !strncmp(arguments[1], "--", 2); arguments++) {
        for (size_t i = 0; i < COUNT_OF(QUESTIONS); i++)
            if (!strncmp(arguments[1], QUESTIONS[i], strlen(QUESTIONS[i])))
                return RUNS_NOTHING;
        arguments += strcmp(arguments[1], "--inhibit-cache") && arguments[2]; /* The others take a value. */
    }
    return PRELOAD_WORKS;
}

static bool changes_identity(const char *path, const struct stat *file) {
    return (file->st_mode & S_ISUID && file->st_uid != KERNEL(getuid)) ||
           (file->st_mode & S_ISGID && file->st_gid != KERNEL(getgid)) || KERNEL(getuid) != KERNEL(geteuid) ||
           KERNEL(getgid) != KERNEL(getegid) ||
           (KERNEL(getuid) != 0 && KERNEL(getxattr, path, "security.capability", NULL, 0) > 0);
}

struct file_start {
    union {
        Elf64_Ehdr elf;
        char line[LINE_SIZE];
    };
    enum preload preload;
};

/* What is neither ELF nor `#!` is given to the shell. */
static bool read_start(long fd, void *argument) {
    struct file_start *start = argument;
    memset(start, 0, sizeof *start);
    KERNEL(read, fd, start->line, sizeof start->line - 1);
    start->preload = !memcmp(start->line, ELFMAG, SELFMAG) ? preload_of_elf(fd, &start->elf)
                     : has_room_beside(0)                  ? PRELOAD_WORKS
                                                           : NO_ROOM;
    return true;
}

enum preload executable_preload(const char *path, char *const arguments[]) {
    struct file_start start;
    for (int level = 0; level <= MOST_INTERPRETERS; level++) {
        struct stat file = {0};
        if (!is_runnable(path, &file))
            return NOT_RUNNABLE;
        if (changes_identity(path, &file))
            return CHANGES_IDENTITY;
        if (with_file(path, O_RDONLY, read_start, &start) < 0)
            return PRELOAD_REFUSED;
        enum preload preload = start.preload;
        if (preload == PRELOAD_PASSES_THROUGH && is_own_loader(path))
            return preload_of_loader(arguments);
        if (memcmp(start.line, "#!", 2))
            return preload;
        char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = 0;
        path = interpreter;
    }
    return NOT_RUNNABLE;
}

const char *executable_search(const char *name, char found[static PATH_MAX]) {
    const char *folder = getenv("PATH");
    if (strchr(name, '/'))
        return name;
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        struct stat file = {0};
        if (length + strlen(name) + 2 <= PATH_MAX) {
            strcpy(stpcpy(mempcpy(found, folder, length), length ? "/" : ""), name);
            if (is_runnable(found, &file))
                return found;
        }
        if (!*(folder += length))
            return name;
    }
}

/* For the runner, which starts the first job. */
EXPORTED int pex_preload_of(const char *path, char *const arguments[]) {
    executable_prepare();
    return executable_preload(path, arguments);
}
