/* Dumps of every goroutine. */
#ifndef TREADLE_INSPECT_DUMP_H
#define TREADLE_INSPECT_DUMP_H

#include "sched/machine.h"

/* Inside the runtime, for a process that is about to end: the world stays stopped. */
void treadle__dump_finally(struct machine *m, const char *headline);
bool treadle__world_has_stopped_for_good(void); /* safe in a signal handler */

#endif
