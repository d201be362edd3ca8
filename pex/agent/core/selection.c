/* Which jobs, threads and procedures the definition asks for.
 *
 * Each rule in the control file is a letter and four patterns, of which the unused ones are empty:
 *   J pid, uid, name      T thread name      P (selection), X (exclusion) and G (trigger) file, program, module,
 * procedure */
#include "core/selection.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "core/glob.h"
#include "core/session.h"

enum { PATTERNS_IN_RULE = 4 };
enum verdict { NO_RULES, REJECTED, ACCEPTED };

typedef bool rule_test(const char *const patterns[PATTERNS_IN_RULE], const void *subject);

static enum verdict judge(char letter, rule_test *test, const void *subject) {
    enum verdict verdict = NO_RULES;
    for (const char *text = (const char *)control.rules; *text;) {
        const char *patterns[PATTERNS_IN_RULE];
        char kind = *text++;
        for (int i = 0; i < PATTERNS_IN_RULE; i++, text += strlen(text) + 1)
            patterns[i] = text;
        if (kind != letter)
            continue;
        if (test && test(patterns, subject))
            return ACCEPTED;
        verdict = REJECTED;
    }
    return verdict;
}

static bool fits(const char *pattern, const char *name) {
    return glob_matches(pattern, name, strlen(name));
}

/* `payroll` also stands for payroll.py. */
static bool fits_file_name(const char *pattern, const char *name) {
    const char *dot = strrchr(name, '.');
    return fits(pattern, name) || (dot && glob_matches(pattern, name, dot - name));
}

static bool fits_number(const char *pattern, long number) {
    char digits[24];
    snprintf(digits, sizeof digits, "%ld", number);
    return fits(pattern, digits);
}

static bool job_fits(const char *const patterns[], const void *script) {
    char name[17] = "";
    KERNEL(prctl, PR_GET_NAME, name);
    return fits_number(patterns[0], session.pid) && fits_number(patterns[1], KERNEL(getuid)) &&
           (fits_file_name(patterns[2], name) || (script && fits_file_name(patterns[2], script)));
}

static bool thread_fits(const char *const patterns[], const void *name) {
    return fits(patterns[0], name);
}

static bool procedure_fits(const char *const patterns[], const void *subject) {
    const struct procedure_names *names = subject;
    return fits(patterns[0], names->file) && fits_file_name(patterns[1], names->program) &&
           (fits(patterns[2], names->module) || fits_file_name(patterns[2], basename(names->file))) &&
           fits(patterns[3], names->procedure);
}

bool selects_this_job(const char *script) {
    return judge('J', job_fits, script) != REJECTED;
}

bool selects_thread(const char *name) {
    return judge('T', thread_fits, name) != REJECTED;
}

bool selects_procedure(const struct procedure_names *names) {
    return judge('P', procedure_fits, names) != REJECTED && judge('X', procedure_fits, names) != ACCEPTED;
}

bool has_trigger(void) {
    return judge('G', NULL, NULL) != NO_RULES;
}

bool is_trigger(const struct procedure_names *names) {
    return judge('G', procedure_fits, names) == ACCEPTED;
}
