/* The agent's own library as a file. */
#include "agent/loader/agent_file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "abi/broker.h"
#include "agent/core/kernel.h"
#include "agent/loader/objects.h"

const char *agent_path = "";

/* An agent that was built against glibc 2.33 or older needs these, which a small root directory may lack. */
static const char *const COMPANIONS[] = {"libdl.so.2", "libpthread.so.0"};
static const char *companion_paths[COUNT_OF(COMPANIONS)];

static int find_companion(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    for (size_t i = 0; i < COUNT_OF(COMPANIONS); i++)
        if (!strcmp(basename(object->dlpi_name), COMPANIONS[i]))
            companion_paths[i] = object->dlpi_name;
    return 0;
}

void agent_file_prepare(void) {
    Dl_info found;
    if (*agent_path)
        return;
    if (dladdr(agent_file_prepare, &found))
        agent_path = found.dli_fname;
#if !__GLIBC_PREREQ(2, 34)
    objects_walk(find_companion, NULL);
#else
    (void)find_companion;
#endif
}

static bool is_descriptor(void) {
    return !strncmp(agent_path, BY_DESCRIPTOR, strlen(BY_DESCRIPTOR));
}

bool agent_path_is_temporary(void) {
    return is_descriptor() || strstr(agent_path, "/" AGENT_COPY_PREFIX);
}

void agent_file_release(void) {
    if (is_descriptor())
        KERNEL(close, atoi(agent_path + strlen(BY_DESCRIPTOR)));
    else if (agent_path_is_temporary())
        KERNEL(unlinkat, AT_FDCWD, agent_path, 0);
}

bool agent_has_companions(void) {
    for (size_t i = 0; i < COUNT_OF(COMPANIONS); i++)
        if (companion_paths[i] && kernel_access(companion_paths[i], R_OK) < 0)
            return false;
    return true;
}

/* `access` judges by the real user, and without the capabilities that the exec will drop. */
bool agent_can_be_loaded(const char *path) {
    struct statfs disk = {0};
    return agent_has_companions() && kernel_access(path, R_OK) == 0 && KERNEL(statfs, path, &disk) == 0 &&
           !(disk.f_flags & ST_NOEXEC);
}
