/* One group: results, deadlines, waiting and limits. */
#include "calls.h"

static treadle_group *group;
static atomic_int ran;

static int return_number(void *number) {
    ran++;
    return number_of(number);
}

static int fail_once_cancelled(void *number) {
    assert_result(sleep_until_cancelled(NULL), -ECANCELED);
    return return_number(number);
}

TEST(a_join_waits_for_all_and_gives_zero) {
    assert_ok(treadle_group_join(new_group(TREADLE_FOREVER)));
    group = new_group(treadle_after(AN_HOUR));
    for (int i = 0; i < 1000; i++)
        assert_ok(treadle_group_go(group, return_number, NULL));
    assert_ok(treadle_group_cancelled(group));
    assert_ok(treadle_group_join(group));
    assert_result(ran, 1000);
}

GO_TEST(the_first_failure_cancels_the_rest_and_is_the_result) {
    group = new_group(TREADLE_FOREVER);
    for (int i = 0; i < 100; i++)
        assert_ok(treadle_group_go(group, fail_once_cancelled, (void *)1));
    assert_ok(treadle_group_go(group, return_number, (void *)42));
    assert_ok(treadle_group_wait(group, TREADLE_FOREVER));
    assert_result(treadle_group_cancelled(group), -ECANCELED);
    assert_ok(treadle_cancelled()); /* The creator is no member. */
    assert_result(treadle_group_join(group), 42);
    assert_result(ran, 101);
}

static int join_after(treadle_deadline deadline, bool cancel, int (*fn)(void *), void *arg) {
    group = new_group(deadline);
    assert_ok(treadle_group_go(group, fn, arg));
    if (cancel)
        treadle_group_cancel(group);
    return treadle_group_join(group);
}

GO_TEST(the_result_tells_a_deadline_from_a_cancel) {
    treadle_deadline soon = treadle_after(2 * TREADLE_MS);
    assert_result(join_after(soon, false, sleep_until_cancelled, NULL), -ETIMEDOUT);
    assert_at_least(treadle_now(), soon.ns);
    assert_result(join_after(treadle_after(AN_HOUR), true, sleep_until_cancelled, NULL),
                  -ECANCELED);
    assert_result(join_after(TREADLE_NOW, true, sleep_until_cancelled, NULL), -ETIMEDOUT);
    assert_result(join_after(treadle_after(1000), false, fail_once_cancelled, (void *)7), 7);
    assert_ok(join_after(treadle_after(1000), false, fail_once_cancelled, NULL));
}

static int outstay_the_deadline(void *unused) {
    treadle_group_cancel(group);
    treadle_deadline deadline = treadle_current_deadline();
    bool cancelled_first = treadle_now() < deadline.ns;
    treadle_shield(true);
    assert_ok(treadle_sleep(deadline.ns - treadle_now() + 2 * TREADLE_MS));
    *(bool *)unused = cancelled_first;
    return -ECANCELED;
}

GO_TEST(the_first_cause_stands) {
    bool cancelled_first = false;
    int result = 0;
    for (int64_t ns = 2 * TREADLE_MS; !cancelled_first; ns *= 2)
        result = join_after(treadle_after(ns), false, outstay_the_deadline, &cancelled_first);
    assert_result(result, -ECANCELED);
}

static int check_cancelled(void *unused) {
    (void)unused;
    return treadle_cancelled();
}

static int compute_until_cancelled(void *unused) {
    while (check_cancelled(unused) == 0) {
    }
    return treadle_cancelled();
}

GO_TEST(a_deadline_reaches_code_that_only_computes) {
    assert_result(join_after(treadle_after(TREADLE_MS), false, compute_until_cancelled, NULL),
                  -ETIMEDOUT);
    assert_result(join_after(treadle_after(-1), false, check_cancelled, NULL), -ETIMEDOUT);
}

static int add_two_more(void *depth) {
    for (int i = 0; i < 2 && number_of(depth) > 0; i++)
        assert_ok(treadle_group_go(group, add_two_more, (void *)(intptr_t)(number_of(depth) - 1)));
    return return_number(NULL);
}

GO_TEST(members_add_members_during_a_join_even_when_cancelled) {
    intptr_t depth = UNDER_TSAN ? 7 : 12;
    assert_ok(join_after(TREADLE_FOREVER, true, add_two_more, (void *)depth));
    assert_result(ran, (2 << depth) - 1);
}

static int add_up(void *arg) {
    const int *numbers = arg;
    return numbers[0] + numbers[99];
}

GO_TEST(attributes_apply_and_a_refused_member_does_not_count) {
    group = new_group(TREADLE_FOREVER);
    treadle_group_set_limit(group, 1);
    int numbers[100] = {[0] = 1, [99] = 2};
    treadle_attr attr = {.stack_size = SIZE_MAX};
    assert_result(treadle_group_go_with(group, &attr, add_up, numbers), -ENOMEM);
    assert_ok(treadle_group_wait(group, TREADLE_NOW));
    attr = (treadle_attr){.arg_size = sizeof numbers};
    assert_ok(treadle_group_try_go(group, &attr, add_up, numbers, TREADLE_NOW));
    numbers[99] = 0;
    assert_result(treadle_group_join(group), 3);
}

static int wait_for_group(void *unused) {
    (void)unused;
    return treadle_group_wait(group, TREADLE_FOREVER);
}

GO_TEST(a_wait_neither_cancels_nor_frees) {
    treadle_chan *gate = new_int_chan(0);
    group = new_group(TREADLE_FOREVER);
    for (int round = 0; round < 2; round++) {
        assert_ok(treadle_group_go(group, receive_int, gate));
        assert_result(treadle_group_wait(group, TREADLE_NOW), -ETIMEDOUT);
        assert_result(treadle_group_wait(group, treadle_after(TREADLE_MS)), -ETIMEDOUT);
        assert_result(call_cancelled(wait_for_group, NULL), -ECANCELED);
        put_int(gate, 0);
        assert_ok(wait_for_group(NULL));
    }
    assert_ok(treadle_group_join(group));
    treadle_chan_release(gate);
}

GO_TEST(completion_is_a_case_of_a_select) {
    treadle_chan *gate = new_int_chan(0);
    group = new_group(TREADLE_FOREVER);
    treadle_chan *when_empty = treadle_group_finished(group);
    assert_result(receive_int(when_empty), -EPIPE);
    treadle_chan_release(when_empty);

    for (int round = 0; round < 100; round++) {
        assert_ok(treadle_group_go(group, receive_int, gate));
        assert_ok(treadle_group_go(group, receive_int, gate));
        treadle_chan *finished[] = {treadle_group_finished(group), treadle_group_finished(group)};
        int zero = 0;
        treadle_case cases[] = {{.chan = finished[0]}, {gate, TREADLE_SEND, &zero, 0}};
        assert_result(treadle_select(cases, 2, TREADLE_FOREVER), 1);
        assert_result(treadle_select(cases, 2, TREADLE_FOREVER), 1);
        assert_result(treadle_select(cases, 2, TREADLE_FOREVER), 0);
        assert_ok(treadle_group_wait(group, TREADLE_NOW));
        treadle_chan_release(finished[0]);
        assert_result(receive_int(finished[1]), -EPIPE);
        treadle_chan_release(finished[1]);
    }
    assert_ok(treadle_group_join(group));
    treadle_chan_release(gate);
}

static int count_company(void *most) {
    assert_at_most(++ran, number_of(most));
    treadle_yield();
    ran--;
    return 0;
}

static void add_many(void *unused) {
    (void)unused;
    for (int i = 0; i < 1000; i++)
        assert_ok(treadle_group_go(group, count_company, (void *)3));
}

TEST(a_limit_holds_against_many_who_add) {
    group = new_group(TREADLE_FOREVER);
    treadle_group_set_limit(group, 3);
    spawn_many(4, add_many);
    add_many(NULL);
    join_all();
    assert_ok(treadle_group_join(group));
}

static int add_one(void *unused) {
    return treadle_group_go(group, return_number, unused);
}

GO_TEST(waiting_for_room_ends_as_other_waits_do, .procs = 1, .debug = NO_PREEMPTION) {
    treadle_chan *gate = new_int_chan(0);
    group = new_group(TREADLE_FOREVER);
    treadle_group_set_limit(group, SIZE_MAX);
    treadle_group_set_limit(group, 1);
    assert_ok(treadle_group_go(group, receive_int, gate));
    assert_result(treadle_group_try_go(group, NULL, return_number, NULL, TREADLE_NOW), -ETIMEDOUT);
    assert_result(treadle_group_try_go(group, NULL, return_number, NULL, treadle_after(TREADLE_MS)),
                  -ETIMEDOUT);
    assert_result(call_cancelled(add_one, NULL), -ECANCELED);
    call adder;
    begin_call(&adder, add_one, NULL);
    assert_true(is_waiting(&adder));
    put_int(gate, 0);
    assert_ok(end_call(&adder));
    assert_ok(treadle_group_join(group));
    assert_result(ran, 1);
    treadle_chan_release(gate);
}

static int clean_up(void *unused) {
    assert_false(treadle_shield(true));
    assert_true(treadle_shield(true));
    assert_ok(treadle_cancelled());
    assert_ok(treadle_sleep(TREADLE_MS));
    treadle_group *helpers = new_group(TREADLE_FOREVER);
    assert_true(treadle_shield(false));
    assert_ok(treadle_group_go(helpers, check_cancelled, unused));
    assert_ok(treadle_group_join(helpers));
    return treadle_cancelled();
}

static int receive_shielded(void *chan) {
    treadle_shield(true);
    return receive_int(chan);
}

GO_TEST(a_shield_hides_cancellation_while_it_is_on, .procs = 1, .debug = NO_PREEMPTION) {
    assert_result(call_cancelled(clean_up, NULL), -ECANCELED);
    treadle_chan *chan = new_int_chan(0);
    call receiver;
    begin_call(&receiver, receive_shielded, chan);
    treadle_group_cancel(receiver.group);
    assert_true(is_waiting(&receiver));
    put_int(chan, 4);
    assert_result(end_call(&receiver), 4);
    treadle_chan_release(chan);
    assert_result(call_cancelled(check_cancelled, NULL), -ECANCELED); /* No shield is inherited. */
}

TEST(a_plain_thread_is_never_cancelled) {
    assert_ok(treadle_cancelled());
    assert_result(treadle_current_deadline().ns, INT64_MAX);
    assert_false(treadle_shield(true));
    assert_true(treadle_shield(false));
}
