/* The readers-writer lock. */
#include "calls.h"

static treadle_rwlock lock;

static int lock_to_read(void *unused) {
    (void)unused;
    treadle_rwlock_read_lock(&lock);
    return 0;
}

static int lock_to_write(void *unused) {
    (void)unused;
    treadle_rwlock_lock(&lock);
    return 0;
}

TEST(the_tries_respect_the_mode) {
    assert_true(treadle_rwlock_trylock(&lock));
    assert_false(treadle_rwlock_trylock(&lock));
    assert_false(treadle_rwlock_read_trylock(&lock));
    treadle_rwlock_unlock(&lock);
    assert_true(treadle_rwlock_read_trylock(&lock));
    assert_true(treadle_rwlock_read_trylock(&lock));
    treadle_rwlock_read_unlock(&lock);
    assert_false(treadle_rwlock_trylock(&lock));
    treadle_rwlock_read_unlock(&lock);
    assert_true(treadle_rwlock_trylock(&lock));
}

GO_TEST(readers_and_writers_take_turns, .procs = 1, .debug = NO_PREEMPTION) {
    call writers[2];
    call readers[3];
    lock_to_read(NULL);
    lock_to_read(NULL);
    begin_call(&writers[0], lock_to_write, NULL);
    begin_call(&writers[1], lock_to_write, NULL);
    assert_false(treadle_rwlock_read_trylock(&lock));
    for (int i = 0; i < 3; i++)
        begin_call(&readers[i], lock_to_read, NULL);
    treadle_group_cancel(writers[0].group); /* This changes nothing. */
    treadle_group_cancel(readers[0].group);

    treadle_rwlock_read_unlock(&lock);
    assert_true(is_waiting(&writers[0]));
    treadle_rwlock_read_unlock(&lock);
    assert_ok(end_call(&writers[0]));
    assert_true(is_waiting(&readers[0]));

    treadle_rwlock_unlock(&lock);
    for (int i = 0; i < 3; i++)
        assert_ok(end_call(&readers[i]));
    for (int i = 0; i < 3; i++) {
        assert_true(is_waiting(&writers[1]));
        treadle_rwlock_read_unlock(&lock);
    }
    assert_ok(end_call(&writers[1]));
    treadle_rwlock_unlock(&lock);
    assert_true(treadle_rwlock_trylock(&lock));
}

enum { A_WRITER = 1000, ROUNDS = 3000 };
static atomic_int inside;
static int writes;

static void read_or_write(void *arg) {
    uint64_t random = seed_random(number_of(arg));
    for (int i = 0; i < ROUNDS; i++) {
        bool writing = i % 10 == number_of(arg) % 10;
        bool trying = random_below(&random, 4) == 0;
        if (writing && !(trying && treadle_rwlock_trylock(&lock)))
            treadle_rwlock_lock(&lock);
        if (!writing && !(trying && treadle_rwlock_read_trylock(&lock)))
            treadle_rwlock_read_lock(&lock);
        int weight = writing ? A_WRITER : 1;
        assert_at_most(atomic_fetch_add(&inside, weight), writing ? 0 : A_WRITER - 1);
        if (random_below(&random, 16) == 0)
            treadle_yield();
        inside -= weight;
        if (writing) {
            writes++;
            treadle_rwlock_unlock(&lock);
        } else {
            treadle_rwlock_read_unlock(&lock);
        }
    }
}

GO_TEST(a_writer_overlaps_nobody, .debug = SHORT_SLICES) {
    spawn_many(20, read_or_write);
    join_all();
    assert_result(writes, 20 * ROUNDS / 10);
    assert_true(treadle_rwlock_trylock(&lock));
}

static void hog(void *arg) {
    bool writing = number_of(arg);
    while (!stopping()) {
        (writing ? treadle_rwlock_lock : treadle_rwlock_read_lock)(&lock);
        assert_ok(treadle_sleep(100 * TREADLE_US));
        (writing ? treadle_rwlock_unlock : treadle_rwlock_read_unlock)(&lock);
    }
}

GO_TEST(neither_kind_of_hog_starves_anyone, .debug = NO_PREEMPTION) {
    for (intptr_t writing = 0; writing < 2; writing++) {
        for (int i = 0; i < 3; i++)
            spawn(hog, (void *)writing);
        for (int i = 0; i < 6; i++) {
            assert_ok(treadle_sleep(200 * TREADLE_US));
            call locker;
            begin_call(&locker, i % 2 ? lock_to_write : lock_to_read, NULL);
            assert_ok(end_call(&locker));
            (i % 2 ? treadle_rwlock_unlock : treadle_rwlock_read_unlock)(&lock);
        }
        stop_and_join_all();
    }
}
