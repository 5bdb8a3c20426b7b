#include "stress/scenes.h"

/* Several set one after-func. Each setting is either prevented by a later one, or runs once. */
struct timers {
    int steps;
    treadle_timer *shared;
    treadle_waitgroup settings;
};

static void expire(void *timers) {
    treadle_waitgroup_done(&((struct timers *)timers)->settings);
}

static void set_shared_timer(struct dice *dice, struct timers *timers) {
    bool resets = !one_in(dice, 3);
    treadle_waitgroup_add(&timers->settings, resets);
    if (resets ? treadle_timer_reset(timers->shared, roll_size(dice, 200000))
               : treadle_timer_stop(timers->shared))
        treadle_waitgroup_done(&timers->settings);
}

static void await_own_timer(struct dice *dice, treadle_timer *timer) {
    int64_t duration = roll_size(dice, 200000) + 20 * TREADLE_US;
    int64_t earliest = treadle_now() + duration;
    treadle_timer_reset(timer, duration);
    treadle_deadline deadline = any_deadline(dice);
    int64_t due = 0;
    if (in_time(dice, treadle_chan_recv(treadle_timer_chan(timer), &due, deadline), deadline)) {
        assert_at_least(due, earliest);
        assert_at_least(treadle_now(), due);
    }
}

static void use_timers(struct actor *me) {
    struct timers *timers = me->scene;
    treadle_timer *own =
        (one_in(&me->dice, 2) ? treadle_timer_new : treadle_ticker_new)(TREADLE_MS);
    assert_non_null(own);
    for (int step = 0; step < timers->steps; step++) {
        set_shared_timer(&me->dice, timers);
        if (one_in(&me->dice, 8))
            await_own_timer(&me->dice, own);
    }
    treadle_timer_free(own);
}

void play_timers(struct dice *dice) {
    struct timers timers = {.steps = roll_size(dice, steps_allowed(1000))};
    treadle_waitgroup_add(&timers.settings, 1);
    assert_ok(treadle_after_func(&timers.shared, roll_size(dice, 200000), expire, &timers));
    struct cast cast = {.dice = dice};
    cast_add(&cast, roll_size(dice, 8), use_timers, &timers);
    cast_join(&cast);
    assert_ok(treadle_waitgroup_wait(&timers.settings, TREADLE_FOREVER));
    treadle_timer_free(timers.shared);
}

/* The leaves of a tree of groups wait for what never comes, so only cancellation ends them. */
struct forest {
    treadle_chan *silent;
    treadle_io unread, unwritten;
    treadle_semaphore empty;
    atomic_int accepted, destroyed;
};

struct member {
    struct forest *forest;
    struct dice dice;
    int levels_below;
};

static void count_destruction(void *forest) {
    treadle_yield();
    ((struct forest *)forest)->destroyed++;
}

static treadle_local key = {count_destruction};

static void open_gate(void *gate) {
    treadle_mutex_unlock(gate);
}

static int wait_for_hook(void) {
    treadle_mutex gate = {0};
    treadle_mutex_lock(&gate);
    treadle_cancel_hook *hook = treadle_cancel_hook_add(open_gate, &gate);
    assert_non_null(hook);
    treadle_mutex_lock(&gate);
    assert_true(treadle_cancel_hook_remove(hook));
    return treadle_cancelled();
}

static int wait_in_vain(struct dice *dice, struct forest *forest) {
    treadle_deadline deadline = any_deadline(dice);
    char byte;
    switch (roll(dice, 6)) {
    case 0:
        return treadle_chan_recv(forest->silent, NULL, deadline);
    case 1:
        return treadle_select((treadle_case[2]){{.chan = forest->silent}}, 2, deadline);
    case 2:
        return treadle_semaphore_acquire(&forest->empty, 1, deadline);
    case 3:
        return (int)treadle_read(forest->unread, &byte, 1, deadline);
    case 4:
        return wait_for_hook();
    default:
        return treadle_sleep(3600 * TREADLE_SEC);
    }
}

static int be_member(void *arg);

static int run_group(struct member *me, bool must_end_it) {
    struct dice *dice = &me->dice;
    bool has_deadline = one_in(dice, 3);
    treadle_group *group =
        treadle_group_new(has_deadline ? treadle_after(roll_size(dice, 3000000)) : TREADLE_FOREVER);
    assert_non_null(group);
    for (int left = roll_size(dice, 6); left > 0; left--) {
        struct member child = {me->forest, {throw_dice(dice)}, roll(dice, me->levels_below)};
        me->forest->accepted++;
        assert_ok(treadle_group_go_with(group, &(treadle_attr){.arg_size = sizeof child}, be_member,
                                        &child));
    }
    if (!has_deadline && (must_end_it || one_in(dice, 4))) {
        treadle_sleep(roll_size(dice, 3000000));
        treadle_group_cancel(group);
    }
    int result = treadle_group_join(group);
    assert_true(result == -ECANCELED || (has_deadline && result == -ETIMEDOUT));
    return -ECANCELED;
}

static int be_member(void *arg) {
    struct member *me = arg;
    assert_ok(treadle_local_set(&key, me->forest));
    fidget(&me->dice);
    if (me->levels_below > 0)
        return run_group(me, false);
    if (one_in(&me->dice, 8))
        treadle_lock_thread();
    int result;
    while ((result = wait_in_vain(&me->dice, me->forest)) == -ETIMEDOUT) {
    }
    assert_result(result, -ECANCELED);
    assert_true(treadle_local_get(&key) == me->forest);
    return result;
}

void play_group_tree(struct dice *dice) {
    struct forest forest = {.silent = treadle_chan_new(0, 0)};
    assert_non_null(forest.silent);
    assert_ok(treadle_pipe(&forest.unread, &forest.unwritten));
    for (int left = roll_size(dice, 10); left > 0; left--) {
        run_group(&(struct member){&forest, {throw_dice(dice)}, 4}, true);
        assert_result(forest.destroyed, forest.accepted);
    }
    assert_ok(treadle_close(forest.unread));
    assert_ok(treadle_close(forest.unwritten));
    treadle_chan_release(forest.silent);
}

/* Several add jobs to a group that has room for only a few. */
struct pool {
    treadle_group *group;
    int limit, jobs_each;
    atomic_int at_work, accepted, done;
};

struct job {
    struct pool *pool;
    struct dice dice;
};

static int do_job(void *arg) {
    struct job *job = arg;
    int others = job->pool->at_work++;
    assert_at_most(others, job->pool->limit - 1);
    fidget(&job->dice);
    job->pool->at_work--;
    job->pool->done++;
    return 0;
}

static void add_jobs(struct actor *me) {
    struct pool *pool = me->scene;
    treadle_attr attr = {.arg_size = sizeof(struct job)};
    for (int left = pool->jobs_each; left > 0; left--) {
        treadle_deadline deadline = any_deadline(&me->dice);
        struct job job = {pool, {throw_dice(&me->dice)}};
        int result = treadle_group_try_go(pool->group, &attr, do_job, &job, deadline);
        pool->accepted += in_time(&me->dice, result, deadline);
    }
}

void play_pool(struct dice *dice) {
    struct pool pool = {.group = treadle_group_new(TREADLE_FOREVER),
                        .limit = roll_size(dice, 8),
                        .jobs_each = roll_size(dice, steps_allowed(1000))};
    assert_non_null(pool.group);
    treadle_group_set_limit(pool.group, (size_t)pool.limit);
    struct cast cast = {.dice = dice};
    cast_add(&cast, roll_size(dice, 4), add_jobs, &pool);
    cast_join(&cast);
    assert_ok(treadle_group_join(pool.group));
    assert_result(pool.done, pool.accepted);
}
