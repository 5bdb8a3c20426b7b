// The C++ runtime keeps the exceptions in flight in a thread-local, which must follow a goroutine.
#include <exception>

#include "support/test.h"
extern "C" {
#include "support/workloads.h"
}

namespace {

struct sleeps_while_unwinding {
    ~sleeps_while_unwinding() {
        assert_result(std::uncaught_exceptions(), 1);
        assert_ok(treadle_sleep(100 * TREADLE_US));
        assert_result(std::uncaught_exceptions(), 1);
    }
};

void throw_wait_and_rethrow(int number) {
    try {
        sleeps_while_unwinding guard;
        throw number;
    } catch (int) {
        assert_ok(treadle_sleep(100 * TREADLE_US));
        assert_result(std::uncaught_exceptions(), 0);
        throw;
    }
}

void catch_own_number(void *arg) {
    assert_false(static_cast<bool>(std::current_exception()));
    for (int round = 0; round < 20; round++) {
        int caught = -1;
        try {
            throw_wait_and_rethrow(number_of(arg));
        } catch (int number) {
            treadle_yield();
            caught = number;
        }
        assert_result(caught, number_of(arg));
    }
}

void throw_for_a_while(void *arg) {
    for (int64_t end = thread_cpu_ns() + 20 * TREADLE_MS; thread_cpu_ns() < end;) {
        try {
            throw number_of(arg);
        } catch (int number) {
            assert_result(number, number_of(arg));
        }
    }
}

} // namespace

GO_TEST(each_goroutine_has_its_own_on_one_p, .procs = 1) {
    spawn_many(50, catch_own_number);
    join_all();
}

GO_TEST(they_follow_goroutines_between_threads, .procs = 4) {
    spawn_many(50, catch_own_number);
    join_all();
}

GO_TEST(unwinding_survives_preemption, .procs = 2, .debug = SHORT_SLICES) {
    spawn_many(8, throw_for_a_while);
    join_all();
}
