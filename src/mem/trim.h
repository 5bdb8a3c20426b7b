/* Giving back the pages below a suspended stack's frames, which its deeper calls or an earlier
 * goroutine have touched. */
#ifndef TREADLE_MEM_TRIM_H
#define TREADLE_MEM_TRIM_H

#include "mem/stack.h"

enum trimming { NOTHING_TO_TRIM, TRIM_NEXT_LAP, HAS_TRIMMED };

/* By the sweep, for each stack that is not cold. All threads are fenced between its laps. */
enum trimming treadle__trim(struct stack *stack);

/* By whoever is about to run on the stack. */
void treadle__trim_call_off(struct stack *stack);

#endif
