// The macros and zeroed structs work from C++. tests/sched/exceptions.cpp covers exceptions.
#include <stdexcept>
#include <string>

#include "support/test.h"

namespace {

struct point {
    int x;
    int y;
};

typedef TREADLE_CHAN_OF(point) point_chan;

int send_from_a_handler(void *arg) {
    try {
        throw std::runtime_error("mine");
    } catch (const std::exception &error) {
        const point sent{1, 2};
        assert_ok(TREADLE_CHAN_SEND(*static_cast<point_chan *>(arg), &sent, TREADLE_FOREVER));
        assert_string_equal(error.what(), "mine");
    }
    return 0;
}

} // namespace

GO_TEST(a_typed_channel_in_a_select) {
    point_chan points = TREADLE_CHAN_NEW(point_chan, 0);
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, send_from_a_handler, &points));
    point got{};
    treadle_case cases[] = {TREADLE_RECV_CASE(points, &got)};
    assert_ok(treadle_select(cases, 1, TREADLE_FOREVER));
    assert_result(10 * got.x + got.y, 12);
    assert_ok(treadle_group_join(group));
    treadle_chan_release(points.chan);
}

GO_TEST(lambdas_serve_as_functions) {
    treadle_once once{};
    std::string text;
    for (int i = 0; i < 2; i++)
        treadle_once_do(
            &once,
            [](void *arg) {
                static_cast<std::string *>(arg)->append({'o', 'k'});
            },
            &text);
    assert_string_equal(text.c_str(), "ok");
}
