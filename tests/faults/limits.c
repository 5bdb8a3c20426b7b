/* Each of the kernel's own limits is raised in small steps from nothing, so that every use of the
 * resource is at some time the one that is refused. */
#include <sys/resource.h>
#include <unistd.h>

#include "faults/errands.h"
#include "support/faults.h"
#include "support/test.h"

enum { ALL_SUCCEEDED = 3 };

struct limit {
    int resource, error;
    uint64_t value;
};

static void run_under_limit(void *arg) {
    const struct limit *limit = arg;
    alarm(PATIENCE / TREADLE_SEC);
    int descriptors = count_descriptors();
    uint64_t before = set_limit(limit->resource, limit->value);
    int failures = run_errands(limit->error);
    set_limit(limit->resource, before);
    run_errands(0);
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_result(count_descriptors(), descriptors);
    _exit(failures ? 0 : ALL_SUCCEEDED);
}

static bool is_enough(struct limit limit) {
    child_result child = run_in_child(run_under_limit, &limit);
    if (child.exit_status != 0 && child.exit_status != ALL_SUCCEEDED)
        fail_test("with a limit of %llu, the child ended by signal %d:\n%s",
                  (unsigned long long)limit.value, child.signal, child.err);
    return child.exit_status == ALL_SUCCEEDED;
}

static void raise_until_enough(struct limit limit, uint64_t first_step, uint64_t most) {
    uint64_t least = limit.value;
    while (!is_enough(limit)) {
        limit.value += first_step + (limit.value - least) / 16;
        assert_at_most(limit.value - least, most);
    }
    assert_true(limit.value > least);
}

static void check_address_space(void) {
    if (UNDER_ASAN || UNDER_TSAN)
        skip_test("a sanitizer cannot do without address space");
    struct limit limit = {RLIMIT_AS, ENOMEM, (uint64_t)address_space_bytes()};
    raise_until_enough(limit, 64 * 1024, UINT64_C(4) << 30);
}

TEST(address_space) {
    check_address_space();
}

TEST(address_space_with_mprotect_guards, .debug = "guard=mprotect") {
    check_address_space();
}

TEST(descriptors) {
    raise_until_enough((struct limit){RLIMIT_NOFILE, EMFILE, 0}, 1, 100);
}

/* Each thread's CPU timer counts against this. Going without is worth a warning, and no more. */
TEST(pending_signals) {
    struct limit none = {.resource = RLIMIT_SIGPENDING};
    child_result child = run_in_child(run_under_limit, &none);
    assert_exited(child, ALL_SUCCEEDED);
    assert_contains(child.err, "ulimit -i");
}
