/* Reading /proc/PID/maps. See proc(5). */
#include "recorder/core/maps.h"

#include <stdio.h>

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
