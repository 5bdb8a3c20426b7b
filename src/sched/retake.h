/* sysmon's part in the loan: taking Ps from goroutines that are blocked, or out of their slice. */
#ifndef TREADLE_SCHED_RETAKE_H
#define TREADLE_SCHED_RETAKE_H

#include "os/base.h"

/* Of one pass. */
struct findings {
    bool has_progress;   /* some P has dispatched, or its goroutine has computed */
    bool has_lively;     /* some P will soon look at the queues by itself */
    bool has_handed_off; /* from a blocked thread, so there may be more */
    int64_t look_at;     /* when a slice may have ended */
};

/* Between passes. Zeroed at first. */
struct retaker {
    int64_t interrupted_at;
};

struct findings treadle__observe(int64_t now);
void treadle__retake(struct retaker *retaker, struct findings *findings, int64_t now);

#endif
