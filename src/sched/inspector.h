/* What the scheduler asks of src/inspect, which defines these. */
#ifndef TREADLE_SCHED_INSPECTOR_H
#define TREADLE_SCHED_INSPECTOR_H

#include "sched/machine.h"

/* As the runtime starts, before any goroutine; and as it ends, while its Ps still exist. */
int treadle__inspect_begin(void);
void treadle__inspect_end(void);

/* At each of sysmon's passes. */
void treadle__inspect_pass(struct machine *m);

/* For a message: a goroutine's name in quotes, with no control character. Safe in a handler. */
struct quoted_name {
    char text[6 * NAME_SIZE];
};

struct quoted_name treadle__quote_name(const struct goroutine *g);

/* Outside the runtime. */
void treadle__inspect_failed_shutdown(void);

/* By a plain thread that is inside the runtime, on a visit if that runs. */
_Noreturn void treadle__inspect_deadlock(struct machine *m);

#endif
