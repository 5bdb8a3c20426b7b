/* The collector's signals, beside the program's handlers and the runtime's masks. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "objects.h"

enum { SIGNAL_STACK_SIZE = 256 * 1024 };

static atomic_bool is_in_handler;

/* Returns once the collector's signal has come, whether or not it was taken. */
static void await_stop_signal(int signal) {
    (void)signal;
    GC_word before = GC_get_gc_no();
    is_in_handler = true;
    sigset_t pending;
    do {
        sigpending(&pending);
    } while (!sigismember(&pending, GC_get_suspend_signal()) && GC_get_gc_no() == before);
}

static void *collect_beside_handler(void *unused) {
    assert_eventually(is_in_handler);
    collect_and_churn();
    return unused;
}

static int raise_beside_a_collection(void *signal) {
    object *it = new_object();
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, collect_beside_handler, NULL));
    assert_ok(raise(*(int *)signal));
    assert_ok(pthread_join(thread, NULL));
    check_object(it);
    return 0;
}

TEST(a_forwarded_sigurg_may_block_every_signal, WITH_GC) {
    struct sigaction action = {.sa_handler = await_stop_signal};
    sigfillset(&action.sa_mask);
    assert_ok(sigaction(SIGURG, &action, NULL));
    assert_ok(treadle_gc_init());
    assert_ok(treadle_run(raise_beside_a_collection, &(int){SIGURG}));
}

static int raise_on_own_signal_stack(void *unused) {
    (void)unused;
    static char memory[SIGNAL_STACK_SIZE];
    treadle_lock_thread();
    assert_ok(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL));
    struct sigaction action = {.sa_handler = await_stop_signal, .sa_flags = SA_ONSTACK};
    assert_ok(sigaction(SIGUSR1, &action, NULL));
    return raise_beside_a_collection(&(int){SIGUSR1});
}

TEST(a_plain_thread_may_have_a_signal_stack, WITH_GC) {
    assert_ok(treadle_gc_init());
    assert_ok(raise_on_own_signal_stack(NULL));
}

TEST(a_goroutine_may_replace_its_threads_signal_stack, WITH_GC) {
    assert_ok(treadle_gc_init());
    assert_ok(treadle_run(raise_on_own_signal_stack, NULL));
}

TEST(nobody_may_subscribe_to_them, WITH_GC) {
    assert_ok(treadle_gc_init());
    treadle_chan *chan = treadle_chan_new(sizeof(int), 1);
    assert_result(treadle_signal_subscribe(chan, GC_get_suspend_signal()), -EINVAL);
    assert_result(treadle_signal_subscribe(chan, GC_get_thr_restart_signal()), -EINVAL);
}

static int collect(void *unused) {
    (void)unused;
    collect_and_churn();
    return 0;
}

static atomic_bool is_watching;
static atomic_int threads_made;

#undef pthread_create

/* It may wait for a lock of malloc's, whose holder has been stopped. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*fn)(void *), void *arg) {
    if (is_watching && GC_thread_is_registered()) {
        sigset_t blocked;
        assert_ok((pthread_sigmask)(SIG_SETMASK, NULL, &blocked));
        assert_false(sigismember(&blocked, GC_get_suspend_signal()));
        threads_made++;
    }
    __typeof__(pthread_create) *real = (__typeof__(real))dlsym(RTLD_NEXT, "pthread_create");
    return real(thread, attr, fn, arg);
}

TEST(a_thread_that_starts_the_runtime_can_be_stopped, WITH_GC) {
    assert_ok(treadle_gc_init());
    is_watching = true;
    assert_at_least(treadle_procs(), 1);
    assert_at_least(threads_made, 1);
}

TEST(workers_take_them_though_their_starter_blocks_them, WITH_GC) {
    assert_ok(treadle_gc_init());
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    assert_ok((pthread_sigmask)(SIG_SETMASK, &all, &before));
    assert_at_least(treadle_procs(), 1);
    assert_ok((pthread_sigmask)(SIG_SETMASK, &before, NULL));
    assert_ok(treadle_run(collect, NULL));
    assert_ok(collect(NULL));
}
