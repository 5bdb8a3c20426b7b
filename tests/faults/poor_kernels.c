/* Linux 5.10 and sandboxes lack some of what the runtime would use. The promises must hold. */
#include <linux/membarrier.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "faults/errands.h"
#include "faults/injector.h"
#include "support/faults.h"
#include "support/test.h"
#include "support/workloads.h"

enum { EPOLL_PWAIT2 = 441, INSTALL_GUARD = 102, HOGS = 6 };

static atomic_int readers;

static void block_in_read(void *fd) {
    readers++;
    assert_result(read(*(int *)fd, (char[1]){0}, 1), 1);
}

static void note_stop(void *has_stopped) {
    *(bool *)has_stopped = true;
}

static int wait_without_spinning(void *unused) {
    (void)unused;
    treadle_io ends[2];
    assert_ok(treadle_pipe(&ends[0], &ends[1]));
    int64_t cpu = process_cpu_ns();
    for (int i = 0; i < 10; i++) {
        treadle_deadline deadline = treadle_after(20 * TREADLE_MS);
        assert_result(treadle_read(ends[0], (char[1]){0}, 1, deadline), -ETIMEDOUT);
    }
    assert_at_most(process_cpu_ns() - cpu, 50 * TREADLE_MS);
    return treadle_close(ends[0]) | treadle_close(ends[1]);
}

/* There are more hogs of each kind than Ps. */
static void work_beside_hogs(void) {
    assert_ok(treadle_run(wait_without_spinning, NULL));
    int ends[2];
    assert_ok(pipe(ends));
    for (int i = 0; i < HOGS; i++) {
        spawn(block_in_read, &ends[0]);
        spawn(spin, NULL);
    }
    assert_eventually(readers == HOGS && loops_started() == HOGS);
    run_errands(0);
    bool has_stopped = false;
    assert_ok(treadle_stop_the_world(note_stop, &has_stopped));
    assert_true(has_stopped);
    assert_result(write(ends[1], (char[HOGS]){0}, HOGS), HOGS);
    stop_and_join_all();
    assert_ok(close(ends[0]) | close(ends[1]));
}

TEST(no_membarrier, .debug = "slice=1000") {
    fake_syscall(SYS_membarrier, ENOSYS);
    work_beside_hogs();
}

TEST(no_epoll_pwait2, .debug = "slice=1000") {
    fake_syscall(EPOLL_PWAIT2, ENOSYS);
    work_beside_hogs();
}

TEST(no_guard_regions, .debug = "slice=1000") {
    fake_syscall_if(SYS_madvise, 2, INSTALL_GUARD, EINVAL);
    work_beside_hogs();
}

/* The runtime's own files are all in /proc and /sys. */
static void hide_proc(void) {
    fault_arm((struct fault){.call = CALL_OPEN, .error = ENOENT, .first = 1, .is_lasting = true});
}

TEST(no_proc, .debug = "slice=1000") {
    hide_proc();
    work_beside_hogs();
    assert_true(fault_has_struck());
}

TEST(a_sandbox_that_refuses_all_that_is_optional, .debug = "slice=1000") {
    skip_if(UNDER_SANITIZER, "a sanitizer needs some of these calls");
    static const int refused[] = {SYS_membarrier,       EPOLL_PWAIT2, SYS_madvise,
                                  SYS_sched_getattr,    SYS_munlock,  SYS_sched_setattr,
                                  SYS_sched_getaffinity};
    hide_proc();
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        fake_syscall(refused[i], EPERM);
    fake_syscall(SYS_prctl, EPERM); /* last, since filters are installed with it */
    work_beside_hogs();
}

static void lose_membarrier_after_the_start(void *unused) {
    (void)unused;
    fake_syscall_if(SYS_membarrier, 0, MEMBARRIER_CMD_PRIVATE_EXPEDITED, EPERM);
    work_beside_hogs();
}

/* By then threads leave out their own fences, so carrying on would risk silent races. */
TEST(a_membarrier_that_stops_working_is_fatal) {
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0) <= 0)
        skip_test("this kernel has no membarrier");
    child_result child = run_in_child(lose_membarrier_after_the_start, NULL);
    assert_killed(child, SIGABRT);
    assert_contains(child.err, "membarrier");
}
