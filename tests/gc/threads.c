/* A thread that starts or ends may be stopped in a handler. A scan from its signal stack up to the
 * base of its own stack would cross a guard. */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <treadle/collector.h>
#include <unistd.h>

#include "objects.h"

static atomic_int worker;
static atomic_bool is_in_handler, may_end;
static int pipe_ends[2];

static void block_in_handler(int signal) {
    (void)signal;
    is_in_handler = true;
    char byte;
    (void)!read(pipe_ends[0], &byte, 1);
}

static void trap_worker(void *unused) {
    (void)unused;
    assert_ok(pipe(pipe_ends));
    struct sigaction action = {.sa_handler = block_in_handler, .sa_flags = SA_ONSTACK | SA_RESTART};
    assert_ok(sigaction(SIGUSR1, &action, NULL));
    assert_ok(syscall(SYS_tgkill, getpid(), (int)worker, SIGUSR1));
    assert_eventually(is_in_handler);
}

static void collect_and_free_worker(void) {
    object *it = new_object();
    GC_word before = GC_get_gc_no();
    collect_and_churn();
    assert_at_least(GC_get_gc_no(), before + 1);
    check_object(it);
    assert_ok(close(pipe_ends[1]));
}

static void end_with_thread(void *unused) {
    (void)unused;
    treadle_lock_thread();
    worker = thread_id();
    while (!may_end) {
    }
}

static void do_nothing(void *unused) {
    (void)unused;
}

/* Under the collector's lock. Once the thread rests, that is all that it can sleep for. */
static void *trap_ending_worker(void *unused) {
    may_end = true;
    treadle_stats stats;
    assert_eventually(treadle_get_stats(&stats) == 0 && stats.goroutines == 0);
    assert_ok(treadle_stop_the_world(do_nothing, NULL));
    assert_eventually(thread_state(worker) == 'S');
    trap_worker(NULL);
    return unused;
}

TEST(a_locked_thread_ends_under_a_handler, WITH_GC) {
    assert_ok(treadle_gc_init());
    assert_ok(treadle_go(end_with_thread, NULL));
    assert_eventually(worker != 0);
    GC_call_with_alloc_lock(trap_ending_worker, NULL);
    collect_and_free_worker();
    assert_eventually(thread_state(worker) == 0);
}

static int note_thread(void *unused) {
    (void)unused;
    worker = thread_id();
    return 0;
}

static void *shut_down(void *unused) {
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    return unused;
}

TEST(the_runtime_ends_while_a_worker_is_in_a_handler, WITH_GC) {
    assert_ok(treadle_gc_init());
    assert_ok(treadle_run(note_thread, NULL));
    treadle_stats stats;
    assert_eventually(treadle_get_stats(&stats) == 0 && stats.goroutines == 0);
    assert_ok(treadle_stop_the_world(trap_worker, NULL)); /* So it holds none of the locks. */
    int threads_before = count_threads();
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, shut_down, NULL));
    assert_eventually(count_threads() < threads_before);
    collect_and_free_worker();
    assert_ok(pthread_join(thread, NULL));
}

static atomic_int bare_calls;

static void require_no_signal_stack(void) {
    stack_t stack;
    assert_ok(sigaltstack(NULL, &stack));
    assert_result(stack.ss_flags, SS_DISABLE);
    bare_calls++;
}

static void *begin_with_no_signal_stack(void *base) {
    require_no_signal_stack();
    return base;
}

TEST(a_thread_has_no_signal_stack_as_it_registers_and_unregisters) {
    assert_ok(treadle_collector_attach(&(treadle_collector){
        .allocate = malloc,
        .free = free,
        .thread_begin = begin_with_no_signal_stack,
        .thread_end = require_no_signal_stack,
    }));
    assert_ok(treadle_run(note_thread, NULL));
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    assert_at_least(bare_calls, 2);
}
