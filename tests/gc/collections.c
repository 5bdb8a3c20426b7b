/* When collections happen, what they reclaim, and what they leave alone. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "objects.h"

enum { MIB = 1024 * 1024 };

static treadle_stats stats_now(void) {
    treadle_stats stats;
    assert_ok(treadle_get_stats(&stats));
    return stats;
}

static void make_garbage(void *unused) {
    (void)unused;
    for (int i = 0; i < 50 * 1024; i++)
        assert_non_null(GC_MALLOC(512));
}

/* Loops keep each P wanted, so goroutines lose theirs while they hold the collector's lock. */
TEST(the_heap_stays_bounded_though_collectors_are_preempted, .procs = 2, .debug = "slice=50",
     WITH_GC) {
    assert_ok(treadle_gc_init());
    spawn_many(2, spin);
    spawn_many(12, make_garbage);
    assert_eventually(GC_get_total_bytes() >= 300 * (size_t)MIB);
    stop_and_join_all();
    assert_at_most(GC_get_heap_size(), 64 * MIB);
    assert_at_least(stats_now().preemptions, 1);
}

typedef struct cell {
    void *first;
    struct cell *rest;
} cell;

static void ignore_list(void *list, void *unused) {
    (void)list;
    (void)unused;
}

static __attribute__((noinline)) void drop_list(int length) {
    GC_disable(); /* Or the stack for marking would grow with the list. */
    cell *list = NULL;
    for (int i = 0; i < length; i++) {
        cell *head = GC_MALLOC(sizeof *head);
        *head = (cell){GC_MALLOC(sizeof *head), list};
        list = head;
    }
    GC_REGISTER_FINALIZER(list, ignore_list, NULL, NULL, NULL);
    GC_enable();
}

static void hold_and_switch(void *unused) {
    object *it = new_object();
    keep_yielding(unused);
    check_object(it);
}

/* The collector marks from such a list once the threads run again. When its stack for marking
 * overflows, it asks for the roots a second time. */
TEST(a_long_list_awaits_its_finalizer_while_goroutines_switch, .procs = 2, WITH_GC) {
    assert_ok(treadle_gc_init());
    GC_set_warn_proc(GC_ignore_warn_proc); /* It takes such an overflow for a cycle. */
    spawn_many(3, hold_and_switch);
    spawn_many(3, spin);
    assert_eventually(loops_started() == 6);
    for (int length = 10000; length <= 320000; length *= 2) {
        drop_list(length);
        wipe_dead_stack();
        collect_and_churn();
        collect_and_churn();
    }
    assert_result(objects_finalized(), 0);
    stop_and_join_all();
}

static int drop_objects(void *unused) {
    (void)unused;
    for (int i = 0; i < 100; i++)
        new_object();
    return 0;
}

TEST(an_idle_program_is_collected_each_period, WITH_GC) {
    assert_ok(treadle_gc_init());
    assert_ok(treadle_run(drop_objects, NULL));
    assert_result(stats_now().collections, 0);
    treadle_gc_set_period(10 * TREADLE_MS);
    assert_eventually(stats_now().collections >= 3);
    assert_eventually(objects_finalized() >= 90);
    assert_at_least(stats_now().collection_ns, 1);

    treadle_gc_set_period(0);
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
}

static void prolong_collection(GC_EventType event) {
    if (event == GC_EVENT_MARK_START)
        burn_cpu(20 * TREADLE_MS);
}

TEST(periodic_collections_do_not_pile_up, WITH_GC) {
    GC_set_on_collection_event(prolong_collection);
    assert_ok(treadle_gc_init());
    treadle_gc_set_period(TREADLE_MS);
    treadle_procs();
    assert_eventually(stats_now().collections >= 5);
    treadle_gc_set_period(0);
    treadle_stats stats = stats_now();
    assert_at_most(stats.started, stats.collections + 2);
}

static void quit_in_collection(GC_EventType event) {
    if (event == GC_EVENT_MARK_START && treadle_id() != 0) {
        assert_ok(kill(getpid(), SIGQUIT));
        burn_cpu(20 * TREADLE_MS);
    }
}

static void collect_and_wait(void *unused) {
    (void)unused;
    GC_gcollect();
    assert_ok(treadle_sleep(PATIENCE));
}

static void pause_beside_a_collection(void *unused) {
    assert_true(signal(SIGQUIT, SIG_DFL) != SIG_ERR);
    alarm(PATIENCE / TREADLE_SEC);
    GC_set_on_collection_event(quit_in_collection);
    assert_ok(treadle_gc_init());
    spawn(collect_and_wait, unused);
    for (;;)
        pause();
}

TEST(sigquit_may_land_on_a_thread_that_the_collector_has_stopped, WITH_GC) {
    child_result child = run_in_child(pause_beside_a_collection, NULL);
    assert_killed(child, SIGQUIT);
    assert_contains(child.err, "treadle: SIGQUIT: 1 goroutine\n");
}

static int collect(void *unused) {
    (void)unused;
    GC_gcollect();
    return 0;
}

TEST(a_collection_shows_on_the_timeline, WITH_GC) {
    assert_ok(treadle_gc_init());
    int fd = memfd_create("trace", MFD_CLOEXEC);
    char text[4096] = "";
    snprintf(text, sizeof text, "/proc/self/fd/%d", fd);
    assert_ok(treadle_trace_start(text));
    assert_ok(treadle_run(collect, NULL));
    assert_ok(treadle_trace_stop());
    assert_at_least(read(fd, text, sizeof text - 1), 1);
    assert_contains(text, "\"name\":\"collection\"");
}

static atomic_bool has_finished;

static void *keep_collecting(void *unused) {
    while (!has_finished)
        collect_and_churn();
    return unused;
}

static int use_an_object(void *it) {
    treadle_yield();
    check_object(it);
    return 0;
}

TEST(the_runtime_restarts_while_another_thread_collects, WITH_GC) {
    assert_ok(treadle_gc_init());
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, keep_collecting, NULL));
    for (int life = 0; life < 10; life++) {
        assert_ok(treadle_run(use_an_object, new_object()));
        assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    }
    has_finished = true;
    assert_ok(pthread_join(thread, NULL));
}

static void do_nothing(void *unused) {
    (void)unused;
}

static void stop_and_dump(void *unused) {
    FILE *nowhere = fopen("/dev/null", "we");
    for (int i = 0; i < 10; i++) {
        assert_ok(treadle_stop_the_world(do_nothing, unused));
        assert_ok(treadle_dump(nowhere));
    }
    assert_ok(fclose(nowhere));
}

TEST(collections_take_turns_with_other_stops_of_the_world, .procs = 4, WITH_GC) {
    assert_ok(treadle_gc_init());
    spawn_many(2, make_garbage);
    spawn_many(2, stop_and_dump);
    join_all();
    assert_at_least(stats_now().collections, 1);
}

static void init_too_late(void *unused) {
    (void)unused;
    assert_result(treadle_gc_init(), -EBUSY);
}

static void init_after_a_channel(void *unused) {
    treadle_chan_release(treadle_chan_new(0, 0));
    init_too_late(unused);
}

TEST(a_late_start_is_refused) {
    child_result children[] = {go_in_child(init_too_late, NULL),
                               run_in_child(init_after_a_channel, NULL)};
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        assert_exited(children[i], 0);
        assert_contains(children[i].err, "must come before any other Treadle call");
    }
}

TEST(a_second_start_does_nothing, WITH_GC) {
    assert_ok(treadle_gc_init());
    assert_ok(treadle_run(collect, NULL));
    assert_ok(treadle_gc_init());
    assert_ok(treadle_run(use_an_object, new_object()));
}

static void wait_for_ever(void *unused) {
    assert_ok(treadle_gc_init());
    assert_ok(treadle_run(collect, unused));
    treadle_chan_recv(NULL, NULL, TREADLE_FOREVER);
}

TEST(the_collectors_threads_hide_no_deadlock) {
    child_result child = run_in_child(wait_for_ever, NULL);
    assert_exited(child, 2);
    assert_contains(child.err, "deadlock");
}

static void start_and_fork(void *unused) {
    assert_ok(treadle_gc_init());
    assert_exited(run_in_child(wait_for_ever, unused), 2);
}

TEST(a_child_of_fork_does_not_count_its_parents_markers) {
    assert_exited(run_in_child(start_and_fork, NULL), 0);
}

static void collect_and_yield(void *unused) {
    (void)unused;
    for (int i = 0; i < 3; i++) {
        collect_and_churn();
        treadle_yield();
    }
}

static void collect_in_turns(void *unused) {
    (void)unused;
    assert_ok(treadle_gc_init());
    spawn_many(20, collect_and_yield);
    join_all();
}

TEST(a_seed_switches_no_goroutine_that_is_collecting, .debug = "seed=1,patience=10000") {
    child_result child = run_in_child(collect_in_turns, NULL);
    assert_exited(child, 0);
    assert_string_equal(child.err, "");
}
