/* Once. */
#include "calls.h"

static treadle_once onces[2000];
static int runs[COUNT_OF(onces)];

static void count_run(void *count) {
    if (((int *)count - runs) % 2)
        treadle_yield();
    ++*(int *)count;
}

static void pass_through_all(void *unused) {
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(onces); i++) {
        treadle_once_do(&onces[i], count_run, &runs[i]);
        assert_result(runs[i], 1);
    }
}

TEST(it_runs_once_and_every_caller_sees_that) {
    spawn_many(10, pass_through_all);
    pass_through_all(NULL);
    join_all();
    (treadle_once_do)(&onces[0], count_run, &runs[0]); /* The function, as bindings call it. */
    assert_result(runs[0], 1);
}

static void pass_gate(void *gate) {
    runs[0] += take_int(gate);
}

static int pass_gate_once(void *gate) {
    treadle_once_do(&onces[0], pass_gate, gate);
    return runs[0];
}

GO_TEST(even_a_cancelled_caller_waits_for_the_function, .procs = 1, .debug = NO_PREEMPTION) {
    treadle_chan *gate = new_int_chan(0);
    call first;
    call second;
    begin_call(&first, pass_gate_once, gate);
    begin_call(&second, pass_gate_once, gate);
    treadle_group_cancel(second.group);
    assert_true(is_waiting(&second));
    put_int(gate, 7);
    assert_result(end_call(&first), 7);
    assert_result(end_call(&second), 7);
    treadle_chan_release(gate);
}
