/* Each child prints its pid, its start time, and how many reads it had made when fork returned. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    for (int left = 200; left--; wait(NULL))
        if (!fork()) {
            long reads = -1, born = -1;
            if (fscanf(fopen("/proc/self/io", "r"), "rchar: %*d wchar: %*d syscr: %ld", &reads) != 1)
                return 1;
            FILE *stat = fopen("/proc/self/stat", "r");
            for (int field = 1; field < 22; field++)
                if (fscanf(stat, "%*s") == EOF)
                    return 1;
            if (fscanf(stat, "%ld", &born) != 1)
                return 1;
            printf("%d %ld %ld\n", getpid(), born, reads);
            return 0;
        }
}
