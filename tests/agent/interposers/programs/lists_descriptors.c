/* Prints its descriptors in a constructor and in main, and notes in a file which objects are loaded. With LIBRARY it is
 * only the constructor. */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>

__attribute__((constructor)) static void list_descriptors(void) {
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("%d ", descriptor);
    puts("");
}

#ifndef LIBRARY
int main(void) {
    list_descriptors();
    FILE *loaded = fopen("loaded", "a");
    for (struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        fprintf(loaded, "%s\n", object->l_name);
}
#endif
