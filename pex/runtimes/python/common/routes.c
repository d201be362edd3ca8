/* The names of web requests. */
#include "runtimes/python/common/routes.h"

#include <stdint.h>

enum { LONGEST_METHOD = 16, MOST_SEGMENTS = 12, LONGEST_SEGMENT = 64, LONGEST_WORD = 24, LONGEST_EXTENSION = 5 };

static const char ID[] = "{id}", REST[] = "{path}";

/* A text that is always terminated. What does not fit is left out. */
struct writer {
    char *at, *last;
};

static struct writer writer_for(char text[static ROUTE_SIZE]) {
    *text = 0;
    return (struct writer){text, text + ROUTE_SIZE - 1};
}

/* `end` may be NULL for all of the text. */
static void put(struct writer *writer, const char *text, const char *end) {
    while (text != end && *text && writer->at < writer->last)
        *writer->at++ = *text++;
    *writer->at = 0;
}

static bool is_among(char letter, const char *letters) {
    while (*letters && *letters != letter)
        letters++;
    return *letters;
}

/* The first of these letters in the text, or its end. */
static const char *find(const char *text, const char *letters) {
    while (*text && !is_among(*text, letters))
        text++;
    return text;
}

static bool begins_with(const char *text, const char *start) {
    while (*start && *start == *text)
        start++, text++;
    return !*start;
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static bool is_upper(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

static bool is_letter(char letter) {
    return is_upper(letter & ~0x20);
}

/* For a run of letters and digits. `v2beta1`, `oauth2` and `getUserById` are not. */
static bool is_random(const char *word, const char *end) {
    size_t length = end - word, digits = 0, numbers = 0, hexadecimal = 0, vowels = 0, capitals = 0, humps = 0;
    for (const char *at = word; at < end; at++) {
        digits += is_digit(*at);
        numbers += is_digit(*at) && (at == word || !is_digit(at[-1]));
        hexadecimal += is_digit(*at) || is_among(*at | 0x20, "abcdef");
        vowels += is_among(*at | 0x20, "aeiouy");
        capitals += is_upper(*at);
        humps += is_upper(*at) && at > word && !is_upper(at[-1]);
    }
    bool is_mixed = capitals && capitals + digits < length;
    return (digits && digits == length) || digits >= 3 || (digits && length >= 12) || (numbers >= 2 && length >= 8) ||
           (hexadecimal == length && length >= (digits ? 5 : 8)) || (digits && humps && is_mixed && length >= 6) ||
           (is_mixed && length >= 8 && 3 * capitals > length) || (length >= 12 && 5 * vowels < length) ||
           (length >= 16 && capitals == length) || length > LONGEST_WORD + 4 * humps;
}

/* Where `.json` or the like begins, or the end. An address has no extension. */
static const char *find_extension(const char *segment, const char *end) {
    const char *at = end;
    while (at > segment && is_letter(at[-1]) && !is_upper(at[-1]))
        at--;
    bool is_plain = find(segment, "@%=") >= end && find(segment, ".") == at - 1;
    return is_plain && at < end && end - at <= LONGEST_EXTENSION ? at - 1 : end;
}

/* A code that people type: capitals, or groups of letters that are of one length or cannot be spoken. */
static bool is_code(const char *segment, const char *end) {
    size_t letters = 0, small = 0, vowels = 0, groups = 0, like_first = 0;
    const char *group = segment;
    for (const char *at = segment; at <= end; at++) {
        if (at < end && (is_letter(*at) || is_digit(*at))) {
            letters++;
            small += is_letter(*at) && !is_upper(*at);
            vowels += is_letter(*at) && is_among(*at | 0x20, "aeiouy");
        } else if (at > group) {
            groups++;
            like_first += at - group >= 3 && at - group == find(segment, "-_.~/?#;") - segment;
        }
        group = at < end && (is_letter(*at) || is_digit(*at)) ? group : at + 1;
    }
    return (!small && letters >= 6) || (groups >= 3 && letters >= 9 && 5 * vowels <= letters) ||
           (like_first == groups && groups >= 3 && letters >= 15);
}

static bool is_id(const char *segment, const char *end) {
    const char *word = segment;
    for (const char *at = segment; at <= end; at++) {
        if (at < end && ((uint8_t)*at <= ' ' || is_among(*at, "@=%&${}\x7F")))
            return true;
        if (at < end && (is_letter(*at) || is_digit(*at)))
            continue;
        bool is_version = word - segment >= 3 && *segment == 'v' && word[-1] == '.' && end - segment <= 5;
        if (!is_version && is_random(word, at))
            return true;
        word = at + 1;
    }
    return end - segment > LONGEST_SEGMENT || is_code(segment, find_extension(segment, end));
}

/* Up to `stop`, which is NULL or at a slash. */
static void put_folded(struct writer *writer, const char *path, const char *stop) {
    for (size_t count = 0; path != stop && *path && !is_among(*path, "?#"); count++) {
        path += *path == '/';
        const char *end = find(path, "/?#;");
        put(writer, "/", NULL);
        if (count == MOST_SEGMENTS || writer->last - writer->at < end - path + (ptrdiff_t)(2 * sizeof REST)) {
            put(writer, REST, NULL);
            return;
        }
        if (is_id(path, end)) {
            put(writer, ID, NULL);
            path = find_extension(path, end);
        }
        put(writer, path, end);
        path = find(end, "/?#");
    }
}

static struct writer begin_name(const char *method, char name[static ROUTE_SIZE]) {
    struct writer writer = writer_for(name);
    const char *end = method;
    while (is_upper(*end) || *end == '-')
        end++;
    put(&writer, *end || end == method || end - method > LONGEST_METHOD ? "OTHER" : method, NULL);
    put(&writer, " ", NULL);
    return writer;
}

/* A proxy is asked for a whole URL, which may have a password in it. */
static const char *skip_authority(const char *path) {
    const char *colon = find(path, ":/");
    return begins_with(colon, "://") ? find(colon + 3, "/?#") : path;
}

void route_fold(const char *method, const char *path, char name[static ROUTE_SIZE]) {
    struct writer writer = begin_name(method, name);
    path = skip_authority(path);
    put_folded(&writer, *path && !is_among(*path, "?#") ? path : "/", NULL);
}

/* Returns what follows the bracket that closes the one at `group`. */
static const char *skip_group(const char *group) {
    char opening = *group, closing = opening == '(' ? ')' : opening + 2;
    for (size_t depth = 0; *group; group++) {
        if (*group == '\\' && group[1])
            group++;
        else if (*group == opening)
            depth++;
        else if (*group == closing && !--depth)
            return group + 1;
    }
    return group;
}

static bool takes_segments(const char *parameter, const char *end) {
    for (const char *at = parameter; at < end; at++)
        if (begins_with(at, "<path:") || begins_with(at, ":path}") ||
            (*at == '.' && is_among(at[1], "*+") && (at == parameter || at[-1] != '\\')))
            return true;
    return false;
}

static void put_pattern(struct writer *writer, const char *pattern) {
    for (const char *at = pattern, *end; *at; at = end) {
        bool is_escape = *at == '\\' && at[1], is_class = is_escape && is_among(at[1], "dDwWS");
        end = is_among(*at, "(<[{") ? skip_group(at) : at + 1 + is_escape;
        if (is_among(*at, "(<[{") || is_class || (*at == '.' && is_among(*end, "*+"))) {
            while (is_among(*end, "*+?") || (*end == '{' && is_digit(end[1])))
                end = *end == '{' ? skip_group(end) : end + 1;
            put(writer, takes_segments(at, end) ? REST : ID, NULL);
        } else if (is_escape ? !is_letter(at[1]) : !is_among(*at, "^$?")) {
            put(writer, end - 1, end);
        }
    }
}

void route_of_pattern(const char *method, const char *path, const char *pattern, char name[static ROUTE_SIZE]) {
    char route[ROUTE_SIZE];
    struct writer writer = writer_for(route);
    put(&writer, "/", NULL);
    pattern += *pattern == '^';
    put_pattern(&writer, pattern + (*pattern == '/'));
    const char *mounted = path = skip_authority(path);
    while (*mounted && !route_matches(route, mounted))
        mounted = find(mounted + 1, "/");
    writer = begin_name(method, name);
    put_folded(&writer, path, *mounted ? mounted : path);
    put(&writer, route, NULL);
}

/* Only the latest parameter is tried at other lengths, so no text takes more than quadratic time. */
bool route_matches(const char *name, const char *text) {
    const char *after_parameter = NULL, *retry = NULL;
    bool takes_slashes = false;
    for (;;) {
        if (*name == '{') {
            takes_slashes = begins_with(name, REST);
            if (!takes_slashes && (!*text || *text == '/'))
                return false;
            after_parameter = name = skip_group(name);
            retry = text += !takes_slashes;
        } else if (*name == *text && !*text) {
            return true;
        } else if (*name == *text) {
            name++, text++;
        } else if (after_parameter && *retry && (takes_slashes || *retry != '/')) {
            name = after_parameter;
            text = ++retry;
        } else {
            return false;
        }
    }
}

bool route_widen(const char *name, size_t index, char wider[static ROUTE_SIZE]) {
    const char *slash = find(name, "/");
    while (*slash && index--)
        slash = find(slash + 1, "/");
    if (!*slash)
        return false;
    struct writer writer = writer_for(wider);
    put(&writer, name, slash + 1);
    put(&writer, ID, NULL);
    put(&writer, find(slash + 1, "/"), NULL);
    return true;
}

bool route_shorten(const char *name, char shorter[static ROUTE_SIZE]) {
    const char *first = find(name, "/"), *second = *first ? find(first + 1, "/") : first;
    if (!*second || !second[1])
        return false;
    struct writer writer = writer_for(shorter);
    put(&writer, name, second + 1);
    put(&writer, REST, NULL);
    return true;
}
