/* The TREADLE_* environment variables, read each time that the runtime starts. */
#ifndef TREADLE_SCHED_SETTINGS_H
#define TREADLE_SCHED_SETTINGS_H

#include "os/base.h"

enum guard_setting { GUARD_BEST, GUARD_MPROTECT, GUARD_MADVISE };

enum { NO_SEED = -1 };

struct settings {
    int64_t procs; /* 0: follow the CPUs */
    int64_t max_threads;
    int64_t async_preempt_off;
    int64_t guard;
    int64_t slice;
    int64_t sweep_period;
    int64_t seed, patience;
    int64_t schedtrace_period, sched_detail;
    const char *trace_path; /* empty if there is none */
};

INTERNAL struct settings treadle__settings;

/* A malformed value ends the process with a message. */
void treadle__settings_load(void);

/* While the runtime is not running: the seed that its next start would have. */
int64_t treadle__settings_seed(void);

/* Overrides the environment's seed, until it is called with NO_SEED. */
void treadle__settings_force_seed(int64_t seed);

#endif
