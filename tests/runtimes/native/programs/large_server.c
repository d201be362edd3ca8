/* One thread, a megabyte of functions, and among them one that begins on the last byte of a 32-byte block.
 * It answers each line of input. A number has it call every function so often, and "code" asks whether its code is as
 * it was at the start. The other orders are in `obey`. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "counted.h"

extern const char __executable_start[], etext[], first_leaf[], end_of_leaves[];
extern char spare_byte[];
extern char __libc_single_threaded __attribute__((weak));
void on_last_byte(void);
int load(const int *address);
void repeat_through_register(int (*goes_on)(void));

__asm__(".text\n"
        ".macro function name\n"
        "    .type \\name, @function\n"
        "\\name:\n"
        "    .cfi_startproc\n"
        ".endm\n"
        ".macro end name\n"
        "    ret\n"
        "    .cfi_endproc\n"
        "    .size \\name, . - \\name\n"
        ".endm\n"
        ".macro leaf\n"
        "    function leaf\\@\n"
        "    mov $1, %eax\n"
        "    end leaf\\@\n"
        "    .p2align 9, 0xCC\n"
        ".endm\n"
        ".p2align 9\n"
        "first_leaf:\n"
        "    .rept 2048\n"
        "    leaf\n"
        "    .endr\n"
        "end_of_leaves:\n"
        "spare_byte:\n"
        "    .fill 31, 1, 0xCC\n"
        "function on_last_byte\n"
        "    mov $1, %eax\n"
        "end on_last_byte\n"
        "function load\n" /* The load is among the instructions that a hook moves. */
        "    mov (%rdi), %eax\n"
        "    add $0, %rax\n"
        "end load\n"
        "function repeat_through_register\n" /* As a compiler hoists an import's address out of a loop. */
        "    push %rbx\n"
        "    push %rbp\n"
        "    push %rbp\n"
        "    mov %rdi, %rbp\n"
        "    mov getppid@GOTPCREL(%rip), %rbx\n"
        "1:  call *%rbx\n"
        "    call *%rbp\n"
        "    test %eax, %eax\n"
        "    jnz 1b\n"
        "    pop %rbp\n"
        "    pop %rbp\n"
        "    pop %rbx\n"
        "end repeat_through_register\n");

LEAF(in_child)

static char *code, *guarded;
static size_t size;

static int serve_once(void);

static void serve_in_handler(int signal) {
    puts("done");
    while (serve_once())
        continue;
    mprotect(guarded, 4096, PROT_READ);
}

static int answer_then_serve(void) {
    static int has_answered;
    if (!has_answered++)
        puts("done");
    return serve_once();
}

static void *allocate(void *unused) {
    for (int i = 0; i < 20000; i++) {
        void *volatile block = malloc(2000 + i % 1000);
        free(block);
    }
    return NULL;
}

static void obey(const char *order) {
    if (!strcmp(order, "fork\n") && !fork()) { /* The child sleeps until its parent has gone, and meets no hook. */
        close(0), close(1), close(2);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    } else if (!strcmp(order, "lock\n")) {
        if (mlockall(MCL_CURRENT | MCL_FUTURE))
            abort();
    } else if (!strcmp(order, "edit\n")) { /* It changes its own code. */
        void *page = (void *)((uintptr_t)spare_byte & -4096);
        mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
        code[spare_byte - __executable_start] = *spare_byte = 0x90;
        mprotect(page, 4096, PROT_READ | PROT_EXEC);
    } else if (!strcmp(order, "move\n")) { /* It moves code to anonymous memory, as for huge pages. */
        char *start = (char *)((uintptr_t)(first_leaf + 4095) & -4096);
        mmap(start, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        mprotect(memcpy(start, code + (start - __executable_start), 1 << 16), 1 << 16, PROT_READ | PROT_EXEC);
    } else if (!strcmp(order, "fault\n")) { /* It serves on from a handler, on another stack, until "return". */
        static char stack[1 << 17];
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = serve_in_handler, .sa_flags = SA_ONSTACK}, NULL);
        load((int *)(guarded = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
    } else if (!strcmp(order, "hoist\n")) {
        repeat_through_register(answer_then_serve);
    } else if (!strcmp(order, "threads\n")) {
        pthread_t threads[3];
        for (int i = 0; i < 3; i++)
            pthread_create(&threads[i], NULL, allocate, NULL);
        allocate(NULL);
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
    }
    for (int calls = atoi(order); calls--; on_last_byte())
        for (const char *leaf = first_leaf; leaf < end_of_leaves; leaf += 512)
            ((void (*)(void))leaf)();
}

static int serve_once(void) {
    char line[64];
    if (!fgets(line, sizeof line, stdin))
        exit(0);
    if (!strcmp(line, "return\n"))
        return 0;
    obey(line);
    if (!strcmp(line, "threaded\n"))
        puts(!&__libc_single_threaded ? "unknown" : __libc_single_threaded ? "no" : "yes");
    else
        puts(strcmp(line, "code\n") ? "done" : memcmp(code, __executable_start, size) ? "changed" : "same");
    return 1;
}

int main(void) {
    size = etext - __executable_start;
    code = memcpy(malloc(size), __executable_start, size);
    setlinebuf(stdout);
    pthread_atfork(NULL, NULL, in_child); /* It meets a hook before the agent's own handler has run. */
    for (puts("ready"); serve_once();)
        continue;
}
