#include "inspect/unwind.h"

static void clear(struct backtrace *trace) {
    trace->count = 0;
    trace->is_cut = trace->is_guessed = false;
}

/* Returns whether it fitted. */
static bool add_frame(struct backtrace *trace, uintptr_t pc) {
    trace->is_cut = trace->count == MOST_FRAMES;
    if (!trace->is_cut) {
        trace->pcs[trace->count++] = pc;
    }
    return !trace->is_cut;
}

struct walk {
    struct backtrace *trace;
    bool (*is_intact)(void);
    bool has_left_handler;
};

#if HAS_UNWINDER
#include <unwind.h>

/* libgcc looks a frame up, which may take locks; calls this; and only then reads the stack. */
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *frame, void *arg) {
    struct walk *walk = arg;
    if (walk->is_intact && !walk->is_intact()) {
        clear(walk->trace);
        return _URC_END_OF_STACK;
    }
    int was_interrupted = 0;
    uintptr_t pc = _Unwind_GetIPInfo(frame, &was_interrupted);
    if (was_interrupted && !walk->has_left_handler) {
        walk->has_left_handler = true;
        clear(walk->trace);
    }
    return pc && add_frame(walk->trace, pc - !was_interrupted) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void walk_from_here(void *walk) {
    _Unwind_Backtrace(take_frame, walk);
}

/* A pointer to a function is at its start, where no call returns. */
static bool may_be_return_address(uintptr_t word) {
    uintptr_t function = (uintptr_t)_Unwind_FindEnclosingFunction((void *)(word + 1));
    return function && function != word;
}
#else
static void walk_from_here(void *walk) {
    (void)walk;
}

static bool may_be_return_address(uintptr_t word) {
    (void)word;
    return false;
}
#endif

void treadle__unwind_caller(struct backtrace *trace) {
    clear(trace);
    walk_from_here(&(struct walk){.trace = trace});
}

void treadle__unwind_prepare(void) {
    struct backtrace unused;
    treadle__unwind_caller(&unused);
}

void treadle__unwind(struct backtrace *trace, void *context, bool (*is_intact)(void)) {
    clear(trace);
    treadle__context_impersonate(context, walk_from_here,
                                 &(struct walk){.trace = trace, .is_intact = is_intact});
}

__attribute__((no_sanitize("address"))) void treadle__guess_backtrace(struct backtrace *trace,
                                                                      uintptr_t pc,
                                                                      const uintptr_t *from,
                                                                      const uintptr_t *to) {
    clear(trace);
    trace->is_guessed = true;
    add_frame(trace, pc - 1);
    for (; from < to && !trace->is_cut; from++) {
        uintptr_t word = peek(from);
        if (may_be_return_address(word)) {
            add_frame(trace, word - 1);
        }
    }
}
