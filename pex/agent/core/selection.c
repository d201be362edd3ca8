/* Which jobs, threads and procedures the definition asks for.
 *
 * Each rule in the control file is a letter and four patterns, of which the unused ones are empty:
 *   C a word of the command, or the name of a program that was attached to
 *   N pid, uid, name of a job that a session without a command asks for
 *   J pid, uid, name      T thread name      P (selection), X (exclusion), G (trigger) and R (request) file, program,
 * module, procedure */
#include "agent/core/selection.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "agent/core/glob.h"
#include "agent/core/session.h"

enum { PATTERNS_IN_RULE = 4 };
enum verdict { NO_RULES, REJECTED, ACCEPTED };

static bool all_managed;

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

/* `payroll` also stands for payroll.py, and `libpay` for libpay.so.1. */
static bool fits_file_name(const char *pattern, const char *name) {
    for (const char *dot = name; *dot && (dot = strchr(dot + 1, '.'));)
        if (glob_matches(pattern, name, dot - name))
            return true;
    return fits(pattern, name);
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

static bool first_fits(const char *const patterns[], const void *name) {
    return fits(patterns[0], name);
}

static bool procedure_fits(const char *const patterns[], const void *subject) {
    const struct procedure_names *names = subject;
    return fits(patterns[0], names->object ? names->object : names->file) &&
           fits_file_name(patterns[1], names->program) &&
           (fits(patterns[2], names->module) || fits_file_name(patterns[2], basename(names->file))) &&
           (fits(patterns[3], names->procedure) ||
            glob_matches(patterns[3], names->procedure, strcspn(names->procedure, "(")));
}

bool selects_this_job(const char *script) {
    return judge('J', job_fits, script) != REJECTED;
}

bool selects_thread(const char *name) {
    return judge('T', first_fits, name) != REJECTED;
}

bool selects_procedure(const struct procedure_names *names) {
    return ((all_managed && !names->object) || judge('P', procedure_fits, names) != REJECTED || is_request(names)) &&
           judge('X', procedure_fits, names) != ACCEPTED;
}

bool has_trigger(void) {
    return judge('G', NULL, NULL) != NO_RULES;
}

bool is_trigger(const struct procedure_names *names) {
    return judge('G', procedure_fits, names) == ACCEPTED;
}

bool has_request_rules(void) {
    return judge('R', NULL, NULL) != NO_RULES;
}

bool is_request(const struct procedure_names *names) {
    return judge('R', procedure_fits, names) == ACCEPTED;
}

bool select_all_managed(bool all) {
    return __atomic_exchange_n(&all_managed, all, __ATOMIC_RELAXED) != all;
}

bool has_job_rules(void) {
    return judge('J', NULL, NULL) != NO_RULES;
}

bool has_thread_rules(void) {
    return judge('T', NULL, NULL) != NO_RULES;
}

bool asks_for_program(const char *name) {
    return judge('C', first_fits, name) == ACCEPTED || judge('N', job_fits, name) == ACCEPTED;
}

bool has_pgm(void) {
    return judge('P', NULL, NULL) != NO_RULES || has_trigger();
}

static bool is_any(const char *pattern) {
    return !strcmp(pattern, "*");
}

static bool names_no_program(const char *const patterns[], const void *unused) {
    (void)unused;
    return is_any(patterns[0]) && is_any(patterns[1]);
}

static bool takes_all(const char *const patterns[], const void *unused) {
    return names_no_program(patterns, unused) && is_any(patterns[2]) && is_any(patterns[3]);
}

bool pgm_entry_names(const void *entry, const char *name, const char *path) {
    const char *const *patterns = entry;
    return !names_no_program(patterns, NULL) && fits(patterns[0], path) && fits_file_name(patterns[1], name);
}

static bool names_object(const char *const patterns[], const void *subject) {
    const struct procedure_names *names = subject;
    return pgm_entry_names(patterns, names->program, names->object);
}

struct worded_object {
    struct procedure_names names;
    const char *word;
};

static bool names_object_with_word(const char *const patterns[], const void *subject) {
    const struct worded_object *object = subject;
    return strcasestr(patterns[1], object->word) && names_object(patterns, &object->names);
}

enum pgm_verdict pgm_for_object(const char *name, const char *path) {
    struct procedure_names names = {.program = name, .object = path};
    if (judge('P', names_object, &names) == ACCEPTED || judge('G', names_object, &names) == ACCEPTED ||
        judge('R', names_object, &names) == ACCEPTED)
        return PGM_NAMES_IT;
    if (judge('P', takes_all, NULL) == ACCEPTED)
        return PGM_TAKES_ALL;
    bool is_open = judge('P', names_no_program, NULL) != REJECTED || judge('G', names_no_program, NULL) == ACCEPTED ||
                   judge('R', names_no_program, NULL) == ACCEPTED;
    return is_open ? PGM_LEAVES_IT_OPEN : PGM_REJECTS_IT;
}

bool pgm_names_object_with(const char *word, const char *name, const char *path) {
    return judge('P', names_object_with_word, &(struct worded_object){{.program = name, .object = path}, word}) ==
           ACCEPTED;
}

static bool fails(const char *const patterns[], const void *test) {
    return !((bool (*)(const void *))test)(patterns);
}

bool every_pgm_entry(bool (*test)(const void *entry)) {
    return judge('P', fails, test) == REJECTED;
}
