/* Where the program's pointers lie in the runtime's memory, for collectors and leak checkers. */
#ifndef TREADLE_SCHED_ROOTS_H
#define TREADLE_SCHED_ROOTS_H

#include "sched/machine.h"

/* The caller enters the runtime, freezes the world and begins a listing, in whatever phase the
 * runtime is. It does not start it. Returns whether there can be workers to look at. */
bool treadle__roots_freeze(void);
void treadle__roots_thaw(bool had_workers);

/* Meanwhile: arguments, and the live part of each stack that is on no thread. Returns their size.
 */
size_t treadle__for_each_root(void (*visit)(void *from, void *to));

/* Has LeakSanitizer, if it is on, count those as roots at exit. */
void treadle__show_roots_at_exit(void);

#endif
