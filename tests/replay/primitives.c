/* Treadle's own primitives, under hundreds of orders of events each. */
#include <stdatomic.h>

#include "support/test.h"
#include "support/workloads.h"

static void explore(int (*fn)(void *)) {
    assert_ok(treadle_explore(&(treadle_explore_attr){.seeds = SCALED(300)}, fn, NULL));
}

static treadle_chan *chan;
static atomic_int sent, received;

static int try_to_send(void *unused) {
    sent += treadle_chan_send(chan, unused, treadle_after(2 * TREADLE_US)) == 0;
    return 0;
}

static int try_to_receive(void *unused) {
    treadle_case cases[] = {{.chan = chan, .elem = unused}, {.chan = chan, .elem = unused}};
    int chosen = treadle_select(cases, 2, treadle_after(2 * TREADLE_US));
    received += chosen >= 0 && cases[chosen].result == 0;
    return 0;
}

static int close_the_channel(void *unused) {
    (void)unused;
    return treadle_chan_close(chan);
}

static int race_four_ways(void *unused) {
    chan = treadle_chan_new(0, 0);
    treadle_group *group = treadle_group_new(treadle_after(8 * TREADLE_US));
    for (int i = 0; i < 3; i++) {
        assert_ok(treadle_group_go(group, try_to_send, unused));
        assert_ok(treadle_group_go(group, try_to_receive, unused));
    }
    assert_ok(treadle_group_go(group, close_the_channel, unused));
    assert_ok(treadle_group_join(group));
    treadle_chan_release(chan);
    return sent - received;
}

TEST(a_time_out_a_cancel_a_close_and_a_partner_lose_no_value) {
    explore(race_four_ways);
}

static treadle_rwlock rwlock;
static atomic_int readers, writers;

static void read_or_write(void *arg) {
    bool writes = number_of(arg) % 2;
    for (int i = 0; i < 3; i++) {
        (writes ? treadle_rwlock_lock : treadle_rwlock_read_lock)(&rwlock);
        ++*(writes ? &writers : &readers);
        treadle_yield();
        assert_true(writes ? writers == 1 && readers == 0 : writers == 0);
        --*(writes ? &writers : &readers);
        (writes ? treadle_rwlock_unlock : treadle_rwlock_read_unlock)(&rwlock);
    }
}

static int share_an_rwlock(void *unused) {
    (void)unused;
    spawn_many(5, read_or_write);
    join_all();
    return 0;
}

TEST(an_rwlock_keeps_writers_alone) {
    explore(share_an_rwlock);
}

static treadle_semaphore semaphore;

static void try_for_permits(void *arg) {
    int wanted = 1 + number_of(arg) % 3;
    treadle_deadline deadline = number_of(arg) % 2 ? treadle_after(TREADLE_US) : TREADLE_FOREVER;
    if (treadle_semaphore_acquire(&semaphore, wanted, deadline) == 0) {
        treadle_yield();
        treadle_semaphore_release(&semaphore, wanted);
    }
}

static int share_a_semaphore(void *unused) {
    (void)unused;
    treadle_semaphore_release(&semaphore, 3);
    spawn_many(6, try_for_permits);
    join_all();
    assert_ok(treadle_semaphore_acquire(&semaphore, 3, TREADLE_NOW));
    assert_result(treadle_semaphore_acquire(&semaphore, 1, TREADLE_NOW), -ETIMEDOUT);
    return 0;
}

TEST(a_semaphore_keeps_its_permits_through_time_outs) {
    explore(share_a_semaphore);
}

static void take_a_tick(void *ticker) {
    (void)treadle_chan_recv(treadle_timer_chan(ticker), NULL, treadle_after(5 * TREADLE_US));
}

static int stop_a_ticker(void *unused) {
    treadle_timer *ticker = treadle_ticker_new(TREADLE_US);
    spawn(take_a_tick, ticker);
    assert_ok(treadle_sleep(3 * TREADLE_US));
    assert_true(treadle_timer_stop(ticker));
    int result = treadle_chan_recv(treadle_timer_chan(ticker), unused, treadle_after(TREADLE_SEC));
    join_all();
    treadle_timer_free(ticker);
    return result != -ETIMEDOUT;
}

TEST(no_tick_follows_a_stop) {
    explore(stop_a_ticker);
}
