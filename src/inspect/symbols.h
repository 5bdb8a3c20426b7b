/* Names for addresses of code. The first use reads the program's files, and keeps what it learns
 * for good. None of this uses malloc. */
#ifndef TREADLE_INSPECT_SYMBOLS_H
#define TREADLE_INSPECT_SYMBOLS_H

#include "inspect/text.h"
#include "inspect/unwind.h"

/* A line for each function at `pc`, inlined ones too, after `prefix`. It leaves out the insides of
 * the runtime. */
void treadle__print_place(struct text *text, const char *prefix, uintptr_t pc);

void treadle__print_backtrace(struct text *text, const struct backtrace *trace);

/* A hash of the lines that those two would print. `pc` may be 0. */
uint64_t treadle__looks_of(const struct backtrace *trace, uintptr_t pc);

const char *treadle__function_name(uintptr_t pc); /* NULL if it is not known */

/* Takes and releases the only lock that the rest need, which is the dynamic loader's. */
void treadle__symbols_probe(void);

#endif
