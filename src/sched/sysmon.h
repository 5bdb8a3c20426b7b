/* sysmon: the thread that watches all Ps, and does what a P that is held up cannot. It never waits
 * for a lock that a goroutine may hold. */
#ifndef TREADLE_SCHED_SYSMON_H
#define TREADLE_SCHED_SYSMON_H

#include "os/base.h"

int treadle__sysmon_start(void);
void treadle__sysmon_stop(void); /* in PHASE_ENDING */

void treadle__sysmon_wake(void);

/* After publishing a timer that nobody else may be tending. */
void treadle__sysmon_wake_by(int64_t when);

/* It changes while sysmon sees goroutines that hold Ps getting anywhere. */
uint32_t treadle__sysmon_progress(void);

#endif
