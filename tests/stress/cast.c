#include "stress/cast.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int fidget_odds = 1;
atomic_uint steps_computed;

static void play(void *actor) {
    struct actor *me = actor;
    if (me->guise == AS_LOCKED)
        treadle_lock_thread();
    int thread = thread_id();
    me->part(me);
    assert_true(me->guise == AS_GOROUTINE || thread_id() == thread);
    if (one_in(&me->dice, 2))
        treadle_unlock_thread(); /* or its thread ends with it */
    treadle_waitgroup_done(&me->cast->playing);
}

static void *play_as_thread(void *actor) {
    play(actor);
    return NULL;
}

void cast_add(struct cast *cast, int count, void (*part)(struct actor *me), void *scene) {
    treadle_waitgroup_add(&cast->playing, count);
    for (int number = 0; number < count; number++) {
        assert_at_most(cast->size, LARGEST_CAST - 1);
        struct actor *actor = &cast->actors[cast->size++];
        *actor = (struct actor){.dice = {throw_dice(cast->dice)},
                                .scene = scene,
                                .number = number,
                                .part = part,
                                .cast = cast,
                                .guise = one_in(cast->dice, 3) ? roll(cast->dice, 3) : 0};
        if (actor->guise == AS_THREAD)
            assert_ok(pthread_create(&actor->thread, NULL, play_as_thread, actor));
        else
            assert_ok(treadle_go(play, actor));
    }
}

void cast_join(struct cast *cast) {
    treadle_deadline deadline;
    do
        deadline = any_deadline(cast->dice);
    while (!in_time(cast->dice, treadle_waitgroup_wait(&cast->playing, deadline), deadline));
    for (; cast->size > 0; cast->size--) {
        if (cast->actors[cast->size - 1].guise == AS_THREAD)
            assert_ok(pthread_join(cast->actors[cast->size - 1].thread, NULL));
    }
}

/* No call here can wait, so the thread must stay the same, however often its P is taken. */
static void compute(struct dice *dice) {
    int thread = thread_id();
    unsigned is_goroutine = treadle_id() != 0;
    bool makes_calls = one_in(dice, 2);
    int64_t end = treadle_now() + roll_size(dice, one_in(dice, 50) ? 8000 : 200) * TREADLE_US;
    while (treadle_now() < end) {
        steps_computed += is_goroutine;
        if (makes_calls)
            assert_result(treadle_chan_recv(NULL, NULL, TREADLE_NOW), -ETIMEDOUT);
    }
    assert_result(thread_id(), thread);
}

static void block(struct dice *dice) {
    static void (*const announcements[])(void) = {NULL, treadle_syscall_enter,
                                                  treadle_blocking_enter};
    void (*announce)(void) = announcements[roll(dice, 3)];
    int thread = thread_id();
    if (announce)
        announce();
    usleep((unsigned)roll_size(dice, 1500));
    if (announce && !one_in(dice, 8))
        treadle_syscall_exit();
    assert_result(thread_id(), thread);
}

static void hold_a_pthread_mutex(struct dice *dice) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    assert_ok(pthread_mutex_lock(&mutex));
    void *volatile memory = malloc((size_t)roll_size(dice, 100000));
    compute(dice);
    free(memory);
    assert_ok(pthread_mutex_unlock(&mutex));
}

static void give_way(struct dice *dice) {
    unsigned char pattern[2048];
    unsigned char *volatile on_stack = pattern;
    unsigned char mark = (unsigned char)roll(dice, 256);
    uint64_t id = treadle_id();
    memset(on_stack, mark, sizeof pattern);
    errno = mark;
    if (one_in(dice, 2)) {
        treadle_yield();
    } else {
        int64_t duration = roll_size(dice, 500000);
        int64_t start = treadle_now();
        if (treadle_sleep(duration) == 0)
            assert_at_least(treadle_now() - start, duration);
        else
            assert_result(treadle_cancelled(), -ECANCELED);
    }
    assert_result(errno, mark);
    assert_true(treadle_id() == id);
    assert_true(on_stack[0] == mark && memcmp(on_stack, on_stack + 1, sizeof pattern - 1) == 0);
}

static void give_way_while_locked(struct dice *dice) {
    treadle_lock_thread();
    int thread = thread_id();
    give_way(dice);
    assert_result(thread_id(), thread);
    treadle_unlock_thread();
}

void fidget(struct dice *dice) {
    static void (*const habits[])(struct dice *) = {
        give_way, give_way, give_way, give_way_while_locked, compute, block, hold_a_pthread_mutex};
    if (one_in(dice, fidget_odds))
        habits[roll(dice, COUNT_OF(habits))](dice);
}

int steps_allowed(int most) {
    return fidget_odds < most / 30 ? 30 * fidget_odds : most;
}

treadle_deadline any_deadline(struct dice *dice) {
    if (one_in(dice, 2))
        return TREADLE_FOREVER;
    return one_in(dice, 4) ? TREADLE_NOW : treadle_after(roll_size(dice, 300000));
}

bool in_time(struct dice *dice, int64_t result, treadle_deadline deadline) {
    if (result < 0) {
        assert_result(result, -ETIMEDOUT);
        assert_at_least(treadle_now(), deadline.ns);
    }
    fidget(dice);
    return result >= 0;
}
