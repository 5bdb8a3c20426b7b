#include "inspect/symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <string.h>

#include "os/sanitizer.h"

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

void treadle__symbols_probe(void) {
    uint64_t unused = 0;
    dl_iterate_phdr(count_loads, &unused);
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
    RACE_IGNORE_ACCESSES; /* ThreadSanitizer sees none of libbacktrace's atomics */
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

struct object {
    uintptr_t pc;
    const char *path; /* empty if no object has `pc` */
    uintptr_t base;
};

static int match_object(struct dl_phdr_info *candidate, size_t size, void *arg) {
    (void)size;
    struct object *object = arg;
    for (size_t i = 0; i < candidate->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &candidate->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            object->pc - candidate->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            object->path = candidate->dlpi_name[0] ? candidate->dlpi_name : program_invocation_name;
            object->base = candidate->dlpi_addr;
            return 1;
        }
    }
    return 0;
}

/* Not dladdr, which waits for the whole of a dlopen, constructors included. */
static struct object object_at(uintptr_t pc) {
    struct object object = {.pc = pc, .path = ""};
    dl_iterate_phdr(match_object, &object);
    return object;
}

/* Built with -ffile-prefix-map, the runtime's folder may be ./src/, as may the program's. */
static bool is_runtime_file(const char *file, uintptr_t pc) {
    return starts_with(file, __FILE__, sizeof __FILE__ - sizeof "inspect/symbols.c") &&
           (file[0] == '/' || strstr(object_at(pc).path, "libtreadle"));
}

static bool is_inside_runtime(const char *file, const char *function, uintptr_t pc) {
    if (starts_with(function, "treadle_", strlen("treadle_"))) {
        return function[strlen("treadle_")] == '_';
    }
    return file && is_runtime_file(file, pc);
}

/* What one line of a backtrace shows. */
struct frame {
    const char *prefix, *function, *file;
    uintptr_t position;
    bool is_in_source; /* or else `file` is an object, and `position` an offset in it */
};

struct search {
    void (*take)(const struct frame *frame, void *arg);
    void *arg;
    const char *prefix;
    bool found_source;
};

static int take_line(void *arg, uintptr_t pc, const char *file, int line, const char *function) {
    struct search *search = arg;
    if (file) {
        search->found_source = true;
        function = function ? function : treadle__function_name(pc);
        if (!is_inside_runtime(file, function, pc)) {
            search->take(&(struct frame){search->prefix, function ? function : "?", file,
                                         (uintptr_t)line, true},
                         search->arg);
        }
    }
    return 0;
}

static void find_frames_at(uintptr_t pc, struct search search) {
    RACE_IGNORE_ACCESSES;
    struct backtrace_state *state = symbol_tables();
    if (state) {
        backtrace_pcinfo(state, pc, take_line, ignore_error, &search);
    }
    const char *function = search.found_source ? NULL : treadle__function_name(pc);
    if (search.found_source || is_inside_runtime(NULL, function, pc)) {
        return;
    }
    struct object object = object_at(pc);
    search.take(&(struct frame){search.prefix, function ? function : "?", object.path,
                                pc - object.base, false},
                search.arg);
}

static void find_frames(const struct backtrace *trace, struct search search) {
    for (unsigned i = 0; i < trace->count; i++) {
        search.prefix = trace->is_guessed && i > 0 ? "    maybe " : "    ";
        find_frames_at(trace->pcs[i], search);
    }
}

static void print_frame(const struct frame *frame, void *text) {
    treadle__put(text, frame->prefix);
    treadle__put(text, frame->function);
    treadle__put(text, " at ");
    treadle__put(text, frame->file);
    treadle__print(text, frame->is_in_source ? ":%" PRIuPTR "\n" : "+%#" PRIxPTR "\n",
                   frame->position);
}

void treadle__print_place(struct text *text, const char *prefix, uintptr_t pc) {
    find_frames_at(pc, (struct search){.take = print_frame, .arg = text, .prefix = prefix});
}

static uint64_t mix_number(uint64_t hash, uint64_t number) {
    hash = (hash ^ number) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

static uint64_t mix_string(uint64_t hash, const char *string) {
    do {
        hash = mix_number(hash, (unsigned char)*string);
    } while (*string++);
    return hash;
}

static void mix_frame(const struct frame *frame, void *arg) {
    uint64_t *hash = arg;
    *hash = mix_string(mix_string(mix_string(*hash, frame->prefix), frame->function), frame->file);
    *hash = mix_number(*hash, frame->position);
}

uint64_t treadle__looks_of(const struct backtrace *trace, uintptr_t pc) {
    uint64_t hash = 1 + (uint64_t)trace->is_cut;
    struct search search = {.take = mix_frame, .arg = &hash, .prefix = ""};
    find_frames(trace, search);
    if (pc) {
        find_frames_at(pc, search);
    }
    return hash;
}

/* Folds equal lines, such as those of a recursion. */
struct folder {
    struct text *text;
    uint64_t last_looks;
    unsigned repeats;
};

static void print_repeats(struct folder *folder) {
    if (folder->repeats > 0) {
        treadle__print(folder->text, "    ... and %u more of the same\n", folder->repeats);
    }
    folder->repeats = 0;
}

static void print_or_fold(const struct frame *frame, void *arg) {
    struct folder *folder = arg;
    uint64_t looks = 1;
    mix_frame(frame, &looks);
    if (looks == folder->last_looks) {
        folder->repeats++;
        return;
    }
    print_repeats(folder);
    print_frame(frame, folder->text);
    folder->last_looks = looks;
}

void treadle__print_backtrace(struct text *text, const struct backtrace *trace) {
    struct folder folder = {.text = text};
    find_frames(trace, (struct search){.take = print_or_fold, .arg = &folder});
    print_repeats(&folder);
    if (trace->is_cut) {
        treadle__put(text, "    ... and more\n");
    }
}
