/* What travels with a goroutine when it changes thread, and what stays valid behind it. */
#include <ctype.h>
#include <fcntl.h>
#include <fenv.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

static atomic_int migrations;

/* Blocking threads makes the runtime move the other goroutines between them. */
static void keep_blocking(void *unused) {
    (void)unused;
    while (!stopping()) {
        treadle_blocking_enter();
        assert_ok(usleep(100));
        treadle_syscall_exit();
        assert_ok(treadle_sleep(100 * TREADLE_US));
    }
}

static void run_until_many_migrations(int count, void (*fn)(void *)) {
    spawn_many(4, keep_blocking);
    spawn_many(count, fn);
    assert_eventually(migrations > 2 * count + 200);
    stop_and_join_all();
}

/* Inlined, so that the compiler may keep whatever it likes across the switch. */
__attribute__((always_inline)) static inline void switch_away(int round) {
    int tid = thread_id();
    if (round % 4)
        treadle_yield();
    else
        assert_ok(treadle_sleep(TREADLE_US));
    migrations += thread_id() != tid;
}

static void provoke_errors(void *arg) {
    for (int round = 0; !stopping(); round++) {
        assert_result(close(-1), -1);
        assert_result(errno, EBADF);
        switch_away(round);
        assert_result(errno, EBADF);
        assert_result(open("", O_RDONLY), -1);
        assert_result(errno, ENOENT);
        errno = 1000 + number_of(arg);
        switch_away(round + 1);
        assert_result(errno, 1000 + number_of(arg));
    }
}

GO_TEST(errno_follows_the_goroutine, .procs = 4) {
    run_until_many_migrations(1000, provoke_errors);
}

static int make_calls_that_fail(void *chan) {
    errno = EXDEV;
    assert_result(treadle_chan_recv(chan, NULL, treadle_after(TREADLE_MS)), -ETIMEDOUT);
    assert_null(treadle_chan_new(1, (size_t)1 << 60));
    assert_result(treadle_go_with(&(treadle_attr){.arg_size = (size_t)1 << 60}, spin, chan),
                  -ENOMEM);
    assert_ok(treadle_sleep(TREADLE_MS));
    assert_result(errno, EXDEV);
    return 0;
}

TEST(calls_leave_errno_alone) {
    errno = EDOM;
    treadle_chan *chan = treadle_chan_new(0, 0);
    assert_ok(treadle_run(make_calls_that_fail, chan));
    assert_result(errno, EDOM);
    make_calls_that_fail(chan);
    treadle_chan_release(chan);
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_result(errno, EXDEV);
}

static treadle_mutex contended;

static void check_identity(void *arg) {
    uint64_t id = treadle_id();
    volatile int pattern[64];
    for (size_t i = 0; i < COUNT_OF(pattern); i++)
        pattern[i] = number_of(arg) + (int)i;
    for (int round = 0; !stopping(); round++) {
        switch_away(round);
        assert_true(treadle_id() == id);
        assert_result(pattern[round % 64], number_of(arg) + round % 64);
    }
    treadle_mutex_lock(&contended);
    treadle_yield();
    treadle_mutex_unlock(&contended);
    assert_true(treadle_id() == id);
}

GO_TEST(the_runtime_knows_who_is_calling, .procs = 4) {
    run_until_many_migrations(200, check_identity);
}

/* Not inlined: compilers move arithmetic across a change of mode. */
__attribute__((noinline)) static double divide(double a, double b) {
    volatile double quotient = a / b;
    return quotient;
}

static void keep_rounding_mode(void *arg) {
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    static volatile double one = 1;
    assert_result(fegetround(), FE_TONEAREST); /* Not that of the last goroutine to end. */
    int mode = modes[number_of(arg) % 4];
    assert_ok(fesetround(mode));
    double tenth = divide(one, 10);
    double third = divide(one, 3);
    for (int round = 0; !stopping(); round++) {
        switch_away(round);
        assert_result(fegetround(), mode);
        assert_true(divide(one, 10) == tenth && divide(one, 3) == third);
    }
}

GO_TEST(the_rounding_mode_follows_the_goroutine, .procs = 4) {
    run_until_many_migrations(40, keep_rounding_mode);
    migrations = 0;
    run_until_many_migrations(40, keep_rounding_mode);
}

static void divide_by_zero(void *unused) {
    (void)unused;
    static volatile long double zero, quotient;
    quotient = 1 / zero;
    assert_true(quotient > 1);
}

GO_TEST(a_trap_does_not_fire_for_what_another_goroutine_did, .procs = 1, .debug = NO_PREEMPTION) {
    static volatile long double one = 1;
#ifdef __GLIBC__
    skip_if(feenableexcept(FE_DIVBYZERO) < 0, "this processor has no floating-point traps");
#else
    skip_test("only glibc turns floating-point traps on");
#endif
    spawn(divide_by_zero, NULL);
    join_all();
    assert_true(one + one == 2);
}

enum { THREADS = 50 };
static _Thread_local volatile int thread_local_value;
static atomic_int blocked;

/* A compiler keeps such an address across a switch unasked, as it does for isdigit(). */
static void keep_an_address(void *unused) {
    (void)unused;
    thread_local_value = 7;
    volatile int *volatile old_value = &thread_local_value;
    volatile int digit = '7';
    assert_true(isdigit(digit));
    treadle_blocking_enter();
    for (blocked++; blocked < THREADS;)
        assert_ok(usleep(1000));
    treadle_syscall_exit();

    assert_ok(treadle_sleep(200 * TREADLE_MS)); /* Many sweeps, with all those threads idle. */
    assert_result(*old_value, 7);
    assert_true(isdigit(digit));
}

GO_TEST(the_thread_locals_of_an_idle_thread_stay_mapped, .procs = 2, .debug = "sweep=10") {
    spawn_many(THREADS, keep_an_address);
    join_all();
}
