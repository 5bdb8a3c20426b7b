/* The TREADLE_* environment variables, read each time that the runtime starts. */
#ifndef TREADLE_SCHED_SETTINGS_H
#define TREADLE_SCHED_SETTINGS_H

#include "os/base.h"

enum guard_setting { GUARD_BEST, GUARD_MPROTECT, GUARD_MADVISE };

struct settings {
    int64_t procs; /* 0: follow the CPUs */
    int64_t max_threads;
    int64_t async_preempt_off;
    int64_t guard;
    int64_t slice;
    int64_t sweep_period;
};

INTERNAL struct settings treadle__settings;

/* A malformed value ends the process with a message. */
void treadle__settings_load(void);

#endif
