/* What a condition variable needs of a mutex. */
#ifndef TREADLE_SYNC_MUTEX_H
#define TREADLE_SYNC_MUTEX_H

#include <treadle/sync.h>

#include "sched/machine.h"

/* Unlocks it from inside the runtime, under no latch. Returns false if it was not locked. */
bool treadle__mutex_release(struct machine *m, treadle_mutex *mutex);

#endif
