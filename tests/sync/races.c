/* Seeded properties: when a time-out, a cancel, a close and a partner race, exactly one wins.
 * TEST_SEED picks other schedules. */
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "calls.h"

enum { CHANS = 3, PARTIES = 4, TRIES = 6, VALUES = (PARTIES + 1) * TRIES };

/* One round: parties send and receive distinct values, and a meddler closes and cancels. */
static struct {
    treadle_chan *chans[CHANS];
    atomic_bool closing[CHANS];
    atomic_bool cancelling;
    atomic_int sent[VALUES];
    atomic_int received[VALUES];
    int number;
} game;

static atomic_int outcomes[4]; /* Moved, closed, timed out, cancelled. */

static int try_cases(treadle_case *cases, int n, treadle_deadline deadline) {
    if (n > 1)
        return treadle_select(cases, n, deadline);
    cases->result = cases->op == TREADLE_SEND
                        ? treadle_chan_send(cases->chan, cases->elem, deadline)
                        : treadle_chan_recv(cases->chan, cases->elem, deadline);
    return cases->result == -EPIPE ? 0 : cases->result;
}

static void try_to_move(uint64_t *random, int value) {
    treadle_case cases[CHANS] = {0};
    int which[CHANS] = {0};
    int got[CHANS] = {-1, -1, -1};
    int n = 1 + random_below(random, CHANS);
    for (int i = 0; i < n; i++) {
        which[i] = random_below(random, CHANS);
        cases[i] = random_below(random, 2) ? (treadle_case){NULL, TREADLE_SEND, &value, 1}
                                           : (treadle_case){NULL, TREADLE_RECV, &got[i], 1};
        cases[i].chan = game.chans[which[i]];
    }
    treadle_deadline deadline = treadle_after(random_below(random, 30000));
    int chosen = try_cases(cases, n, deadline);

    bool moved = chosen >= 0 && cases[chosen].result == 0;
    for (int i = 0; i < n; i++)
        assert_result(got[i] != -1, moved && i == chosen && cases[i].op == TREADLE_RECV);
    if (moved) {
        ++*(cases[chosen].op == TREADLE_SEND ? &game.sent[value] : &game.received[got[chosen]]);
        outcomes[0]++;
    } else if (chosen >= 0) {
        assert_result(cases[chosen].result, -EPIPE);
        assert_true(game.closing[which[chosen]]);
        outcomes[1]++;
    } else if (chosen == -ETIMEDOUT) {
        assert_at_least(treadle_now(), deadline.ns);
        outcomes[2]++;
    } else {
        assert_result(chosen, -ECANCELED);
        assert_true(game.cancelling);
        outcomes[3]++;
    }
}

static int take_part(void *arg) {
    uint64_t random = seed_random(game.number * (PARTIES + 1) + number_of(arg));
    for (int i = 0; i < TRIES; i++)
        try_to_move(&random, number_of(arg) * TRIES + i);

    /* A wake-up that lost the race must not end the next wait. */
    treadle_shield(true);
    int64_t start = treadle_now();
    assert_ok(treadle_sleep(5 * TREADLE_US));
    assert_at_least(treadle_now() - start, 5 * TREADLE_US);
    return 0;
}

static void meddle(treadle_group *group, uint64_t *random) {
    for (int i = 0; i < 3; i++) {
        assert_ok(treadle_sleep(random_below(random, 30000)));
        int target = random_below(random, 2 * CHANS);
        if (target < CHANS) {
            game.closing[target] = true;
            treadle_chan_close(game.chans[target]);
        } else if (target == CHANS) {
            game.cancelling = true;
            treadle_group_cancel(group);
        }
    }
}

static void play(int rounds) {
    uint64_t random = seed_random(-1);
    for (int number = 0; number < rounds; number++) {
        memset(&game, 0, sizeof game);
        game.number = number;
        for (int i = 0; i < CHANS; i++)
            game.chans[i] = new_int_chan(random_below(&random, 2) * i);
        treadle_group *group = new_group(TREADLE_FOREVER);
        for (intptr_t i = 0; i < PARTIES; i++)
            assert_ok(treadle_group_go(group, take_part, (void *)i));
        if (number % 4 == 0)
            take_part((void *)PARTIES);
        meddle(group, &random);
        assert_ok(treadle_group_join(group));

        for (int i = 0, value = 0; i < CHANS; i++) {
            while (treadle_chan_recv(game.chans[i], &value, TREADLE_NOW) == 0)
                game.received[value]++;
            treadle_chan_release(game.chans[i]);
        }
        for (int value = 0; value < VALUES; value++)
            assert_result(game.received[value], game.sent[value]);
    }
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        assert_at_least(outcomes[i], 1);
}

GO_TEST(no_value_is_lost_or_doubled) {
    play(UNDER_TSAN ? 200 : 2000);
}

TEST(nor_with_a_plain_thread_among_the_parties) {
    play(UNDER_TSAN ? 200 : 500);
}

/* An object that its waiter overwrites as soon as the wait has succeeded, as free() might. */
static union {
    treadle_mutex mutex;
    treadle_rwlock rwlock;
    treadle_waitgroup waitgroup;
    treadle_semaphore semaphore;
    unsigned char bytes[sizeof(treadle_rwlock)];
} object;

enum { MUTEX, WRITER_TO_READER, READER_TO_WRITER, WRITER_TO_WRITER, WAITGROUP, SEMAPHORE, KINDS };

static void release_object(void *kind) {
    if (number_of(kind) == MUTEX)
        treadle_mutex_unlock(&object.mutex);
    else if (number_of(kind) == READER_TO_WRITER)
        treadle_rwlock_read_unlock(&object.rwlock);
    else if (number_of(kind) == WAITGROUP)
        treadle_waitgroup_done(&object.waitgroup);
    else if (number_of(kind) == SEMAPHORE)
        treadle_semaphore_release(&object.semaphore, 1);
    else
        treadle_rwlock_unlock(&object.rwlock);
}

static void hold_object(int kind) {
    if (kind == MUTEX)
        treadle_mutex_lock(&object.mutex);
    else if (kind == READER_TO_WRITER)
        treadle_rwlock_read_lock(&object.rwlock);
    else if (kind == WAITGROUP)
        treadle_waitgroup_add(&object.waitgroup, 1);
    else if (kind != SEMAPHORE)
        treadle_rwlock_lock(&object.rwlock);
}

static void wait_for_object(int kind) {
    if (kind == MUTEX)
        treadle_mutex_lock(&object.mutex);
    else if (kind == WRITER_TO_READER)
        treadle_rwlock_read_lock(&object.rwlock);
    else if (kind == WAITGROUP)
        assert_ok(treadle_waitgroup_wait(&object.waitgroup, TREADLE_FOREVER));
    else if (kind == SEMAPHORE)
        assert_ok(treadle_semaphore_acquire(&object.semaphore, 1, TREADLE_FOREVER));
    else
        treadle_rwlock_lock(&object.rwlock);
}

TEST(a_release_is_the_last_access_to_the_object, .procs = 2) {
    uint64_t random = seed_random(0);
    for (intptr_t round = 0; round < SCALED(1000) * KINDS; round++) {
        int kind = (int)(round % KINDS);
        memset(&object, 0, sizeof object);
        hold_object(kind);
        spawn(release_object, (void *)(intptr_t)kind);
        burn_cpu(random_below(&random, 10000));
        wait_for_object(kind);
        memset(&object, 0xa5, sizeof object);
        join_all();
        for (size_t i = 0; i < sizeof object; i++)
            assert_result(object.bytes[i], 0xa5);
    }
}
