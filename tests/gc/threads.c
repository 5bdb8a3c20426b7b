/* Threads that start, end or are not registered. A scan from one stack up to the base of another
 * would cross a guard. */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <treadle/collector.h>
#include <unistd.h>

#include "objects.h"

#include <gc/gc_mark.h>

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

/* With no wait, whose end might need a new thread, and so the collector's lock. */
static void await_leave_to_end(void) {
    while (!may_end) {
    }
}

static void end_with_thread(void *unused) {
    (void)unused;
    treadle_lock_thread();
    worker = thread_id();
    await_leave_to_end();
}

static void do_nothing(void *unused) {
    (void)unused;
}

static void let_threads_end(void) {
    may_end = true;
    treadle_stats stats;
    assert_eventually(treadle_get_stats(&stats) == 0 && stats.goroutines == 0);
    assert_ok(treadle_stop_the_world(do_nothing, NULL));
}

/* Under the collector's lock. Once the thread rests, that is all that it can sleep for. */
static void *trap_ending_worker(void *unused) {
    let_threads_end();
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

static atomic_int collector;

static void *collect_in_thread(void *unused) {
    collector = thread_id();
    object *it = new_object();
    collect_and_churn();
    check_object(it);
    return unused;
}

#ifdef __x86_64__
enum { TRAP_FLAG = 0x100 };

static void begin_single_steps(void) {
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
}

static void end_single_steps(ucontext_t *context) {
    context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}
#else
static void begin_single_steps(void) {
    skip_test("only on x86-64 can a thread step itself");
}

static void end_single_steps(ucontext_t *context) {
    (void)context;
}
#endif

static void block_when_between_stacks(int signal, siginfo_t *info, void *context) {
    (void)info;
    if (treadle_id() == 0) {
        end_single_steps(context);
        block_in_handler(signal);
    }
}

static void end_step_by_step(void *unused) {
    (void)unused;
    begin_single_steps();
}

static void *note_and_shut_down(void *unused) {
    worker = thread_id();
    return shut_down(unused);
}

TEST(the_runtime_ends_while_a_worker_is_on_a_spent_stack, WITH_GC) {
    skip_if(UNDER_SANITIZER, "a sanitizer's own code would be stepped through");
    assert_ok(treadle_gc_init());
    assert_ok(pipe(pipe_ends));
    struct sigaction action = {.sa_sigaction = block_when_between_stacks,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
    assert_ok(sigaction(SIGTRAP, &action, NULL));
    assert_ok(treadle_go(end_step_by_step, NULL));
    assert_eventually(is_in_handler);
    pthread_t threads[2];
    assert_ok(pthread_create(&threads[0], NULL, note_and_shut_down, NULL));
    assert_eventually(worker && thread_state(worker) == 'S');
    assert_ok(pthread_create(&threads[1], NULL, collect_in_thread, NULL));
    assert_eventually(collector && thread_state(collector) != 'R');
    assert_ok(close(pipe_ends[1]));
    assert_ok(pthread_join(threads[0], NULL) | pthread_join(threads[1], NULL));
}

static atomic_int raised;

/* As GC_call_with_gc_active does, if the goroutine's stack lies above its thread's. */
static void *raise_stack_base(void *base) {
    GC_set_stackbottom(NULL, &(struct GC_stack_base){.mem_base = base});
    return NULL;
}

static void *on_main_stack;

static void raise_and_end(void *keeps_thread) {
    treadle_lock_thread();
    GC_call_with_alloc_lock(raise_stack_base, on_main_stack);
    raised++;
    await_leave_to_end();
    if (!number_of(keeps_thread))
        treadle_unlock_thread();
}

TEST(a_thread_idles_or_ends_after_the_collector_has_moved_its_base, WITH_GC) {
    assert_ok(treadle_gc_init());
    on_main_stack = __builtin_frame_address(0);
    spawn_many(2, raise_and_end);
    assert_eventually(raised == 2);
    GC_set_start_callback(let_threads_end);
    GC_word before = GC_get_gc_no();
    GC_gcollect();
    assert_at_least(GC_get_gc_no(), before + 1);
}

static void make_channels(void *unused) {
    (void)unused;
    for (int i = 0; i < 64; i++)
        assert_non_null(treadle_chan_new(1, 1024 * 1024));
}

static void *make_channels_at_end(void *unused) {
    static treadle_local key = {make_channels};
    assert_ok(treadle_local_set(&key, &key));
    return unused;
}

TEST(a_thread_that_has_finished_may_make_channels, WITH_GC) {
    assert_ok(treadle_gc_init());
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, make_channels_at_end, NULL));
    assert_ok(pthread_join(thread, NULL));
}

static void *make_channels_unregistered(void *unused) {
    sigset_t all;
    assert_ok(sigfillset(&all) | (pthread_sigmask)(SIG_BLOCK, &all, NULL));
    make_channels(unused);
    assert_false(GC_thread_is_registered());
    return unused;
}

#undef pthread_create
#undef pthread_join

TEST(a_thread_that_is_not_registered_may_make_channels, WITH_GC) {
    assert_ok(treadle_gc_init());
    GC_set_finalize_on_demand(true);
    for (int i = 0; i < 100; i++)
        (void)new_object();
    wipe_dead_stack();
    GC_gcollect();
    GC_set_finalize_on_demand(false);
    assert_true(GC_should_invoke_finalizers());

    GC_word before = GC_get_gc_no();
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, make_channels_unregistered, NULL));
    assert_ok(pthread_join(thread, NULL));
    assert_at_least(GC_get_gc_no(), before + 1); /* It does not hold collections off. */
}

static atomic_int closer;
static atomic_bool is_collecting, is_closing;

static void *shut_down_at_once(void *unused) {
    closer = thread_id();
    assert_eventually(is_collecting);
    is_closing = true;
    assert_ok(treadle_shutdown(treadle_after(0)));
    return unused;
}

static void await_closer(GC_EventType event) {
    if (event == GC_EVENT_MARK_START && closer) {
        is_collecting = true;
        assert_eventually(is_closing && thread_state(closer) == 'S');
    }
}

/* Or one collection after another would put it off for good. */
TEST(a_shutdown_may_begin_during_a_collection, WITH_GC) {
    GC_set_on_collection_event(await_closer);
    assert_ok(treadle_gc_init());
    assert_at_least(treadle_procs(), 1);
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, shut_down_at_once, NULL));
    assert_eventually(closer != 0);
    GC_gcollect();
    closer = 0;
    assert_ok(pthread_join(thread, NULL));
}

static atomic_int bare_calls;

static void require_no_signal_stack(void) {
    stack_t stack;
    assert_ok(sigaltstack(NULL, &stack));
    assert_result(stack.ss_flags, SS_DISABLE);
    bare_calls++;
}

static void ignore_base(void *token, void *base) {
    (void)token;
    (void)base;
}

static void *begin_with_no_signal_stack(void *base) {
    require_no_signal_stack();
    return base;
}

TEST(a_thread_has_no_signal_stack_as_it_registers_and_unregisters) {
    skip_if(UNDER_ASAN, "it gives each thread a signal stack");
    assert_ok(treadle_collector_attach(&(treadle_collector){
        .allocate = malloc,
        .free = free,
        .thread_begin = begin_with_no_signal_stack,
        .thread_end = require_no_signal_stack,
        .set_stack_base = ignore_base,
    }));
    assert_ok(treadle_run(note_thread, NULL));
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    assert_at_least(bare_calls, 2);
}
