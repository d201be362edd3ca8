/* Reading a process's files in /proc. See proc(5). */
#include "recorder/core/proc.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

bool read_stat(pid_t pid, pid_t tid, struct process_facts *facts) {
    enum { EXITING = 0x4, FORKED_WITH_NO_EXEC = 0x40 };
    char text[1024], state;
    unsigned flags;
    read_once(open_file("/proc/%d/task/%d/stat", pid, tid), text, sizeof text);
    const char *name = strchr(text, '('), *rest = strrchr(text, ')');
    if (!name || !rest ||
        sscanf(rest, ") %c %d %*d %*d %*d %*d %u %*u %*u %*u %*u %*u %*u %*d %*d %*d %*d %*d %*d %lu", &state,
               &facts->parent, &flags, &facts->born) != 4)
        return false;
    snprintf(facts->name, sizeof facts->name, "%.*s", (int)(rest - name - 1), name + 1);
    facts->has_not_execed = flags & FORKED_WITH_NO_EXEC;
    facts->is_exiting = flags & EXITING;
    facts->is_zombie = state == 'Z' || state == 'X';
    facts->is_running = state == 'R';
    facts->is_uninterruptible = state == 'D';
    return true;
}

/* The first or last number on a line. */
static long status_number(const char *status, const char *label, bool last) {
    char *at = strstr(status, label);
    long number = 0;
    for (at = at ? at + strlen(label) : NULL; at && *at == '\t'; at = last ? at : NULL)
        number = strtol(at, &at, 10);
    return number;
}

bool read_facts(pid_t tid, struct process_facts *facts) {
    char *status = NULL;
    size_t size = PAGE / 2, length;
    do { /* The list of groups, which comes before NSpid, can be very long. */
        status = resize(status, size *= 2);
        length = read_once(open_file("/proc/%d/status", tid), status, size);
    } while (length == size - 1);
    facts->leader = status_number(status, "\nTgid:", false);
    facts->uid = status_number(status, "\nUid:", false);
    facts->own_id = status_number(status, "\nNSpid:", true) ?: tid;
    free(status);
    return length && read_stat(facts->leader, tid, facts);
}

bool read_thread_name(pid_t pid, pid_t tid, char name[TASK_NAME_SIZE]) {
    char line[TASK_NAME_SIZE + 1];
    size_t length = read_once(open_file("/proc/%d/task/%d/comm", pid, tid), line, sizeof line);
    snprintf(name, TASK_NAME_SIZE, "%.*s", (int)(length - !!length), line);
    return length;
}

pid_t *list_threads(pid_t pid, int *error) {
    int descriptor = open_file("/proc/%d/task", pid);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (error)
        *error = folder || errno == ENOENT ? 0 : errno;
    size_t count = 0, room = 16;
    pid_t *tids = allocate(room * sizeof *tids);
    for (const struct dirent *file; folder && (file = readdir(folder));)
        if ((tids[count] = atoi(file->d_name)) && ++count == room)
            tids = resize(tids, (room *= 2) * sizeof *tids);
    tids[count] = 0;
    if (folder)
        closedir(folder);
    return tids;
}

void maps_visit(pid_t pid, void (*visit)(const struct maps_line *line, void *argument), void *argument) {
    int descriptor = open_file("/proc/%d/maps", pid);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    char *text = NULL, access[5];
    for (size_t room = 0; file && getline(&text, &room, file) > 0;) {
        uint64_t start, end, offset, inode;
        int path_at = 0;
        text[strcspn(text, "\n")] = 0;
        if (sscanf(text, "%lx-%lx %4s %lx %*s %lu %n", &start, &end, access, &offset, &inode, &path_at) == 5)
            visit(&(struct maps_line){start, end, offset, inode, access[2] == 'x', text + path_at}, argument);
    }
    free(text);
    if (file)
        fclose(file);
}
