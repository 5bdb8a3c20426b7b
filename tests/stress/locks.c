#include "stress/scenes.h"

enum { PERMITS = 5 };

/* The plain counts are exact only if the locks exclude. */
struct locks {
    int steps;
    treadle_once once;
    treadle_mutex mutex;
    treadle_rwlock rwlock;
    treadle_semaphore semaphore;
    int initialisations, under_mutex, under_rwlock;
    atomic_int mutex_uses, rwlock_writes, permits_out;
};

static void initialise(void *actor) {
    struct actor *me = actor;
    struct locks *locks = me->scene;
    fidget(&me->dice);
    treadle_semaphore_release(&locks->semaphore, PERMITS);
    locks->initialisations++;
}

static void add_slowly(struct dice *dice, int *count) {
    int before = *count;
    fidget(dice);
    *count = before + 1;
}

static void use_mutex(struct dice *dice, struct locks *locks) {
    if (!one_in(dice, 4) || !treadle_mutex_trylock(&locks->mutex))
        treadle_mutex_lock(&locks->mutex);
    add_slowly(dice, &locks->under_mutex);
    treadle_mutex_unlock(&locks->mutex);
    locks->mutex_uses++;
}

static void use_rwlock(struct dice *dice, struct locks *locks) {
    if (one_in(dice, 4)) {
        if (!one_in(dice, 4) || !treadle_rwlock_trylock(&locks->rwlock))
            treadle_rwlock_lock(&locks->rwlock);
        add_slowly(dice, &locks->under_rwlock);
        treadle_rwlock_unlock(&locks->rwlock);
        locks->rwlock_writes++;
        return;
    }
    if (!one_in(dice, 4) || !treadle_rwlock_read_trylock(&locks->rwlock))
        treadle_rwlock_read_lock(&locks->rwlock);
    int seen = locks->under_rwlock;
    fidget(dice);
    assert_result(locks->under_rwlock, seen);
    treadle_rwlock_read_unlock(&locks->rwlock);
}

static void use_semaphore(struct dice *dice, struct locks *locks) {
    int permits = roll_size(dice, PERMITS);
    treadle_deadline deadline = any_deadline(dice);
    if (in_time(dice, treadle_semaphore_acquire(&locks->semaphore, permits, deadline), deadline)) {
        int others = atomic_fetch_add(&locks->permits_out, permits);
        assert_at_most(others + permits, PERMITS);
        fidget(dice);
        locks->permits_out -= permits;
        treadle_semaphore_release(&locks->semaphore, permits);
    }
}

static void use_locks(struct actor *me) {
    static void (*const uses[])(struct dice *, struct locks *) = {use_mutex, use_rwlock,
                                                                  use_semaphore};
    struct locks *locks = me->scene;
    treadle_once_do(&locks->once, initialise, me);
    assert_result(locks->initialisations, 1);
    for (int step = 0; step < locks->steps; step++)
        uses[roll(&me->dice, COUNT_OF(uses))](&me->dice, locks);
}

void play_locks(struct dice *dice) {
    struct locks locks = {.steps = roll_size(dice, steps_allowed(10000))};
    struct cast cast = {.dice = dice};
    cast_add(&cast, 1 + roll_size(dice, 8), use_locks, &locks);
    cast_join(&cast);
    assert_result(locks.under_mutex, locks.mutex_uses);
    assert_result(locks.under_rwlock, locks.rwlock_writes);
    assert_ok(treadle_semaphore_acquire(&locks.semaphore, PERMITS, TREADLE_NOW));
    assert_result(treadle_semaphore_acquire(&locks.semaphore, 1, TREADLE_NOW), -ETIMEDOUT);
}

struct turns {
    int players, rounds, turn;
    treadle_mutex mutex;
    treadle_cond changed;
};

static void take_turns(struct actor *me) {
    struct turns *turns = me->scene;
    for (int round = 0; round < turns->rounds; round++) {
        treadle_mutex_lock(&turns->mutex);
        while (turns->turn % turns->players != me->number) {
            treadle_deadline deadline = any_deadline(&me->dice);
            int result = treadle_cond_wait(&turns->changed, &turns->mutex, deadline);
            in_time(&me->dice, result, deadline);
        }
        turns->turn++;
        treadle_mutex_unlock(&turns->mutex);
        (turns->players == 2 ? treadle_cond_signal : treadle_cond_broadcast)(&turns->changed);
    }
}

void play_turn_taking(struct dice *dice) {
    struct turns turns = {.players = 1 + roll_size(dice, 6),
                          .rounds = roll_size(dice, steps_allowed(500))};
    struct cast cast = {.dice = dice};
    cast_add(&cast, turns.players, take_turns, &turns);
    cast_join(&cast);
    assert_result(turns.turn, turns.players * turns.rounds);
}
