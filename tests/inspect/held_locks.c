/* Dumps while the program holds a lock of the dynamic loader's, the unwinder's or stdio's. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "inspect/dump.h"
#include "sched/loan.h"
#include "sched/runtime.h"
#include "sched/world.h"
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

static void assert_quits(child_result (*in_child)(void (*)(void *), void *), void (*quit)(void *)) {
    require_glibc();
    assert_true(signal(SIGQUIT, SIG_DFL) != SIG_ERR);
    child_result child = in_child(quit, NULL);
    assert_killed(child, SIGQUIT);
    assert_contains(child.err, "\"porter\" [");
}

TEST(sigquit_while_a_goroutine_lists_the_libraries) {
    assert_quits(go_in_child, quit_among_libraries);
}

TEST(sigquit_while_the_thread_that_takes_it_does) {
    assert_quits(run_in_child, quit_among_libraries);
}

static pthread_mutex_t program_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_listing;

static int take_program_lock(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)object;
    (void)size;
    (void)unused;
    atomic_store(&is_listing, true);
    assert_ok(pthread_mutex_lock(&program_lock));
    assert_ok(pthread_mutex_unlock(&program_lock));
    return 1;
}

static void *list_during_the_dump(void *unused) {
    while (!treadle__world_has_stopped_for_good())
        sched_yield();
    dl_iterate_phdr(take_program_lock, unused);
    return unused;
}

static void quit_with_a_lock(void *unused) {
    alarm(PATIENCE / TREADLE_SEC);
    assert_ok(treadle_go_with(&(treadle_attr){.name = "porter"}, wait_at_gate, NULL));
    pthread_t lister;
    assert_ok(pthread_mutex_lock(&program_lock));
    assert_ok(pthread_create(&lister, NULL, list_during_the_dump, unused));
    assert_ok(kill(getpid(), SIGQUIT));
    while (!atomic_load(&is_listing))
        continue;
    assert_ok(pthread_mutex_unlock(&program_lock));
    assert_ok(treadle_sleep(PATIENCE));
}

TEST(sigquit_while_a_thread_that_lists_them_awaits_a_goroutine) {
    assert_quits(go_in_child, quit_with_a_lock);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __register_frame(void *table);
__attribute__((weak)) void __deregister_frame(void *table);
__attribute__((weak)) void __register_frame_info(const void *table, void *record);
__attribute__((weak)) void *__deregister_frame_info(const void *table);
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

enum { JIT_FUNCTIONS = 300 }; /* so many that sorting them takes the lock of malloc's arena */

static atomic_bool has_dumped;

static void *register_tables(void *unused) {
    static char code[JIT_FUNCTIONS];
    static struct {
        uint32_t common[4];
        struct {
            uint32_t length, back_to_common;
            uint64_t start, size;
        } functions[JIT_FUNCTIONS + 1];
    } table = {.common = {12, 0, 0x78010001, 16}};
    for (int i = 0; i < JIT_FUNCTIONS; i++) {
        table.functions[i].length = sizeof table.functions[i] - sizeof(uint32_t);
        table.functions[i].back_to_common =
            (uint32_t)((char *)&table.functions[i].back_to_common - (char *)&table);
        table.functions[i].start = (uintptr_t)&code[i];
        table.functions[i].size = 1;
    }
    static void *record[16]; /* the unwinder's; this call, unlike the other, needs no malloc */
    while (!atomic_load(&has_dumped)) {
        __register_frame_info(&table, record);
        usleep(200);
        __deregister_frame_info(&table);
        usleep(200);
    }
    return unused;
}

static void allocate_and_free(void *unused) {
    (void)unused;
    while (!stopping()) {
        void *volatile block = malloc(5000);
        free(block);
    }
}

/* The unwinder allocates when it first searches a table. */
TEST(a_thread_dumps_beside_a_jit_and_malloc) {
    require_glibc();
    skip_if(!__register_frame_info, "there is no unwinder");
#ifdef M_ARENA_MAX
    (void)mallopt(M_ARENA_MAX, 1);
#endif
    alarm(PATIENCE / TREADLE_SEC);
    spawn_many(2000, wait_at_gate);
    spawn(allocate_and_free, NULL);
    pthread_t jit;
    assert_ok(pthread_create(&jit, NULL, register_tables, NULL));
    for (int i = 0; i < 10; i++) {
        assert_ok(treadle_sleep(5 * TREADLE_MS));
        assert_contains(dump_now(), "2001 goroutines\n");
    }
    atomic_store(&has_dumped, true);
    assert_ok(pthread_join(jit, NULL));
    open_gate();
    stop_and_join_all();
}

static void take_no_lock(void *unused) {
    (void)unused;
}

static void spin_and_check_errno(void *unused) {
    errno = EDOM;
    spin(unused);
    assert_int_equal(errno, EDOM);
}

static void read_the_world_slowly(void) {
    skip_if(UNDER_TSAN, "ThreadSanitizer holds back the signal that stops a loop");
    spawn(spin_and_check_errno, NULL);
    assert_eventually(loops_started() == 1);
    struct machine *m = treadle__enter(ENTRY_STAYING);
    assert_ok(begin_visit(m));
    do {
        treadle__freeze_world(m);
        treadle__halt_world(m, HALT_ALL, NEVER);
    } while (!treadle__probe_world(m, take_no_lock, 10 * TREADLE_MS));
    burn_cpu(300 * TREADLE_MS);
    bool have_stayed = treadle__halted_stay_for_a_step();
    treadle__thaw_world();
    end_visit(m);
    leave(m);
    assert_true(have_stayed);
    stop_and_join_all();
}

TEST(a_dump_that_is_only_slow_lets_nobody_go) {
    read_the_world_slowly();
}

static void drop_privileges_and_read(void *unused) {
    (void)unused;
    enum { NOBODY = 65534 };
    assert_true(geteuid() != 0 || setuid(NOBODY) == 0);
    assert_ok(prctl(PR_SET_DUMPABLE, 0));
    read_the_world_slowly();
    _exit(0); /* a leak check would need ptrace */
}

TEST(nor_in_a_process_that_may_not_see_what_its_threads_await) {
    require_glibc();
    assert_exited(run_in_child(drop_privileges_and_read, NULL), 0);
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
    assert_at_least(fputs("an older stream", fdopen(STDERR_FILENO, "w")), 0);
    spawn(wait_with_streams_locked, unused);
    join_all();
}

TEST(a_deadlock_ends_the_process_though_streams_are_locked) {
    require_glibc();
    child_result child = run_in_child(deadlock_with_streams_locked, NULL);
    assert_exited(child, 2);
    assert_string_equal(child.out, "half a line");
    assert_contains(child.err, "an older stream");
}

static void deadlock_with_a_full_pipe(void *unused) {
    alarm(PATIENCE / TREADLE_SEC);
    assert_at_least(fputs("another stream", fdopen(dup(STDOUT_FILENO), "w")), 0);
    assert_ok(pipe2(ends, O_NONBLOCK));
    while (write(ends[1], "", 1) == 1)
        continue;
    assert_ok(fcntl(ends[1], F_SETFL, 0));
    assert_at_least(fputs("no room", fdopen(ends[1], "w")), 0);
    assert_result(dup2(ends[1], STDOUT_FILENO), STDOUT_FILENO);
    printf("nor for this");
    assert_true(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    assert_ok(pipe(ends));
    assert_ok(close(ends[0]));
    assert_at_least(fputs("no reader", fdopen(ends[1], "w")), 0);
    spawn(wait_at_gate, unused);
    join_all();
}

TEST(and_though_nobody_drains_some) {
    require_glibc();
    child_result child = run_in_child(deadlock_with_a_full_pipe, NULL);
    assert_exited(child, 2);
    assert_string_equal(child.out, "another stream");
}
