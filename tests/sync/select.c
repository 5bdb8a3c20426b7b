/* Select. */
#include <limits.h>
#include <stdlib.h>

#include "calls.h"

static treadle_chan *chans[4];

static void make_chans(int first, int second, int third, int fourth) {
    const int capacities[] = {first, second, third, fourth};
    for (int i = 0; i < 4; i++)
        chans[i] = new_int_chan(capacities[i]);
}

static void release_chans(void) {
    for (int i = 0; i < 4; i++)
        treadle_chan_release(chans[i]);
}

GO_TEST(with_nothing_ready_it_times_out) {
    make_chans(0, 0, 0, 0);
    int value = 1;
    treadle_case cases[] = {
        {chans[0], TREADLE_RECV, &value, 0},
        {chans[0], TREADLE_SEND, &value, 0}, /* It must not meet itself. */
        {NULL, TREADLE_SEND, &value, 0},
    };
    for (size_t n = 0; n <= 3; n++) {
        treadle_deadline deadline = treadle_after(TREADLE_MS);
        assert_result(treadle_select(cases, n, TREADLE_NOW), -ETIMEDOUT);
        assert_result(treadle_select(cases, n, deadline), -ETIMEDOUT);
        assert_at_least(treadle_now(), deadline.ns);
    }
    assert_result(treadle_select(cases, (size_t)INT_MAX + 1, TREADLE_NOW), -EINVAL);
    assert_result(treadle_select(cases, SIZE_MAX, TREADLE_FOREVER), -EINVAL);
    release_chans();
}

GO_TEST(a_closed_channel_is_ready_both_ways, .procs = 1) {
    make_chans(0, 0, 0, 0);
    assert_ok(treadle_chan_close(chans[1]));
    for (int op = TREADLE_RECV; op <= TREADLE_SEND; op++) {
        int value = 9;
        treadle_case cases[] = {{chans[0], op, &value, 0}, {chans[1], op, &value, 0}};
        assert_result(treadle_select(cases, 2, TREADLE_FOREVER), 1);
        assert_result(cases[1].result, -EPIPE);
        assert_result(value, 9);
    }
    release_chans();
}

/* A scan from a random start would favour the case that follows the unready ones. */
GO_TEST(the_choice_is_uniform_among_those_ready, .procs = 1) {
    enum { ROUNDS = 30000 };
    make_chans(0, 0, 0, 0);
    assert_ok(treadle_chan_close(chans[1]));
    assert_ok(treadle_chan_close(chans[2]));
    treadle_case cases[] = {
        {.chan = chans[0]}, {.chan = NULL},     {.chan = chans[3]},
        {.chan = chans[1]}, {.chan = chans[2]}, {.chan = chans[1]},
    };
    int picks[6] = {0};
    for (int i = 0; i < ROUNDS; i++) {
        int chosen = treadle_select(cases, 6, i % 2 ? TREADLE_NOW : TREADLE_FOREVER);
        assert_in_range(chosen, 3, 5);
        picks[chosen]++;
    }
    for (int i = 3; i < 6; i++) /* Ten standard deviations. */
        assert_in_range(picks[i], ROUNDS / 3 - 820, ROUNDS / 3 + 820);
    release_chans();
}

static void send_zero_or_one(void *chan) {
    int values[] = {0, 1};
    treadle_case cases[] = {{chan, TREADLE_SEND, &values[0], 0},
                            {chan, TREADLE_SEND, &values[1], 0}};
    for (int i = 0; i < 1000; i++)
        assert_at_least(treadle_select(cases, 2, TREADLE_FOREVER), 0);
}

GO_TEST(two_sends_on_one_channel_both_happen) {
    make_chans(0, 1, 0, 0);
    for (int which = 0; which < 2; which++) {
        spawn(send_zero_or_one, chans[which]);
        int ones = 0;
        for (int i = 0; i < 1000; i++) {
            treadle_yield(); /* The sender mostly waits first. */
            ones += take_int(chans[which]);
        }
        assert_in_range(ones, 300, 700);
        join_all();
    }
    release_chans();
}

static void send_or_receive(void *arg) {
    int mine = number_of(arg);
    for (int i = 0; i < 2000; i++) {
        int got = -1;
        treadle_case cases[] = {{chans[0], TREADLE_SEND, &mine, 0},
                                {chans[0], TREADLE_RECV, &got, 0}};
        int chosen = treadle_select(cases, 2, TREADLE_FOREVER);
        assert_result(got, chosen == 1 ? 1 - mine : -1);
    }
}

GO_TEST(a_select_never_receives_its_own_value) {
    make_chans(0, 0, 0, 0);
    spawn_many(2, send_or_receive);
    join_all();
    release_chans();
}

static int select_with_a_duplicate(void *unused) {
    (void)unused;
    treadle_case cases[] = {{.chan = chans[0]}, {.chan = chans[0]}, {.chan = chans[1]}};
    return treadle_select(cases, 3, TREADLE_FOREVER);
}

GO_TEST(the_cases_that_lost_leave_later_waiters_reachable, .procs = 1, .debug = NO_PREEMPTION) {
    make_chans(0, 0, 0, 0);
    call selector;
    call receiver;
    begin_call(&selector, select_with_a_duplicate, NULL);
    begin_call(&receiver, receive_int, chans[0]);
    put_int(chans[1], 1);
    assert_result(end_call(&selector), 2);
    put_int(chans[0], 2);
    assert_result(end_call(&receiver), 2);
    release_chans();
}

static void try_both(void *unused) {
    (void)unused;
    treadle_case cases[] = {{.chan = chans[0]}, {.chan = chans[1]}};
    assert_at_least(treadle_select(cases, 2, TREADLE_NOW), 0);
}

/* At each moment one of the two is ready, though not always the same one. */
GO_TEST(a_try_sees_all_its_channels_at_one_moment) {
    for (int round = 0; round < SCALED(20000); round++) {
        make_chans(1, 1, 0, 0);
        put_int(chans[0], 1);
        spawn(try_both, NULL);
        for (volatile int delay = 0; delay < round % 2000; delay++) {
        }
        assert_ok(round % 2 ? treadle_chan_close(chans[1])
                            : treadle_chan_send(chans[1], &round, TREADLE_NOW));
        treadle_chan_recv(chans[0], NULL, TREADLE_NOW);
        join_all();
        release_chans();
    }
}

enum { STRESS_VALUES = 5000 };
static _Atomic int64_t balance;

/* Moves STRESS_VALUES through each channel that it has a case for. */
static void move_values(void *arg) {
    treadle_op op = number_of(arg) % 2 ? TREADLE_SEND : TREADLE_RECV;
    int only = number_of(arg) / 2;
    int moved[4] = {0};
    int values[4] = {1, 1, 1, 1};
    treadle_case cases[4];
    for (int i = 0; i < 4; i++)
        cases[i] = (treadle_case){only >= 4 || only == i ? chans[i] : NULL, op, &values[i], 0};
    for (int left = (only >= 4 ? 4 : 1) * STRESS_VALUES; left > 0; left--) {
        int i = only;
        if (only >= 4)
            i = treadle_select(cases, 4, TREADLE_FOREVER);
        else if (op == TREADLE_SEND)
            put_int(chans[i], values[i]);
        else
            values[i] = take_int(chans[i]);
        assert_in_range(i, 0, 3);
        balance += op == TREADLE_SEND ? values[i]++ : -values[i];
        if (++moved[i] == STRESS_VALUES)
            cases[i].chan = NULL;
    }
}

GO_TEST(selects_and_plain_calls_share_channels) {
    make_chans(0, 0, 2, 3);
    spawn_many(2 * 6, move_values);
    join_all();
    assert_result(balance, 0);
    release_chans();
}

enum { MANY = 100000 };

static void send_to_some(void *arg) {
    const treadle_case *cases = arg;
    for (int i = 0; i < MANY; i += MANY / 4 - 1)
        put_int(cases[i].chan, i);
}

GO_TEST(a_hundred_thousand_cases_work, .procs = 2) {
    int value = 0;
    treadle_case *cases = calloc(MANY, sizeof *cases);
    assert_non_null(cases);
    for (int i = 0; i < MANY; i++)
        cases[i] = (treadle_case){new_int_chan(0), TREADLE_RECV, &value, 0};
    spawn(send_to_some, cases);
    for (int i = 0; i < MANY; i += MANY / 4 - 1) {
        assert_result(treadle_select(cases, MANY, TREADLE_FOREVER), i);
        assert_result(value, i);
    }
    join_all();
    for (int i = 0; i < MANY; i++)
        treadle_chan_release(cases[i].chan);
    free(cases);
}

enum { CROWD = SCALED(400000) };

static int send_on_any(void *cases) {
    return treadle_select(cases, CROWD, TREADLE_FOREVER);
}

/* The sender has not run since, so it is still in every queue. A survey for each would take
 * minutes.
 */
GO_TEST(a_wide_select_passes_over_waits_that_have_ended, .procs = 1, .debug = NO_PREEMPTION) {
    static treadle_case sends[CROWD], receives[CROWD];
    for (int i = 0; i < CROWD; i++) {
        sends[i] = (treadle_case){.chan = treadle_chan_new(0, 0), .op = TREADLE_SEND};
        receives[i] = (treadle_case){.chan = sends[i].chan, .op = TREADLE_RECV};
    }
    treadle_group *sender = new_group(TREADLE_FOREVER);
    assert_ok(treadle_group_go(sender, send_on_any, sends));
    treadle_yield();
    treadle_group_cancel(sender);
    assert_result(treadle_select(receives, CROWD, TREADLE_NOW), -ETIMEDOUT);
    assert_result(treadle_group_join(sender), -ECANCELED);
    for (int i = 0; i < CROWD; i++)
        treadle_chan_release(sends[i].chan);
}
