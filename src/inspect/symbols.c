#include "inspect/symbols.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <string.h>

/* libbacktrace, whose header only gcc can find. Weak, so that a program may link without it. */
struct backtrace_state;
typedef void error_callback(void *arg, const char *message, int error);
typedef int line_callback(void *arg, uintptr_t pc, const char *file, int line, const char *name);
typedef void symbol_callback(void *arg, uintptr_t pc, const char *name, uintptr_t start,
                             uintptr_t size);
__attribute__((weak)) struct backtrace_state *
backtrace_create_state(const char *program, int threaded, error_callback *on_error, void *arg);
__attribute__((weak)) int backtrace_pcinfo(struct backtrace_state *state, uintptr_t pc,
                                           line_callback *on_line, error_callback *on_error,
                                           void *arg);
__attribute__((weak)) int backtrace_syminfo(struct backtrace_state *state, uintptr_t pc,
                                            symbol_callback *on_symbol, error_callback *on_error,
                                            void *arg);

static void ignore_error(void *arg, const char *message, int error) {
    (void)arg;
    (void)message;
    (void)error;
}

static int count_loads(struct dl_phdr_info *object, size_t size, void *loads) {
    (void)size;
    *(uint64_t *)loads = object->dlpi_adds;
    return 1;
}

/* A state knows the libraries that were loaded when it was made, and cannot be freed. So only a few
 * are ever made. */
static struct backtrace_state *symbol_tables(void) {
    enum { MOST_STATES = 4 };
    static struct backtrace_state *_Atomic state;
    static _Atomic uint64_t loads_known;
    static _Atomic int states_made;
    uint64_t loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (backtrace_create_state && (!atomic_load(&state) || loads != atomic_load(&loads_known)) &&
        atomic_load(&states_made) < MOST_STATES) {
        atomic_fetch_add(&states_made, 1);
        atomic_store(&state, backtrace_create_state(NULL, true, ignore_error, NULL));
        atomic_store(&loads_known, loads);
    }
    return atomic_load(&state);
}

static void take_symbol(void *found, uintptr_t pc, const char *name, uintptr_t start,
                        uintptr_t size) {
    (void)pc;
    (void)start;
    (void)size;
    *(const char **)found = name;
}

const char *treadle__function_name(uintptr_t pc) {
    const char *name = NULL;
    struct backtrace_state *state = symbol_tables();
    if (state) {
        backtrace_syminfo(state, pc, take_symbol, ignore_error, (void *)&name);
    }
    return name;
}

static bool starts_with(const char *string, const char *prefix, size_t length) {
    return string && strncmp(string, prefix, length) == 0;
}

static bool is_inside_runtime(const char *file, const char *function) {
    if (starts_with(function, "treadle_", strlen("treadle_"))) {
        return function[strlen("treadle_")] == '_';
    }
    return starts_with(file, __FILE__, sizeof __FILE__ - sizeof "inspect/symbols.c");
}

struct place {
    struct text *text;
    const char *prefix;
    bool is_known;
};

static int print_line(void *arg, uintptr_t pc, const char *file, int line, const char *function) {
    struct place *place = arg;
    if (file) {
        place->is_known = true;
        function = function ? function : treadle__function_name(pc);
        if (!is_inside_runtime(file, function)) {
            treadle__print(place->text, "%s%s at %s:%d", place->prefix, function ? function : "?",
                           file, line);
            treadle__put(place->text, "\n");
        }
    }
    return 0;
}

void treadle__print_place(struct text *text, const char *prefix, uintptr_t pc) {
    struct place place = {text, prefix, false};
    struct backtrace_state *state = symbol_tables();
    if (state) {
        backtrace_pcinfo(state, pc, print_line, ignore_error, &place);
    }
    const char *function = place.is_known ? NULL : treadle__function_name(pc);
    if (place.is_known || is_inside_runtime(NULL, function)) {
        return;
    }
    Dl_info object = {0};
    (void)dladdr((void *)pc, &object);
    function = function ? function : object.dli_sname;
    treadle__print(text, "%s%s at %s+%#" PRIxPTR, prefix, function ? function : "?",
                   object.dli_fname ? object.dli_fname : "", pc - (uintptr_t)object.dli_fbase);
    treadle__put(text, "\n");
}

void treadle__print_backtrace(struct text *text, const struct backtrace *trace) {
    for (unsigned i = 0; i < trace->count;) {
        unsigned repeats = 1;
        while (i + repeats < trace->count && trace->pcs[i + repeats] == trace->pcs[i]) {
            repeats++;
        }
        treadle__print_place(text, trace->is_guessed && i > 0 ? "    maybe " : "    ",
                             trace->pcs[i]);
        if (repeats > 1) {
            treadle__print(text, "    ... and %u more of the same\n", repeats - 1);
        }
        i += repeats;
    }
    if (trace->is_cut) {
        treadle__put(text, "    ... and more\n");
    }
}
