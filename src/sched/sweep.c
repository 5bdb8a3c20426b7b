#include "sched/sweep.h"

#include "os/clock.h"
#include "sched/scheduler.h"
#include "sched/settings.h"

static const int64_t LONGEST_STEP = 200 * TREADLE_US;

static void flush_unused_caches(void) {
    for (int id = 0, count = processors_allocated(); id < count; id++) {
        struct processor *p = treadle__sched.processors[id];
        sched_lock();
        uint32_t dispatches = load_relaxed(&p->dispatches);
        if (load_relaxed(&p->state) == P_IDLE && dispatches == p->dispatches_at_sweep) {
            treadle__mcache_flush(&p->objects);
            treadle__stack_cache_flush(&p->stacks);
        }
        p->dispatches_at_sweep = dispatches;
        sched_unlock();
    }
}

/* Returns whether more is due. */
static bool release_some(int64_t until) {
    while (treadle__stacks_release_one() || treadle__spans_release_one()) {
        if (treadle__os_now() >= until) {
            return true;
        }
    }
    return false;
}

int64_t treadle__sweep(struct sweeper *sweeper, int64_t now, bool is_active) {
    sweeper->was_active |= is_active;
    if (sweeper->mark_at == 0 && is_active) {
        sweeper->mark_at = now + treadle__settings.sweep_period;
    }
    if (sweeper->mark_at != 0 && now >= sweeper->mark_at) {
        flush_unused_caches();
        bool has_stacks = treadle__stacks_mark_unused();
        bool has_spans = treadle__spans_mark_unused();
        bool goes_on = has_stacks || has_spans || sweeper->was_active;
        sweeper->mark_at = goes_on ? now + treadle__settings.sweep_period : 0;
        sweeper->was_active = false;
        sweeper->is_releasing = true;
    }
    sweeper->is_releasing = sweeper->is_releasing && release_some(now + LONGEST_STEP);
    return sweeper->is_releasing ? now : sweeper->mark_at ? sweeper->mark_at : NEVER;
}
