/* Races that ThreadSanitizer must find, though on one P the accesses never overlap. In each, one
 * goroutine writes, and another does so later, with something between that is no edge. */
#include <stdatomic.h>
#include <string.h>

#include "support/test.h"
#include "support/workloads.h"

enum { REPORTED_STATUS = 66 };

struct steps {
    void (*first)(void);
    void (*second)(void);
};

static volatile long contested;
static atomic_bool first_is_done; /* relaxed, so it orders nothing */
static atomic_bool second_has_begun;
static treadle_chan *chans[2];
static treadle_rwlock rwlock;
static treadle_mutex mutexes[2];

static void write_contested(void) {
    contested = 1;
}

static void run_first(void *steps) {
    ((const struct steps *)steps)->first();
    atomic_store_explicit(&first_is_done, true, memory_order_relaxed);
}

static void await_first(void) {
    while (!atomic_load_explicit(&first_is_done, memory_order_relaxed))
        treadle_yield();
}

static void run_second(void *steps) {
    atomic_store_explicit(&second_has_begun, true, memory_order_relaxed);
    await_first();
    ((const struct steps *)steps)->second();
}

static void run_both(void *steps) {
    chans[0] = treadle_chan_new(sizeof(int), 2);
    chans[1] = treadle_chan_new(sizeof(int), 2);
    spawn(run_first, steps);
    spawn(run_second, steps);
    join_all();
}

static void assert_reported(child_result child) {
    assert_exited(child, REPORTED_STATUS);
    assert_contains(child.err, "ThreadSanitizer: data race");
    assert_contains(child.err, "global 'contested'");
    assert_null(strstr(strstr(child.err, "WARNING") + 1, "WARNING"));
}

static void assert_race(void (*first)(void), void (*second)(void)) {
    assert_reported(go_in_child(run_both, &(struct steps){first, second}));
}

/* If the first ended before the second began, neither would yield. */
static void write_once_the_second_yields(void) {
    while (!atomic_load_explicit(&second_has_begun, memory_order_relaxed))
        treadle_yield();
    write_contested();
}

TEST(a_yield_orders_nothing) {
    assert_race(write_once_the_second_yields, write_contested);
}

static void sleep_and_write(void) {
    assert_ok(treadle_sleep(TREADLE_MS));
    write_contested();
}

static void write_and_sleep(void) {
    write_contested();
    assert_ok(treadle_sleep(TREADLE_MS));
}

TEST(a_sleep_orders_nothing) {
    assert_race(write_and_sleep, sleep_and_write);
}

static void write_as_goroutine(void *unused) {
    (void)unused;
    write_contested();
}

static void spawn_after_the_first_has_ended(void *unused) {
    (void)unused;
    assert_ok(treadle_go(run_first, &(struct steps){.first = write_contested}));
    await_first();
    treadle_yield();
    spawn(write_as_goroutine, NULL);
    join_all();
}

TEST(reuse_of_a_stack_and_a_record_orders_nothing) {
    assert_reported(go_in_child(spawn_after_the_first_has_ended, NULL));
}

static void send_on(treadle_chan *chan) {
    assert_ok(treadle_chan_send(chan, &(int){0}, TREADLE_FOREVER));
}

static void receive_on(treadle_chan *chan) {
    assert_ok(treadle_chan_recv(chan, NULL, TREADLE_FOREVER));
}

static void write_and_send(void) {
    write_contested();
    send_on(chans[0]);
}

static void use_another_channel_and_write(void) {
    send_on(chans[1]);
    receive_on(chans[1]);
    write_contested();
}

TEST(an_unrelated_channel_orders_nothing) {
    assert_race(write_and_send, use_another_channel_and_write);
}

static void send_write_and_receive(void) {
    send_on(chans[0]);
    write_contested();
    receive_on(chans[0]);
}

static void send_and_write(void) {
    send_on(chans[0]);
    write_contested();
}

TEST(a_receive_does_not_come_before_a_send_that_had_room) {
    assert_race(send_write_and_receive, send_and_write);
}

static void receive_and_write(void) {
    receive_on(chans[0]);
    write_contested();
}

TEST(what_follows_a_send_does_not_come_before_its_receive) {
    assert_race(send_and_write, receive_and_write);
}

static void write_under_read_lock(void) {
    treadle_rwlock_read_lock(&rwlock);
    write_contested();
    treadle_rwlock_read_unlock(&rwlock);
}

TEST(two_read_locks_order_nothing) {
    assert_race(write_under_read_lock, write_under_read_lock);
}

static void write_under_own_mutex(void) {
    treadle_mutex *mutex = &mutexes[atomic_load_explicit(&first_is_done, memory_order_relaxed)];
    treadle_mutex_lock(mutex);
    write_contested();
    treadle_mutex_unlock(mutex);
}

TEST(two_mutexes_order_nothing) {
    assert_race(write_under_own_mutex, write_under_own_mutex);
}
