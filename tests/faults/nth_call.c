/* For each kind of call and every N, the Nth fails: once, and then from there on. Each errand must
 * succeed or name the cause, nothing may leak, and all must work once the fault has gone. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "faults/errands.h"
#include "faults/injector.h"
#include "support/test.h"

enum { NEVER_STRUCK = 3 };

static void run_with_fault(void *arg) {
    const struct fault *fault = arg;
    alarm(PATIENCE / TREADLE_SEC);
    int threads = count_threads();
    int descriptors = count_descriptors();
    int64_t blocks = blocks_allocated();

    fault_arm(*fault);
    assert_true(run_errands(fault->error) == 0 || fault_has_struck());
    fault_disarm();
    run_errands(0);

    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_result(bytes_mapped(), 0);
    assert_result(blocks_allocated(), blocks);
    assert_result(count_descriptors(), descriptors);
    assert_eventually(count_threads() == threads);
    _exit(fault_has_struck() ? 0 : NEVER_STRUCK);
}

/* A goroutine that was accepted has no caller to tell. */
static bool gave_up_on_a_guard(struct fault fault, child_result child) {
    return fault.call == CALL_MPROTECT && fault.is_lasting && child.signal == SIGABRT &&
           strstr(child.err, "cannot guard a goroutine's stack: mprotect");
}

static void fail_each_in_turn(struct fault fault) {
    for (fault.first = 1;; fault.first++) {
        child_result child = run_in_child(run_with_fault, &fault);
        if (child.exit_status == NEVER_STRUCK)
            break;
        if (child.exit_status != 0 && !gave_up_on_a_guard(fault, child))
            fail_test("with call %d failing %s, the child ended by signal %d:\n%s", fault.first,
                      fault.is_lasting ? "for good" : "once", child.signal, child.err);
    }
    printf("%d calls failed in turn\n", fault.first - 1);
    assert_at_least(fault.first, 2);
}

static void check(enum call call, int error) {
    fail_each_in_turn((struct fault){.call = call, .error = error});
    fail_each_in_turn((struct fault){.call = call, .error = error, .is_lasting = true});
}

TEST(the_heap) {
    check(CALL_HEAP, ENOMEM);
}

TEST(mapping_memory) {
    check(CALL_MMAP, ENOMEM);
}

TEST(advising_on_memory) {
    check(CALL_MADVISE, ENOMEM);
}

TEST(protecting_memory, .debug = "guard=mprotect") {
    check(CALL_MPROTECT, ENOMEM);
}

TEST(making_a_thread) {
    check(CALL_THREAD, EAGAIN);
}

TEST(making_a_kernel_timer) {
    check(CALL_TIMER, EAGAIN);
}

TEST(watching_a_descriptor) {
    check(CALL_EPOLL_CTL, ENOSPC);
}

TEST(making_a_descriptor) {
    check(CALL_DESCRIPTOR, EMFILE);
}

TEST(listening_and_connecting) {
    check(CALL_SOCKET, ENOBUFS);
}

TEST(accepting) {
    check(CALL_ACCEPT, ENFILE);
}
