// An exception unwinds frames that a sanitizer has marked, on a stack that is not its thread's.
#include <stdexcept>
#include <string>

#include "support/test.h"

namespace {

// NOLINTNEXTLINE(misc-no-recursion)
size_t throw_from_depth(int depth) {
    std::string text(100, 'x');
    treadle_yield();
    if (depth == 0)
        throw std::runtime_error(text);
    return depth > 0 ? throw_from_depth(depth - 1) + text.size() : 0;
}

int throw_and_catch(void *) {
    size_t caught = 0;
    for (int depth = 5; depth > 0; depth--) {
        try {
            throw_from_depth(depth);
        } catch (const std::runtime_error &error) {
            treadle_yield();
            caught += std::string(error.what()).size();
        }
    }
    return caught == 500 ? 0 : -EINVAL;
}

} // namespace

GO_TEST(goroutines_throw_and_catch_across_waits) {
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    for (int i = 0; i < 10; i++)
        assert_ok(treadle_group_go(group, throw_and_catch, nullptr));
    assert_ok(treadle_group_join(group));
}
