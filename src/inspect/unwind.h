/* Reading the chain of calls from a stack. None of this allocates. */
#ifndef TREADLE_INSPECT_UNWIND_H
#define TREADLE_INSPECT_UNWIND_H

#include "os/base.h"

enum { MOST_FRAMES = 64 };

struct backtrace {
    unsigned count;
    bool is_cut;                /* there were more */
    bool is_guessed;            /* all but the first may be stale */
    uintptr_t pcs[MOST_FRAMES]; /* innermost first; each lies within an instruction of its line */
};

/* The unwinder's first use may allocate, so this comes before stopping anyone. It takes and
 * releases whatever lock the unwinder needs. */
void treadle__unwind_prepare(void);

/* If the stack is in a signal handler, that is left out. Unless it cannot change meanwhile,
 * `is_intact` is asked between each wait for a lock and the next read. False empties the trace. */
void treadle__unwind(struct backtrace *trace, void *context, bool (*is_intact)(void));
void treadle__unwind_caller(struct backtrace *trace);

/* For a stack whose registers are not known: takes each word that could be a return address. */
void treadle__guess_backtrace(struct backtrace *trace, uintptr_t pc, const uintptr_t *from,
                              const uintptr_t *to);

#endif
