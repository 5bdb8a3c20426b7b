#include "sched/settings.h"

#include <stdlib.h>
#include <string.h>
#include <treadle/sched.h>

#include "os/report.h"

struct settings treadle__settings;

static int64_t forced_seed = NO_SEED;

struct text {
    const char *start;
    int length;
};

struct option {
    const char *name;
    int64_t *value;
    int64_t least, most, unit;
    const char *const *words; /* if set, the value is an index into these, from least to most */
    const char *expected;
};

static const char *const guard_words[] = {
    [GUARD_BEST] = "auto", [GUARD_MPROTECT] = "mprotect", [GUARD_MADVISE] = "madvise"};

static const struct option variables[] = {
    {"TREADLE_PROCS", &treadle__settings.procs, 1, TREADLE_MAX_PROCS, 1, NULL,
     "a whole number from 1 to 1024"},
    {"TREADLE_MAX_THREADS", &treadle__settings.max_threads, 3, 1000000, 1, NULL,
     "a whole number from 3 to 1000000"},
};

static const struct option debug_options[] = {
    {"asyncpreemptoff", &treadle__settings.async_preempt_off, 0, 1, 1, NULL, "0 or 1"},
    {"guard", &treadle__settings.guard, GUARD_BEST, GUARD_MADVISE, 1, guard_words,
     "auto, mprotect or madvise"},
    {"patience", &treadle__settings.patience, 1, 86400000, TREADLE_MS, NULL,
     "milliseconds, from 1 to 86400000"},
    {"scheddetail", &treadle__settings.sched_detail, 0, 1, 1, NULL, "0 or 1"},
    {"schedtrace", &treadle__settings.schedtrace_period, 0, 86400000, TREADLE_MS, NULL,
     "milliseconds, from 0 to 86400000"},
    {"seed", &treadle__settings.seed, 0, INT64_MAX, 1, NULL,
     "a whole number from 0 to 9223372036854775807"},
    {"slice", &treadle__settings.slice, 1, 3600000000, TREADLE_US, NULL,
     "microseconds, from 1 to 3600000000"},
    {"sweep", &treadle__settings.sweep_period, 1, 86400000, TREADLE_MS, NULL,
     "milliseconds, from 1 to 86400000"},
};

/* Neither this nor is_word() may depend on the program's locale. */
static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_word(struct text text, const char *word) {
    for (int i = 0; i < text.length; i++) {
        char c = text.start[i];
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != word[i]) {
            return false;
        }
    }
    return word[text.length] == '\0';
}

static struct text trimmed(const char *start, const char *end) {
    while (start < end && is_space(*start)) {
        start++;
    }
    while (start < end && is_space(end[-1])) {
        end--;
    }
    return (struct text){start, (int)(end - start)};
}

/* Negative if the text is no value of the option. */
static int64_t parse_value(const struct option *option, struct text text) {
    if (option->words) {
        int64_t index = option->most;
        while (index >= 0 && !is_word(text, option->words[index])) {
            index--;
        }
        return index;
    }
    int first = text.length > 0 && text.start[0] == '+';
    int64_t number = first < text.length ? 0 : -1;
    for (int i = first; i < text.length; i++) {
        int digit = text.start[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, digit, &number)) {
            return -1;
        }
    }
    return number;
}

/* `whole` is what a complaint quotes. */
static void set_option(const char *prefix, const struct option *option, struct text text,
                       struct text whole) {
    int64_t value = parse_value(option, text);
    if (value < option->least || value > option->most) {
        treadle__refuse("%s%s must be %s, not \"%.*s\"", prefix, option->name, option->expected,
                        whole.length < 100 ? whole.length : 100, whole.start);
    }
    *option->value = value * option->unit;
}

static _Noreturn void refuse_debug_name(struct text name) {
    char known[256] = "";
    for (size_t i = 0; i < count_of(debug_options); i++) {
        strncat(known, " ", sizeof known - strlen(known) - 1);
        strncat(known, debug_options[i].name, sizeof known - strlen(known) - 1);
    }
    treadle__refuse("TREADLE_DEBUG has no option \"%.*s\"; it has:%s",
                    name.length < 100 ? name.length : 100, name.start, known);
}

static void set_debug_option(const char *start, const char *end) {
    const char *equals = memchr(start, '=', (size_t)(end - start));
    struct text name = trimmed(start, equals ? equals : end);
    for (size_t i = 0; i < count_of(debug_options); i++) {
        if (is_word(name, debug_options[i].name)) {
            set_option("TREADLE_DEBUG: ", &debug_options[i],
                       trimmed(equals ? equals + 1 : end, end), trimmed(start, end));
            return;
        }
    }
    refuse_debug_name(trimmed(start, end));
}

static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value ? value : "";
}

void treadle__settings_load(void) {
    treadle__settings = (struct settings){.max_threads = 10000,
                                          .seed = NO_SEED,
                                          .patience = TREADLE_SEC,
                                          .slice = 10 * TREADLE_MS,
                                          .sweep_period = TREADLE_SEC,
                                          .trace_path = variable("TREADLE_TRACE")};
    for (size_t i = 0; i < count_of(variables); i++) {
        const char *value = variable(variables[i].name);
        struct text text = trimmed(value, value + strlen(value));
        if (text.length > 0) {
            set_option("", &variables[i], text, text);
        }
    }
    for (const char *item = variable("TREADLE_DEBUG"); *item;) {
        const char *end = strchrnul(item, ',');
        if (trimmed(item, end).length > 0) {
            set_debug_option(item, end);
        }
        item = *end ? end + 1 : end;
    }
    if (forced_seed != NO_SEED) {
        treadle__settings.seed = forced_seed;
    }
}

/* Without one, a malformed setting is no error until the runtime starts. */
int64_t treadle__settings_seed(void) {
    if (!strcasestr(variable("TREADLE_DEBUG"), "seed")) {
        return NO_SEED;
    }
    treadle__settings_load();
    return treadle__settings.seed;
}

void treadle__settings_force_seed(int64_t seed) {
    forced_seed = seed;
}
