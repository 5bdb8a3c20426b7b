/* Dumps while the program holds a lock of the dynamic loader's, the unwinder's or stdio's. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "states.h"
#include "support/workloads.h"

static void require_glibc(void) {
#ifndef __GLIBC__
    skip_test("these are glibc's locks");
#endif
    skip_if(UNDER_TSAN, "ThreadSanitizer holds back the signal that stops a loop");
}

static int ends[2];

static void *load_from_pipe(void *unused) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    assert_null(dlopen(path, RTLD_NOW));
    return unused;
}

static bool is_pipe_empty(void) {
    int bytes = 0;
    assert_ok(ioctl(ends[0], FIONREAD, &bytes));
    return bytes == 0;
}

/* The main thread's stack has frames with no source, which are named by their object. */
GO_TEST(a_dump_does_not_wait_for_dlopen) {
    require_glibc();
    alarm(PATIENCE / TREADLE_SEC);
    assert_ok(pipe(ends));
    assert_result(write(ends[1], "", 1), 1);
    pthread_t loader; /* not a goroutine, since no thread can be made to replace it meanwhile */
    assert_ok(pthread_create(&loader, NULL, load_from_pipe, NULL));
    assert_eventually(is_pipe_empty());
    assert_eventually(strstr(dump_now(), "plain thread"));
    assert_ok(close(ends[1]));
    assert_ok(pthread_join(loader, NULL));
    assert_ok(close(ends[0]));
}

static int quit_and_compute(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)object;
    (void)size;
    (void)unused;
    assert_ok(kill(getpid(), SIGQUIT));
    burn_cpu(200 * TREADLE_MS);
    return 1;
}

static void quit_among_libraries(void *unused) {
    alarm(PATIENCE / TREADLE_SEC);
    assert_ok(treadle_go_with(&(treadle_attr){.name = "porter"}, wait_at_gate, NULL));
    dl_iterate_phdr(quit_and_compute, unused);
    assert_ok(treadle_sleep(PATIENCE));
}

static void assert_quits(child_result (*in_child)(void (*)(void *), void *)) {
    require_glibc();
    assert_true(signal(SIGQUIT, SIG_DFL) != SIG_ERR);
    child_result child = in_child(quit_among_libraries, NULL);
    assert_killed(child, SIGQUIT);
    assert_contains(child.err, "\"porter\" [");
}

TEST(sigquit_while_a_goroutine_lists_the_libraries) {
    assert_quits(go_in_child);
}

TEST(sigquit_while_the_thread_that_takes_it_does) {
    assert_quits(run_in_child);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __register_frame(void *table);
__attribute__((weak)) void __deregister_frame(void *table);
__attribute__((weak)) void *_Unwind_FindEnclosingFunction(void *pc);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* As each frame of a C++ throw does. */
static void look_up_frames(void *unused) {
    while (!stopping())
        _Unwind_FindEnclosingFunction(&unused);
}

/* Once a table is registered, as in a static program or by a JIT, libgcc 12 takes a mutex. */
static void dump_beside_unwinding(void) {
    static uint32_t table_with_no_frame[] = {12, 0, 0x78010001, 16, 0};
    require_glibc();
    skip_if(!__register_frame, "there is no unwinder");
    alarm(PATIENCE / TREADLE_SEC);
    __register_frame(table_with_no_frame);
    spawn_many(3, look_up_frames);
    for (int i = 0; i < 10; i++) {
        assert_ok(treadle_sleep(5 * TREADLE_MS));
        assert_contains(dump_now(), " goroutines\n");
    }
    stop_and_join_all();
    __deregister_frame(table_with_no_frame);
}

TEST(a_thread_dumps_beside_the_unwinder) {
    dump_beside_unwinding();
}

GO_TEST(a_goroutine_with_the_only_p_does, .procs = 1) {
    dump_beside_unwinding();
}

static void wait_with_streams_locked(void *unused) {
    treadle_lock_thread();
    FILE *other = fopen("/dev/null", "we");
    assert_non_null(other);
    flockfile(other);
    assert_at_least(fputs("unflushed", other), 0);
    flockfile(stdout);
    printf("half a line");
    wait_at_gate(unused);
}

static void deadlock_with_streams_locked(void *unused) {
    alarm(PATIENCE / TREADLE_SEC);
    spawn(wait_with_streams_locked, unused);
    join_all();
}

TEST(a_deadlock_ends_the_process_though_streams_are_locked) {
    require_glibc();
    child_result child = run_in_child(deadlock_with_streams_locked, NULL);
    assert_exited(child, 2);
    assert_string_equal(child.out, "half a line");
}
