#include "os/note.h"

#include "os/clock.h"
#include "os/cpus.h"
#include "os/thread.h"

enum { EMPTY, SLEEPING, POSTED };

static const int64_t SPIN_TIME = 20 * TREADLE_US;
static const int64_t SHORT_WAIT = 100 * TREADLE_US;

void treadle__note_post(struct note *note) {
    if (atomic_exchange(&note->state, POSTED) == SLEEPING) {
        treadle__os_futex_wake(&note->state, 1);
    }
}

bool treadle__note_is_posted(const struct note *note) {
    return atomic_load(&note->state) == POSTED;
}

bool treadle__note_has_sleeper(const struct note *note) {
    return atomic_load(&note->state) == SLEEPING;
}

bool treadle__note_wait(struct note *note, int64_t until) {
    uint32_t expected = EMPTY;
    atomic_compare_exchange_strong(&note->state, &expected, SLEEPING);
    while (load_relaxed(&note->state) == SLEEPING &&
           (until == NEVER || treadle__os_now() < until)) {
        treadle__os_futex_wait(&note->state, SLEEPING, until);
    }
    return atomic_exchange(&note->state, EMPTY) == POSTED;
}

bool treadle__note_wait_eagerly(struct note *note, int64_t until) {
    int64_t began = treadle__os_now();
    if (note->last_wait_was_short && treadle__os_known_cpus() > 1) {
        int64_t spin_until = min_i64(began + SPIN_TIME, until);
        while (load_relaxed(&note->state) != POSTED && treadle__os_now() < spin_until) {
            cpu_relax();
        }
    }
    bool posted = treadle__note_wait(note, until);
    note->last_wait_was_short = posted && treadle__os_now() - began < SHORT_WAIT;
    return posted;
}
