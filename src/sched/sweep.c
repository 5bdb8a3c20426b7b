#include "sched/sweep.h"

#include "os/clock.h"
#include "os/sanitizer.h"
#include "sched/scheduler.h"
#include "sched/settings.h"

enum { PERIODS_PER_TIME_TO_TRIM = 100 };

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

/* Under a sanitizer, a stack is remapped when its goroutine ends, which a lap must not meet. */
static bool begin_trimming(struct sweeper *sweeper) {
    bool has_lap = !SANITIZED && treadle__sched.can_fence_all_threads &&
                   treadle__stacks_begin_lap(sweeper->was_active);
    sweeper->time_to_trim = has_lap ? treadle__settings.sweep_period / PERIODS_PER_TIME_TO_TRIM : 0;
    return has_lap;
}

static void trim_some(struct sweeper *sweeper) {
    int64_t began = treadle__os_now();
    int64_t spent = 0;
    bool has_more = true;
    while (has_more && spent < min_i64(sweeper->time_to_trim, LONGEST_STEP)) {
        has_more = treadle__stacks_trim_some();
        spent = treadle__os_now() - began;
    }
    sweeper->time_to_trim = has_more ? sweeper->time_to_trim - spent : 0;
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
        bool has_lap = begin_trimming(sweeper);
        bool goes_on = has_lap || has_stacks || has_spans || sweeper->was_active;
        sweeper->mark_at = goes_on ? now + treadle__settings.sweep_period : 0;
        sweeper->was_active = false;
        sweeper->is_releasing = true;
    }
    sweeper->is_releasing = sweeper->is_releasing && release_some(now + LONGEST_STEP);
    if (!sweeper->is_releasing && sweeper->time_to_trim > 0) {
        trim_some(sweeper);
    }
    bool has_more = sweeper->is_releasing || sweeper->time_to_trim > 0;
    return has_more ? now : sweeper->mark_at ? sweeper->mark_at : NEVER;
}
