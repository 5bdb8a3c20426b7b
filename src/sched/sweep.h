/* The periodic sweep: memory that has gone unused for a whole period goes back to the system. */
#ifndef TREADLE_SCHED_SWEEP_H
#define TREADLE_SCHED_SWEEP_H

#include "os/base.h"

/* Between sysmon's passes. Zeroed at first. */
struct sweeper {
    int64_t mark_at; /* 0 if there is nothing to look for */
    bool was_active; /* since the last marking */
    bool is_releasing;
};

/* Does a little of the work. Returns when there will be more. */
int64_t treadle__sweep(struct sweeper *sweeper, int64_t now, bool is_active);

#endif
