/* Running out of something gives an error or a message, and loses no accepted goroutine. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/faults.h"
#include "support/test.h"
#include "support/workloads.h"

enum { MIB = 1024 * 1024 };

static treadle_waitgroup gate;
static atomic_int started;
static atomic_int finished;

static void wait_at_gate(void *unused) {
    (void)unused;
    started++;
    assert_ok(treadle_waitgroup_wait(&gate, TREADLE_FOREVER));
    finished++;
}

/* Returns how many were accepted. All of those must run while the limit still holds. */
static int spawn_until_refused(const treadle_attr *attr) {
    static char argument[MIB];
    started = finished = 0;
    treadle_waitgroup_add(&gate, 1);
    int accepted = 0;
    int result = 0;
    while ((result = treadle_go_with(attr, wait_at_gate, argument)) == 0)
        assert_at_most(++accepted, 100000);
    assert_result(result, -ENOMEM);
    assert_eventually(started == accepted);
    treadle_waitgroup_done(&gate);
    assert_eventually(finished == accepted);
    return accepted;
}

static void check_limit(int resource, const treadle_attr *attr) {
    skip_if(UNDER_SANITIZER, "a sanitizer dies when it gets no memory");
    uint64_t unlimited = set_limit(resource, (uint64_t)address_space_bytes() + 500 * MIB);
    if (mmap(NULL, 4000L * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
             -1, 0) != MAP_FAILED)
        skip_test("memory limits are not enforced here");
    int accepted = spawn_until_refused(attr);
    assert_at_least(accepted, 50);
    assert_at_least(spawn_until_refused(attr), accepted / 2); /* The stacks came back. */
    set_limit(resource, unlimited);
}

GO_TEST(no_address_space, .procs = 2) {
    check_limit(RLIMIT_AS, NULL);
}

GO_TEST(no_address_space_with_mprotect_guards, .procs = 2, .debug = "guard=mprotect") {
    check_limit(RLIMIT_AS, NULL);
}

GO_TEST(no_writable_memory, .procs = 2) {
    check_limit(RLIMIT_DATA, NULL);
}

GO_TEST(no_memory_for_the_argument, .procs = 2) {
    check_limit(RLIMIT_AS, &(treadle_attr){.name = "copier", .arg_size = MIB});
}

static void count(void *unused) {
    (void)unused;
    finished++;
}

TEST(a_start_with_too_little_memory_fails_cleanly, .procs = 2) {
    skip_if(UNDER_SANITIZER, "a sanitizer dies when it gets no memory");
    int descriptors = count_descriptors();
    int64_t used = address_space_bytes();
    int result = -ENOMEM;
    for (int64_t spare = 0; result != 0; spare += spare / 8 + 4096) {
        uint64_t unlimited = set_limit(RLIMIT_AS, (uint64_t)(used + spare));
        result = treadle_go(count, NULL);
        if (result == 0)
            assert_eventually(finished == 1);
        set_limit(RLIMIT_AS, unlimited);
        assert_true(result == 0 || result == -ENOMEM || result == -EAGAIN);
        assert_ok(treadle_shutdown(TREADLE_FOREVER));
        assert_result(count_descriptors(), descriptors);
    }
    assert_result(finished, 1);
}

TEST(starting_needs_no_free_descriptor, .procs = 2) {
    int lowest_free = open("/dev/null", O_RDONLY);
    assert_ok(close(lowest_free));
    uint64_t before = set_limit(RLIMIT_NOFILE, (uint64_t)lowest_free);
    assert_ok(treadle_go(count, NULL));
    assert_eventually(finished == 1);
    set_limit(RLIMIT_NOFILE, before);
}

static void block_until_all_do(void *unused) {
    (void)unused;
    for (started++; started < 5;)
        assert_ok(usleep(2000));
}

GO_TEST(handoff_needs_no_free_descriptor, .procs = 1) {
    uint64_t before = set_limit(RLIMIT_NOFILE, 0);
    spawn_many(5, block_until_all_do);
    join_all();
    set_limit(RLIMIT_NOFILE, before);
}

static void run_loops_without_timers(void *unused) {
    (void)unused;
    fake_syscall(SYS_timer_create, EAGAIN);
    int result = treadle_go(count, NULL);
    if (result == -EAGAIN)
        return;
    assert_ok(result);
    spawn_many(3, spin);
    assert_eventually(loops_started() == 3);
    stop_and_join_all();
}

TEST(no_kernel_timers_is_an_error_or_starves_nobody, .procs = 1) {
    assert_exited(run_in_child(run_loops_without_timers, NULL), 0);
}
