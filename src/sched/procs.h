/* The number of Ps. It changes while they run: a surplus P retires at its next review or handoff.
 */
#ifndef TREADLE_SCHED_PROCS_H
#define TREADLE_SCHED_PROCS_H

#include "os/base.h"

int treadle__procs_start(void);

/* For sysmon: now and then, follows the CPU affinity and quota, unless the number was set. */
void treadle__follow_cpus(int64_t now);

/* Whether a surplus P has yet to retire. */
bool treadle__has_surplus(void);

/* Once no other thread of the runtime is left. */
void treadle__procs_free(void);

#endif
