/* Channels, without select. */
#include <stdlib.h>
#include <string.h>

#include "calls.h"

static treadle_chan *chan;

static int send_number(void *number) {
    int value = number_of(number);
    return treadle_chan_send(chan, &value, TREADLE_FOREVER);
}

GO_TEST(each_capacity_holds_exactly_that_many, .procs = 1, .debug = NO_PREEMPTION) {
    for (int capacity = 0; capacity < 130; capacity++) {
        chan = new_int_chan(capacity);
        int value = -1;
        assert_result(treadle_chan_cap(chan), capacity);
        assert_result(treadle_chan_recv(chan, &value, TREADLE_NOW), -ETIMEDOUT);
        assert_result(value, -1);
        for (int i = 0; i < capacity; i++) {
            assert_ok(treadle_chan_send(chan, &i, TREADLE_NOW));
            assert_result(treadle_chan_len(chan), i + 1);
        }
        assert_result(treadle_chan_send(chan, &value, TREADLE_NOW), -ETIMEDOUT);

        call sender;
        begin_call(&sender, send_number, (void *)(intptr_t)capacity);
        assert_true(is_waiting(&sender));
        for (int i = 0; i <= capacity; i++)
            assert_result(take_int(chan), i);
        assert_ok(end_call(&sender));
        assert_result(treadle_chan_len(chan), 0);
        treadle_chan_release(chan);
    }
}

GO_TEST(waiters_are_served_in_order, .procs = 1, .debug = NO_PREEMPTION) {
    call calls[10];
    chan = new_int_chan(0);
    for (int i = 0; i < 10; i++)
        begin_call(&calls[i], receive_int, chan);
    for (int i = 0; i < 10; i++)
        assert_ok(treadle_chan_send(chan, &i, TREADLE_NOW));
    for (int i = 0; i < 10; i++)
        assert_result(end_call(&calls[i]), i);

    for (intptr_t i = 0; i < 10; i++)
        begin_call(&calls[i], send_number, (void *)i);
    for (int i = 0; i < 10; i++) {
        assert_result(take_int(chan), i);
        assert_ok(end_call(&calls[i]));
    }
    treadle_chan_release(chan);
}

GO_TEST(a_closed_channel_drains_and_then_refuses, .procs = 1) {
    chan = new_int_chan(3);
    put_int(chan, 1);
    put_int(chan, 2);
    assert_ok(treadle_chan_close(chan));
    assert_result(treadle_chan_close(chan), -EPIPE);
    int value = 7;
    assert_result(treadle_chan_send(chan, &value, TREADLE_FOREVER), -EPIPE);
    assert_ok(treadle_chan_recv(chan, NULL, TREADLE_NOW));
    assert_result(take_int(chan), 2);
    assert_result(treadle_chan_recv(chan, &value, TREADLE_FOREVER), -EPIPE);
    assert_result(treadle_chan_recv(chan, &value, TREADLE_NOW), -EPIPE);
    assert_result(value, 7);
    treadle_chan_release(chan);
}

GO_TEST(a_close_wakes_every_waiter, .procs = 1, .debug = NO_PREEMPTION) {
    for (int sending = 0; sending < 2; sending++) {
        call calls[5];
        chan = new_int_chan(0);
        for (int i = 0; i < 5; i++)
            begin_call(&calls[i], sending ? send_number : receive_int, chan);
        assert_ok(treadle_chan_close(chan));
        for (int i = 0; i < 5; i++)
            assert_result(end_call(&calls[i]), -EPIPE);
        treadle_chan_release(chan);
    }
}

GO_TEST(a_deadline_is_never_early_and_leaves_nothing_behind) {
    chan = new_int_chan(0);
    int value = 1;
    treadle_deadline deadline = treadle_after(2 * TREADLE_MS);
    assert_result(treadle_chan_send(chan, &value, deadline), -ETIMEDOUT);
    assert_at_least(treadle_now(), deadline.ns);
    deadline = treadle_after(2 * TREADLE_MS);
    assert_result(treadle_chan_recv(chan, &value, deadline), -ETIMEDOUT);
    assert_at_least(treadle_now(), deadline.ns);
    assert_result(treadle_chan_send(chan, &value, TREADLE_NOW), -ETIMEDOUT);
    treadle_chan_release(chan);
}

GO_TEST(a_past_deadline_still_tries_once) {
    chan = new_int_chan(1);
    int value = 1;
    assert_ok(treadle_chan_send(chan, &value, treadle_after(-TREADLE_SEC)));
    assert_ok(treadle_chan_recv(chan, &value, treadle_after(INT64_MIN)));
    assert_result(treadle_chan_recv(chan, &value, treadle_after(INT64_MIN)), -ETIMEDOUT);
    treadle_chan_release(chan);
}

GO_TEST(a_null_channel_is_never_ready) {
    int value = 0;
    assert_result(treadle_chan_send(NULL, &value, treadle_after(TREADLE_MS)), -ETIMEDOUT);
    assert_result(treadle_chan_recv(NULL, &value, TREADLE_NOW), -ETIMEDOUT);
    assert_result(treadle_chan_len(NULL) + treadle_chan_cap(NULL), 0);
    assert_null(treadle_chan_retain(NULL));
    treadle_chan_release(NULL);
}

TEST(sizes_that_overflow_are_refused) {
    assert_null(treadle_chan_new(SIZE_MAX, 2));
    assert_null(treadle_chan_new(8, SIZE_MAX / 8 + 2));
    assert_null(treadle_chan_new(1, SIZE_MAX - 8));
    assert_null(treadle_chan_new((size_t)1 << 32, (size_t)1 << 32));
}

static size_t value_size;

static void send_patterns(void *unused) {
    (void)unused;
    unsigned char value[5000];
    for (int i = 0; i < 20; i++) {
        memset(value, i, value_size);
        assert_ok(treadle_chan_send(chan, value_size ? value : NULL, TREADLE_FOREVER));
    }
}

GO_TEST(values_of_any_size_arrive_whole) {
    static const size_t sizes[] = {0, 1, 2, 3, 4, 7, 8, 9, 16, 17, 24, 63, 64, 65, 4999};
    for (size_t round = 0; round < 2 * COUNT_OF(sizes); round++) {
        value_size = sizes[round / 2];
        chan = treadle_chan_new(value_size, round % 2 * 3);
        spawn(send_patterns, NULL);
        for (int i = 0; i < 20; i++) {
            unsigned char value[5000];
            memset(value, 0xff, sizeof value);
            assert_ok(treadle_chan_recv(chan, value, TREADLE_FOREVER));
            for (size_t byte = 0; byte <= value_size; byte++)
                assert_result(value[byte], byte < value_size ? i : 0xff);
        }
        join_all();
        treadle_chan_release(chan);
    }
}

enum { SENDERS = 4, VALUES_EACH = 5000 };
static atomic_int arrivals[SENDERS][VALUES_EACH];

static void send_or_receive_series(void *arg) {
    int latest[SENDERS] = {0};
    for (int i = 0; i < VALUES_EACH; i++) {
        if (number_of(arg) < SENDERS) {
            put_int(chan, i * SENDERS + number_of(arg));
            continue;
        }
        int value = take_int(chan);
        assert_at_least(value, latest[value % SENDERS]);
        latest[value % SENDERS] = value;
        arrivals[value % SENDERS][value / SENDERS]++;
    }
}

GO_TEST(each_value_arrives_once_and_in_its_senders_order) {
    static const int capacities[] = {0, 1, 3, 100};
    for (int round = 0; round < 4; round++) {
        chan = new_int_chan(capacities[round]);
        spawn_many(2 * SENDERS, send_or_receive_series);
        join_all();
        for (int i = 0; i < SENDERS * VALUES_EACH; i++)
            assert_result(arrivals[i % SENDERS][i / SENDERS], round + 1);
        treadle_chan_release(chan);
    }
}

static void try_to_receive(void *unused) {
    (void)unused;
    int result = treadle_chan_recv(chan, NULL, TREADLE_NOW);
    assert_true(result == 0 || result == -EPIPE);
}

GO_TEST(a_channel_that_is_full_and_then_closed_never_looks_unready) {
    for (int round = 0; round < SCALED(10000); round++) {
        chan = new_int_chan(1);
        put_int(chan, 1);
        spawn(try_to_receive, NULL);
        assert_ok(treadle_chan_close(chan));
        try_to_receive(NULL);
        join_all();
        treadle_chan_release(chan);
    }
}

static void answer(void *reply) {
    put_int(reply, 42);
}

GO_TEST(the_receiver_may_free_the_channel_at_once) {
    for (int round = 0; round < SCALED(10000); round++) {
        treadle_chan *reply = new_int_chan(round % 2);
        assert_ok(treadle_go(answer, reply));
        assert_result(take_int(reply), 42);
        treadle_chan_release(reply);
    }
}

static int use_a_ready_channel(void *unused) {
    (void)unused;
    int value = 0;
    treadle_case receive = {chan, TREADLE_RECV, &value, 0};
    assert_result(treadle_chan_recv(chan, &value, TREADLE_FOREVER), -ECANCELED);
    assert_result(treadle_chan_send(chan, &value, treadle_after(-1)), -ECANCELED);
    assert_result(treadle_select(&receive, 1, TREADLE_FOREVER), -ECANCELED);
    assert_result(treadle_chan_len(chan), 1);
    assert_ok(treadle_chan_recv(chan, &value, TREADLE_NOW));
    return value;
}

GO_TEST(cancellation_beats_a_ready_channel_but_not_a_try) {
    chan = new_int_chan(2);
    put_int(chan, 5);
    assert_result(call_cancelled(use_a_ready_channel, NULL), 5);
    treadle_chan_release(chan);
}

GO_TEST(a_cancelled_waiter_leaves_its_place_to_the_next, .procs = 1, .debug = NO_PREEMPTION) {
    call first;
    call second;
    chan = new_int_chan(0);
    begin_call(&first, receive_int, chan);
    begin_call(&second, receive_int, chan);
    treadle_group_cancel(first.group);
    put_int(chan, 3);
    assert_result(end_call(&first), -ECANCELED);
    assert_result(end_call(&second), 3);
    treadle_chan_release(chan);
}
