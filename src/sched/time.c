#include <treadle/time.h>

#include "sched/clock.h"
#include "sched/loan.h"
#include "sched/replay.h"
#include "sched/wait.h"

static int64_t now_for(struct machine *m) {
    int64_t now = program_now();
    if (m) {
        m->last_now = now;
    }
    return now;
}

static int64_t time_after(struct machine *m, int64_t ns) {
    int64_t now = now_for(m);
    return ns > NEVER - now ? NEVER : max_i64(now + ns, 1);
}

ALWAYS_INLINE void step_if_replaying(void) {
    if (is_replaying()) {
        treadle__replay_poll();
    }
}

int64_t treadle_now(void) {
    step_if_replaying();
    return now_for(treadle__self);
}

treadle_deadline treadle_after(int64_t ns) {
    step_if_replaying();
    return (treadle_deadline){time_after(treadle__self, ns)};
}

int treadle_sleep(int64_t ns) {
    struct wait_terms terms = {"sleep", time_after(treadle__machine(), ns), WAIT_FOR_OUTSIDE};
    struct machine *m = treadle__enter(ENTRY_WAITING);
    bool cancelled =
        is_cancelled(m->g, terms.deadline) || treadle__wait_alone(&m, terms) == -ECANCELED;
    leave(m);
    return cancelled ? -ECANCELED : 0;
}
