/* Passes values in every kind of register, reads errno, and relies on what its callees leave alone.
 * Each callee is slow once, as a hook does more after a long gap, and more again on a first call. */
#include <complex.h>
#include <errno.h>
#include <fenv.h>
#include <immintrin.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "counted.h"

#define DAWDLE()                                                                                                       \
    for (int i = 0; i < 20000; i++)                                                                                    \
    touched = i

COUNTED double doubles(double a, double b, double c, double d, double e, double f, double g, double h, double stacked) {
    DAWDLE();
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * stacked;
}

COUNTED long double complex long_doubles(long double a, long double b) {
    DAWDLE();
    return a / 3 + b / 7 * I;
}

COUNTED __int128 integers(long a, long b, long c, long d, long e, long f, long stacked) {
    DAWDLE();
    return (__int128)(a + 2 * b + 3 * c) << 64 | (4 * d + 5 * e + 6 * f + 7 * stacked);
}

COUNTED double variadic(int count, ...) {
    va_list values;
    va_start(values, count);
    double sum = 0;
    while (count--)
        sum = 2 * sum + va_arg(values, double);
    va_end(values);
    return sum;
}

#define VECTORS(name, feature, type, lanes)                                                                            \
    COUNTED __attribute__((target(feature))) type name(type a, type b) {                                               \
        DAWDLE();                                                                                                      \
        return a * b + a;                                                                                              \
    }                                                                                                                  \
    __attribute__((target(feature))) void show_##name(double seed) {                                                   \
        type a, b;                                                                                                     \
        for (int lane = 0; lane < lanes; lane++)                                                                       \
            a[lane] = seed + lane, b[lane] = seed * lane;                                                              \
        a = name(a, b);                                                                                                \
        for (int lane = 0; lane < lanes; lane++)                                                                       \
            printf("%a\n", a[lane]);                                                                                   \
    }
VECTORS(avx, "avx", __m256d, 4)
VECTORS(avx512, "avx512f", __m512d, 8)

COUNTED int passes_errno(void) {
    int seen = errno;
    DAWDLE();
    close(-1);
    return seen;
}

/* It changes no register, and its caller knows that, as gcc does of a function in the same file. */
__asm__(".text\n"
        ".type changes_nothing, @function\n"
        "changes_nothing:\n"
        "    .cfi_startproc\n"
        "    nopl 0x100(%rax)\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size changes_nothing, . - changes_nothing\n");

COUNTED void relies_on_callee(void) {
    long seen[9 + 16 + 1];
    __asm__ volatile("lea -128(%%rsp), %%rsp\n"
                     ".set .Lat, 0\n"
                     ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
                     "mov $1000 + .Lat, %%\\register\n"
                     ".set .Lat, .Lat + 8\n"
                     ".endr\n"
                     ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                     "inc %%rax\n"
                     "movq %%rax, %%xmm\\number\n"
                     ".endr\n"
                     "stc\n"
                     "call changes_nothing\n"
                     "setc 200(%%rbx)\n"
                     ".set .Lat, 0\n"
                     ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
                     "mov %%\\register, .Lat(%%rbx)\n"
                     ".set .Lat, .Lat + 8\n"
                     ".endr\n"
                     ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                     "movq %%xmm\\number, 72 + 8 * \\number(%%rbx)\n"
                     ".endr\n"
                     "lea 128(%%rsp), %%rsp\n"
                     :
                     : "b"(memset(seen, 0, sizeof seen))
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3",
                       "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
                       "xmm15", "memory", "cc");
    for (size_t i = 0; i < sizeof seen / sizeof *seen; i++)
        printf("%ld\n", seen[i]);
}

int main(int count, char **arguments) {
    fesetround(FE_UPWARD);
    for (int round = count; round < count + 3; round++) {
        double x = round / 7.0;
        printf("%a %a\n", doubles(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, x + 8),
               variadic(3, x, -x, 1 / x));
        long double complex pair = long_doubles(x, powl(x, 1.5L));
        printf("%La %La\n", creall(pair), cimagl(pair));
        __int128 wide = integers(round, round + 1, round + 2, round + 3, round + 4, round + 5, round + 6);
        printf("%ld %ld\n", (long)(wide >> 64), (long)wide);
        if (__builtin_cpu_supports("avx"))
            show_avx(x);
        if (__builtin_cpu_supports("avx512f"))
            show_avx512(x);
        errno = ENOTTY;
        feclearexcept(FE_ALL_EXCEPT);
        int seen = passes_errno(), left = errno;
        printf("%d %d %d\n", seen, left, fetestexcept(FE_ALL_EXCEPT));
        relies_on_callee();
    }
    return 0;
}
