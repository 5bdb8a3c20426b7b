/* Under constant collection and preemption, an object that only one kind of root reaches survives;
 * and is reclaimed once that root has gone. */
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "objects.h"

enum { HOLDERS = 24, COLLECTIONS = 8 };

static atomic_int holding, checked;
static atomic_bool released;
static treadle_chan *gate;

static void keep_collecting(void *unused) {
    (void)unused;
    while (!stopping()) {
        collect_and_churn();
        assert_ok(treadle_sleep(100 * TREADLE_US)); /* The collector's lock is not fair. */
    }
}

static void begin(void) {
    assert_ok(treadle_gc_init());
    gate = treadle_chan_new(0, 0);
    spawn(keep_collecting, NULL);
}

static void await_collections(void) {
    wipe_dead_stack();
    GC_word until = GC_get_gc_no() + COLLECTIONS;
    collect_and_churn();
    assert_eventually(GC_get_gc_no() >= until);
}

static void check(void *it) {
    check_object(it);
    checked++;
}

/* A conservative collector may keep a few. */
static void end(void) {
    assert_eventually(checked == HOLDERS);
    stop_and_join_all();
    wipe_dead_stack();
    assert_eventually((collect_and_churn(), objects_finalized() >= objects_made() / 2));
}

static void (*hold)(void);

static void hold_on_stack(void *unused) {
    (void)unused;
    object *in_register = new_object();
    object *volatile in_frame = new_object();
    wipe_dead_stack();
    holding++;
    hold();
    check_object(in_frame);
    check(in_register);
}

static int pipe_ends[2];

static void survive(void (*how)(void)) {
    begin();
    assert_ok(pipe(pipe_ends));
    hold = how;
    spawn_many(HOLDERS, hold_on_stack);
    assert_eventually(holding == HOLDERS);
    await_collections();
    assert_result(objects_finalized(), 0);
    released = true;
    assert_ok(treadle_chan_close(gate));
    assert_ok(close(pipe_ends[1]));
    end();
}

static void park(void) {
    assert_result(treadle_chan_recv(gate, NULL, TREADLE_FOREVER), -EPIPE);
}

TEST(a_parked_stack, WITH_GC) {
    survive(park);
}

static void compute(void) {
    while (!released) {
    }
}

TEST(a_running_or_preempted_stack, WITH_GC) {
    survive(compute);
}

static void keep_switching(void) {
    while (!released)
        treadle_yield();
}

TEST(a_stack_that_keeps_switching, WITH_GC) {
    survive(keep_switching);
}

static void block(void) {
    char byte;
    assert_result(read(pipe_ends[0], &byte, 1), 0);
}

TEST(a_stack_in_a_system_call, WITH_GC) {
    survive(block);
}

static void *block_for_the_collector(void *unused) {
    block();
    return unused;
}

static void block_unsignalled(void) {
    GC_do_blocking(block_for_the_collector, NULL);
}

TEST(a_stack_in_gc_do_blocking, WITH_GC) {
    survive(block_unsignalled);
}

static void *compute_and_check(void *unused) {
    object *it = new_object();
    compute();
    check_object(it);
    return unused;
}

static void *call_back(void *unused) {
    return GC_call_with_gc_active(compute_and_check, unused);
}

static void compute_in_callback(void) {
    GC_do_blocking(call_back, NULL);
}

TEST(a_stack_in_a_callback_from_gc_do_blocking, WITH_GC) {
    survive(compute_in_callback);
}

static void park_locked(void) {
    treadle_lock_thread(); /* The thread ends with the goroutine. */
    park();
}

TEST(a_stack_that_is_locked_to_its_thread, WITH_GC) {
    survive(park_locked);
}

static void block_in_handler(int signal) {
    (void)signal;
    char byte;
    (void)!read(pipe_ends[0], &byte, 1);
}

static void take_a_signal(void) {
    struct sigaction action = {.sa_handler = block_in_handler, .sa_flags = SA_ONSTACK | SA_RESTART};
    assert_ok(sigaction(SIGUSR1, &action, NULL));
    assert_ok(raise(SIGUSR1));
}

TEST(a_stack_under_a_handler_of_the_programs, WITH_GC) {
    survive(take_a_signal);
}

static treadle_local local;

static void hold_in_local(void *unused) {
    (void)unused;
    assert_ok(treadle_local_set(&local, new_object()));
    wipe_dead_stack();
    holding++;
    park();
    check(treadle_local_get(&local));
}

TEST(a_goroutine_local, WITH_GC) {
    begin();
    spawn_many(HOLDERS, hold_in_local);
    assert_eventually(holding == HOLDERS);
    await_collections();
    assert_ok(treadle_chan_close(gate));
    end();
}

static __attribute__((noinline)) void send_one(treadle_chan *chan) {
    object *it = new_object();
    assert_ok(treadle_chan_send(chan, &it, TREADLE_FOREVER));
}

static __attribute__((noinline)) void receive_one(treadle_chan *chan) {
    object *it = NULL;
    assert_ok(treadle_chan_recv(chan, &it, TREADLE_FOREVER));
    check(it);
}

TEST(a_value_in_a_channel, WITH_GC) {
    begin();
    treadle_chan *chan = treadle_chan_new(sizeof(object *), HOLDERS);
    for (int i = 0; i < HOLDERS; i++)
        send_one(chan);
    await_collections();
    for (int i = 0; i < HOLDERS; i++)
        receive_one(chan);
    end(); /* The channel is still there. */
    treadle_chan_release(chan);
}

static void check_copy(void *copy) {
    check(*(object **)copy);
}

static int check_as_member(void *it) {
    check(it);
    return 0;
}

static __attribute__((noinline)) void start_one(treadle_group *group, int way) {
    object *it = new_object();
    treadle_attr copying = {.arg_size = sizeof(object *)};
    assert_ok(way == 0   ? treadle_go(check, it)
              : way == 1 ? treadle_go_with(&copying, check_copy, &it)
                         : treadle_group_go(group, check_as_member, it));
}

static int start_and_collect(void *unused) {
    (void)unused;
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    for (int i = 0; i < HOLDERS; i++)
        start_one(group, i % 3);
    wipe_dead_stack();
    collect_and_churn();
    assert_result(checked, 0);
    return treadle_group_join(group);
}

/* With no markers to wait for, the collector never blocks, and so keeps the only P. */
TEST(an_argument_before_the_start, .procs = 1, .debug = NO_PREEMPTION, WITH_GC) {
    GC_set_markers_count(1);
    assert_ok(treadle_gc_init());
    assert_ok(treadle_run(start_and_collect, NULL));
    end();
}

static treadle_timer *timers[HOLDERS];

static __attribute__((noinline)) void call_later(treadle_timer **out, int64_t ns) {
    assert_ok(treadle_after_func(out, ns, check, new_object()));
}

TEST(the_argument_of_an_owned_timer, WITH_GC) {
    begin();
    for (int i = 0; i < HOLDERS; i++)
        call_later(&timers[i], 3600 * TREADLE_SEC);
    await_collections();
    for (int i = 0; i < HOLDERS; i++)
        assert_true(treadle_timer_reset(timers[i], 0));
    assert_eventually(checked == HOLDERS);
    for (int i = 0; i < HOLDERS; i++)
        treadle_timer_free(timers[i]);
    end();
}

TEST(the_argument_of_an_unowned_timer, WITH_GC) {
    begin();
    for (int i = 0; i < HOLDERS; i++)
        call_later(NULL, (i + 1) * 10 * TREADLE_MS);
    await_collections();
    end();
}

static int hold_in_hook(void *unused) {
    (void)unused;
    treadle_cancel_hook *hook = treadle_cancel_hook_add(check, new_object());
    wipe_dead_stack();
    holding++;
    assert_result(treadle_sleep(INT64_MAX), -ECANCELED);
    return !treadle_cancel_hook_remove(hook);
}

TEST(the_argument_of_a_cancel_hook, WITH_GC) {
    begin();
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    for (int i = 0; i < HOLDERS; i++)
        assert_ok(treadle_group_go(group, hold_in_hook, NULL));
    assert_eventually(holding == HOLDERS);
    await_collections();
    treadle_group_cancel(group);
    assert_ok(treadle_group_join(group));
    end();
}

static void relay(void *it) {
    treadle_chan *chan = treadle_chan_new(sizeof(object *), 1);
    check_object(it);
    if (released) {
        checked++;
    } else {
        send_one(chan);
        assert_ok(treadle_chan_recv(chan, &it, TREADLE_FOREVER));
        assert_ok(objects_made() % 4 ? treadle_go(relay, it)
                                     : treadle_after_func(NULL, TREADLE_US, relay, it));
    }
    treadle_chan_release(chan);
}

TEST(a_pointer_on_its_way_between_roots, WITH_GC) {
    begin();
    for (int i = 0; i < HOLDERS; i++)
        assert_ok(treadle_go(relay, new_object()));
    for (int i = 0; i < 5; i++)
        await_collections();
    released = true;
    end();
}
