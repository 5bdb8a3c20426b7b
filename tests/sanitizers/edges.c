/* Each edge that the API promises, as the only thing between two plain accesses. Each is tried with
 * the later side already waiting, and with it coming afterwards. */
#include <stdatomic.h>

#include "support/test.h"

static volatile long guarded;
static atomic_int stage; /* relaxed, so it orders nothing */

enum { FRESH, HAS_BEGUN, HAS_RELEASED };

struct edge {
    void (*prepare)(void); /* by the earlier side, before the later one begins */
    void (*release)(void);
    void (*acquire)(void);
    bool must_meet; /* the release waits for the acquire */
};

static treadle_chan *chan;
static treadle_mutex mutex;
static treadle_rwlock rwlock;
static treadle_waitgroup waitgroup;
static treadle_semaphore semaphore;
static treadle_group *group;
static treadle_io ends[2];

static void await_stage(int wanted) {
    while (atomic_load_explicit(&stage, memory_order_relaxed) < wanted)
        treadle_yield();
}

static void earlier_side(void *arg) {
    const struct edge *edge = arg;
    if (edge->prepare)
        edge->prepare();
    atomic_store_explicit(&stage, HAS_BEGUN, memory_order_relaxed);
    assert_ok(treadle_sleep(2 * TREADLE_MS)); /* either order is right; this makes one likely */
    guarded++;
    edge->release();
    atomic_store_explicit(&stage, HAS_RELEASED, memory_order_relaxed);
}

static int run_earlier_side(void *edge) {
    earlier_side(edge);
    return 0;
}

static void cross(struct edge edge, bool comes_afterwards) {
    long before = guarded;
    atomic_store_explicit(&stage, FRESH, memory_order_relaxed);
    treadle_group *side = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(side, run_earlier_side, &edge));
    await_stage(comes_afterwards && !edge.must_meet ? HAS_RELEASED : HAS_BEGUN);
    if (comes_afterwards && edge.must_meet)
        assert_ok(treadle_sleep(4 * TREADLE_MS));
    edge.acquire();
    assert_result(guarded++, before + 1);
    assert_ok(treadle_group_join(side));
}

static void cross_both_ways(struct edge edge, void (*reset)(void)) {
    for (int comes_afterwards = 0; comes_afterwards < 2; comes_afterwards++) {
        cross(edge, comes_afterwards);
        if (reset)
            reset();
    }
}

static void send_one(void) {
    assert_ok(treadle_chan_send(chan, &(int){0}, TREADLE_FOREVER));
}

static void receive_one(void) {
    assert_ok(treadle_chan_recv(chan, NULL, TREADLE_FOREVER));
}

static void select_one(treadle_op op) {
    treadle_case cases[] = {{.chan = NULL}, {.chan = chan, .op = op, .elem = &(int){0}}};
    assert_result(treadle_select(cases, COUNT_OF(cases), TREADLE_FOREVER), 1);
}

static void select_send(void) {
    select_one(TREADLE_SEND);
}

static void select_receive(void) {
    select_one(TREADLE_RECV);
}

GO_TEST(a_send_comes_before_its_receive) {
    for (size_t shape = 0; shape < 6; shape++) {
        size_t capacity = shape / 2;
        chan = treadle_chan_new(shape % 2 ? sizeof(int) : 0, capacity);
        cross_both_ways((struct edge){NULL, send_one, receive_one, capacity == 0}, NULL);
        cross_both_ways((struct edge){NULL, select_send, select_receive, capacity == 0}, NULL);
        treadle_chan_release(chan);
    }
}

GO_TEST(a_receive_comes_before_the_send_that_needs_its_room) {
    for (size_t shape = 0; shape < 6; shape++) {
        size_t capacity = shape / 2;
        chan = treadle_chan_new(shape % 2 ? sizeof(int) : 0, capacity);
        for (size_t i = 0; i < capacity; i++)
            send_one();
        cross_both_ways((struct edge){NULL, receive_one, send_one, capacity == 0}, NULL);
        cross_both_ways((struct edge){NULL, select_receive, select_send, capacity == 0}, NULL);
        treadle_chan_release(chan);
    }
}

static void send_two(void) {
    send_one();
    send_one();
}

static void receive_two(void) {
    receive_one();
    receive_one();
}

/* The call that ends its wait is not the one that it must come before. */
GO_TEST(a_waiter_on_a_buffered_channel_comes_before_the_second_call_after_it) {
    chan = treadle_chan_new(sizeof(int), 1);
    cross_both_ways((struct edge){NULL, receive_one, send_two, true}, receive_one);
    send_one();
    cross_both_ways((struct edge){NULL, send_one, receive_two, true}, send_one);
    treadle_chan_release(chan);
}

static void close_chan(void) {
    assert_ok(treadle_chan_close(chan));
}

static void see_close(void) {
    assert_result(treadle_chan_recv(chan, NULL, TREADLE_FOREVER), -EPIPE);
}

static void renew_chan(void) {
    treadle_chan_release(chan);
    chan = treadle_chan_new(0, 0);
}

GO_TEST(a_close_comes_before_the_receive_that_reports_it) {
    renew_chan();
    cross_both_ways((struct edge){NULL, close_chan, see_close, false}, renew_chan);
    cross_both_ways((struct edge){NULL, close_chan, select_receive, false}, renew_chan);
    treadle_chan_release(chan);
}

static void send_until_closed(void) {
    while (treadle_chan_send(chan, NULL, TREADLE_NOW) != -EPIPE)
        treadle_yield();
}

GO_TEST(a_close_comes_before_the_send_that_reports_it) {
    renew_chan();
    cross((struct edge){NULL, close_chan, send_until_closed, false}, true);
    treadle_chan_release(chan);
}

static void lock(void) {
    treadle_mutex_lock(&mutex);
}

static void unlock(void) {
    treadle_mutex_unlock(&mutex);
}

GO_TEST(an_unlock_comes_before_the_next_lock) {
    cross_both_ways((struct edge){lock, unlock, lock, false}, unlock);
}

static void use_mutex_alone(void *unused) {
    (void)unused;
    for (int i = 0; i < 5000; i++) {
        lock();
        unlock();
    }
    lock();
    guarded++;
    unlock();
    atomic_store_explicit(&stage, HAS_RELEASED, memory_order_relaxed);
}

/* A mutex that one thread has had to itself is unlocked by a shorter path. */
GO_TEST(an_uncontended_unlock_comes_before_the_next_lock) {
    assert_ok(treadle_go(use_mutex_alone, NULL));
    await_stage(HAS_RELEASED);
    lock();
    assert_result(guarded, 1);
    unlock();
}

static void write_lock(void) {
    treadle_rwlock_lock(&rwlock);
}

static void write_unlock(void) {
    treadle_rwlock_unlock(&rwlock);
}

static void read_lock(void) {
    treadle_rwlock_read_lock(&rwlock);
}

static void read_unlock(void) {
    treadle_rwlock_read_unlock(&rwlock);
}

GO_TEST(a_writer_is_ordered_with_readers_and_writers) {
    cross_both_ways((struct edge){write_lock, write_unlock, write_lock, false}, write_unlock);
    cross_both_ways((struct edge){write_lock, write_unlock, read_lock, false}, read_unlock);
    cross_both_ways((struct edge){read_lock, read_unlock, write_lock, false}, write_unlock);
}

static void add_job(void) {
    treadle_waitgroup_add(&waitgroup, 1);
}

static void finish_job(void) {
    treadle_waitgroup_done(&waitgroup);
}

static void await_jobs(void) {
    assert_ok(treadle_waitgroup_wait(&waitgroup, TREADLE_FOREVER));
}

GO_TEST(a_decrement_comes_before_the_wait) {
    cross_both_ways((struct edge){add_job, finish_job, await_jobs, false}, NULL);
}

static void give_permit(void) {
    treadle_semaphore_release(&semaphore, 1);
}

static void take_permit(void) {
    assert_ok(treadle_semaphore_acquire(&semaphore, 1, TREADLE_FOREVER));
}

GO_TEST(a_release_of_permits_comes_before_their_acquire) {
    cross_both_ways((struct edge){NULL, give_permit, take_permit, false}, NULL);
}

static void give_second_permit(void *unused) {
    (void)unused;
    await_stage(HAS_RELEASED);
    give_permit();
}

static void take_two_permits(void) {
    assert_ok(treadle_go(give_second_permit, NULL));
    assert_ok(treadle_semaphore_acquire(&semaphore, 2, TREADLE_FOREVER));
}

GO_TEST(a_release_comes_before_an_acquire_that_another_release_wakes) {
    cross((struct edge){NULL, give_permit, take_two_permits, false}, false);
}

static void write_byte(void) {
    assert_ok(treadle_write(ends[1], "x", 1, NULL, TREADLE_FOREVER));
}

static void read_byte(void) {
    assert_result(treadle_read(ends[0], &(char){0}, 1, TREADLE_FOREVER), 1);
}

static void cross_and_close_ends(void) {
    cross_both_ways((struct edge){NULL, write_byte, read_byte, false}, NULL);
    assert_ok(treadle_close(ends[0]));
    assert_ok(treadle_close(ends[1]));
}

GO_TEST(a_write_comes_before_its_read) {
    assert_ok(treadle_pipe(&ends[0], &ends[1]));
    cross_and_close_ends();
    assert_ok(treadle_socket_pair(&ends[0], &ends[1], "unix"));
    cross_and_close_ends();
    assert_ok(treadle_memory_pair(&ends[0], &ends[1], 16));
    cross_and_close_ends();
}

static void close_writer(void) {
    assert_ok(treadle_close(ends[1]));
}

static void read_end(void) {
    assert_result(treadle_read(ends[0], &(char){0}, 1, TREADLE_FOREVER), 0);
}

GO_TEST(a_close_comes_before_the_end_of_the_stream) {
    for (int way = 0; way < 4; way++) {
        assert_ok(way < 2 ? treadle_pipe(&ends[0], &ends[1])
                          : treadle_memory_pair(&ends[0], &ends[1], 16));
        cross((struct edge){NULL, close_writer, read_end, false}, way % 2);
        assert_ok(treadle_close(ends[0]));
    }
}

static void count(void *unused) {
    (void)unused;
    guarded++;
}

static void count_slowly(void *unused) {
    assert_ok(treadle_sleep(2 * TREADLE_MS));
    count(unused);
}

static int do_once_and_read(void *once) {
    treadle_once_do(once, count_slowly, NULL);
    return guarded == 1 ? 0 : -EINVAL;
}

GO_TEST(a_once_comes_before_every_return_from_it) {
    treadle_once once = {0};
    group = treadle_group_new(TREADLE_FOREVER);
    for (int i = 0; i < 4; i++) {
        assert_ok(treadle_group_go(group, do_once_and_read, &once));
        assert_ok(treadle_sleep(TREADLE_MS));
    }
    assert_ok(treadle_group_join(group));
}

static void do_once(void *once) {
    treadle_once_do(once, count, NULL);
    atomic_store_explicit(&stage, HAS_RELEASED, memory_order_relaxed);
}

/* The header's macro has an atomic load of its own, which the parentheses keep away. */
GO_TEST(a_once_comes_before_a_later_call_of_the_function_itself) {
    static treadle_once once;
    assert_ok(treadle_go(do_once, &once));
    await_stage(HAS_RELEASED);
    (treadle_once_do)(&once, count, NULL);
    assert_result(guarded, 1);
}

static int count_as_member(void *unused) {
    count(unused);
    return 0;
}

GO_TEST(a_member_lies_between_its_start_and_the_wait) {
    group = treadle_group_new(TREADLE_FOREVER);
    for (int way = 0; way < 4; way++) {
        guarded++;
        assert_ok(treadle_group_go(group, count_as_member, NULL));
        assert_ok(treadle_sleep(way % 2 * TREADLE_MS));
        if (way < 2) {
            assert_ok(treadle_group_wait(group, TREADLE_FOREVER));
        } else {
            chan = treadle_group_finished(group);
            see_close();
            treadle_chan_release(chan);
        }
    }
    assert_result(guarded, 8);
    assert_ok(treadle_group_join(group));
}

static int count_and_end_first(void *unused) {
    count(unused);
    atomic_store_explicit(&stage, HAS_RELEASED, memory_order_relaxed);
    return 0;
}

static int end_last(void *unused) {
    (void)unused;
    await_stage(HAS_RELEASED);
    return treadle_sleep(2 * TREADLE_MS);
}

GO_TEST(a_member_comes_before_a_wait_that_another_member_ends) {
    group = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, end_last, NULL));
    assert_ok(treadle_group_go(group, count_and_end_first, NULL));
    assert_ok(treadle_group_wait(group, TREADLE_FOREVER));
    assert_result(guarded, 1);
    assert_ok(treadle_group_join(group));
}

static int count_once_woken(void *unused) {
    assert_result(treadle_sleep(PATIENCE), -ECANCELED);
    return count_as_member(unused);
}

static int count_once_noticed(void *unused) {
    while (!treadle_cancelled())
        treadle_yield();
    return count_as_member(unused);
}

static int count_in_hook(void *unused) {
    treadle_cancel_hook *hook = treadle_cancel_hook_add(count, unused);
    assert_result(treadle_sleep(PATIENCE), -ECANCELED);
    if (!treadle_cancel_hook_remove(hook))
        count(unused);
    return 0;
}

GO_TEST(a_cancel_comes_before_whatever_sees_it) {
    int (*const members[])(void *) = {count_once_woken, count_once_noticed, count_in_hook};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        group = treadle_group_new(TREADLE_FOREVER);
        assert_ok(treadle_group_go(group, members[i], NULL));
        assert_ok(treadle_sleep(2 * TREADLE_MS));
        guarded++;
        treadle_group_cancel(group);
        assert_ok(treadle_group_join(group));
    }
    assert_result(guarded, 6);
}

static void count_and_give_permit(void *unused) {
    count(unused);
    give_permit();
}

GO_TEST(setting_a_timer_comes_before_its_function) {
    treadle_timer *timer = NULL;
    guarded++;
    assert_ok(treadle_after_func(NULL, TREADLE_MS, count_and_give_permit, NULL));
    take_permit();
    guarded++;
    assert_ok(treadle_after_func(&timer, TREADLE_MS, count_and_give_permit, NULL));
    take_permit();
    guarded++;
    treadle_timer_reset(timer, TREADLE_MS);
    take_permit();
    treadle_timer_free(timer);
    assert_result(guarded, 6);
}

TEST(a_goroutine_lies_between_its_start_and_the_end_of_a_run_or_a_shutdown) {
    guarded++;
    assert_ok(treadle_run(count_as_member, NULL));
    guarded++;
    assert_ok(treadle_go(count, NULL));
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    assert_result(guarded, 4);
}
