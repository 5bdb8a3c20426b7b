/* Calls on cancellation. */
#include <unistd.h>

#include "calls.h"

static atomic_int calls;

static void count_call(void *unused) {
    (void)unused;
    assert_ok(treadle_cancelled());
    calls++;
}

static treadle_cancel_hook *new_hook(void (*fn)(void *), void *arg) {
    treadle_cancel_hook *hook = treadle_cancel_hook_add(fn, arg);
    assert_non_null(hook);
    return hook;
}

static void interrupt_read(void *fd) {
    assert_result(write(*(int *)fd, "", 1), 1);
}

static int block_in_the_kernel(void *unused) {
    (void)unused;
    int ends[2];
    assert_ok(pipe(ends));
    treadle_cancel_hook *hook = new_hook(interrupt_read, &ends[1]);
    assert_result(read(ends[0], &(char){0}, 1), 1);
    assert_true(treadle_cancel_hook_remove(hook));
    assert_ok(close(ends[0]) | close(ends[1]));
    return treadle_cancelled();
}

static int block_in_a_child_group(void *unused) {
    treadle_group *child = new_group(TREADLE_FOREVER);
    assert_ok(treadle_group_go(child, block_in_the_kernel, unused));
    return treadle_group_join(child);
}

GO_TEST(a_hook_interrupts_a_foreign_call) {
    treadle_group *group = new_group(treadle_after(2 * TREADLE_MS));
    assert_ok(treadle_group_go(group, block_in_a_child_group, NULL));
    assert_result(treadle_group_join(group), -ETIMEDOUT);
    assert_result(call_cancelled(block_in_the_kernel, NULL), -ECANCELED);
}

static int add_and_remove(void *shielded) {
    treadle_shield(shielded);
    return treadle_cancel_hook_remove(new_hook(count_call, NULL));
}

TEST(it_does_not_run_without_a_cancel_that_the_caller_sees) {
    assert_ok(add_and_remove(NULL));
    assert_ok(treadle_run(add_and_remove, NULL));
    assert_ok(call_cancelled(add_and_remove, &calls));
    treadle_group *group = new_group(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, add_and_remove, NULL));
    assert_ok(treadle_group_wait(group, TREADLE_FOREVER));
    treadle_group_cancel(group);
    assert_ok(treadle_group_join(group));
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_result(calls, 0);
}

static void pass_gate(void *gate) {
    calls += take_int(gate);
}

static int remove_once_cancelled(void *gate) {
    treadle_cancel_hook *hook = new_hook(pass_gate, gate);
    sleep_until_cancelled(NULL);
    assert_true(treadle_cancel_hook_remove(hook));
    return calls;
}

GO_TEST(removal_waits_for_the_function_and_a_cancel_does_not, .procs = 1, .debug = NO_PREEMPTION) {
    treadle_chan *gate = new_int_chan(0);
    call member;
    begin_call(&member, remove_once_cancelled, gate);
    treadle_group_cancel(member.group);
    treadle_group_cancel(member.group);
    assert_true(is_waiting(&member));
    put_int(gate, 5);
    assert_result(end_call(&member), 5);
    treadle_chan_release(gate);
}

static void mark(void *flag) {
    ++*(int *)flag;
}

static int hook_until_one_runs(void *unused) {
    (void)unused;
    for (int runs = 0; runs == 0; treadle_yield()) {
        bool was_cancelled = treadle_cancelled();
        bool ran = treadle_cancel_hook_remove(new_hook(mark, &runs));
        assert_result(runs, ran);
        assert_true(ran || !was_cancelled);
    }
    return 0;
}

GO_TEST(removal_tells_the_truth_when_it_races_with_a_cancel) {
    for (int round = 0; round < 1000; round++) {
        treadle_group *group = new_group(treadle_after(round % 50 * TREADLE_US));
        for (int i = 0; i < 3; i++)
            assert_ok(treadle_group_go(group, hook_until_one_runs, NULL));
        assert_ok(treadle_group_join(group));
    }
}
