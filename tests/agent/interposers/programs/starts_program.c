/* Starts the program in its second argument, in the way that the first names. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The instruction lies in each caller with the number as a constant, unless the compiler does not optimise. */
static inline long own_call(long number, long a, long b, long c, long d, long e) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8) : "rcx", "r11", "memory");
    return number;
}

/* Its arguments lie in the red zone. */
__attribute__((noinline)) static long exec_in_leaf(char *program) {
    char *volatile words[] = {program, NULL};
    return own_call(SYS_execve, (long)program, (long)words, (long)environ, 0, 0);
}

/* The hook on its entry takes all the room before the instruction. */
long exec_at_once(char *program, char **words, char **environment);
__asm__(".type exec_at_once, @function; .p2align 4\n"
        "exec_at_once: mov $59, %eax; syscall; ret\n"
        ".size exec_at_once, . - exec_at_once; .p2align 4");

int main(int count, char **words) {
    if (!strcmp(words[1], "execveat"))
        execveat(open(words[2], O_PATH | O_CLOEXEC), "", words + 2, environ, AT_EMPTY_PATH);
    else if (!strcmp(words[1], "syscall-execve"))
        syscall(SYS_execve, words[2], words + 2, environ);
    else if (!strcmp(words[1], "syscall-execveat"))
        syscall(SYS_execveat, AT_FDCWD, words[2], words + 2, environ, 0);
    else if (!strcmp(words[1], "instruction-execve"))
        printf("%ld\n", exec_in_leaf(words[2]));
    else if (!strcmp(words[1], "instruction-at-once"))
        printf("%ld\n", exec_at_once(words[2], words + 2, environ));
    else if (!strcmp(words[1], "instruction-execveat"))
        printf("%ld\n", own_call(SYS_execveat, AT_FDCWD, (long)words[2], (long)(words + 2), (long)environ, 0));
    else if (!strcmp(words[1], "instruction-fork"))
        return own_call(SYS_fork, 0, 0, 0, 0, 0) ? wait(NULL) < 0 : exec_in_leaf(words[2]);
    else if (!strcmp(words[1], "as-nobody") && !setgid(65534) && !setuid(65534))
        execv(words[2], words + 2);
    return 1;
}
