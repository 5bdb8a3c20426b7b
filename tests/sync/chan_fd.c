/* The descriptor with which another event loop waits for a channel. */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "calls.h"
#include "support/faults.h"

static bool is_readable(treadle_chan *chan) {
    int fd = treadle_chan_fd(chan);
    assert_at_least(fd, 0);
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1;
}

static int drain(treadle_chan *chan) {
    int count = 0;
    while (treadle_chan_recv(chan, NULL, TREADLE_NOW) == 0)
        count++;
    return count;
}

TEST(it_is_readable_while_there_is_something_to_receive) {
    treadle_chan *chan = new_int_chan(4);
    put_int(chan, 1); /* Before there is a descriptor. */
    assert_true(is_readable(chan));
    assert_result(drain(chan), 1);
    assert_false(is_readable(chan));

    put_int(chan, 2);
    put_int(chan, 3);
    assert_result(take_int(chan), 2);
    assert_true(is_readable(chan));
    assert_result(take_int(chan), 3);
    assert_result(treadle_select(&(treadle_case){.chan = chan}, 1, TREADLE_NOW), -ETIMEDOUT);
    assert_false(is_readable(chan));

    assert_ok(treadle_chan_close(chan));
    assert_result(drain(chan), 0);
    assert_true(is_readable(chan));
    treadle_chan_release(chan);
}

TEST(the_channel_owns_one_descriptor) {
    treadle_chan *chan = new_int_chan(0);
    int fd = treadle_chan_fd(chan);
    assert_result(treadle_chan_fd(chan), fd);
    assert_result(fcntl(fd, F_GETFD), FD_CLOEXEC);
    treadle_chan_release(chan);
    assert_result(fcntl(fd, F_GETFD), -1);
}

GO_TEST(with_no_descriptor_to_spare_it_fails_cleanly) {
    treadle_chan *chan = new_int_chan(0);
    uint64_t limit = set_limit(RLIMIT_NOFILE, 0);
    assert_result(treadle_chan_fd(chan), -EMFILE);
    set_limit(RLIMIT_NOFILE, limit);
    assert_false(is_readable(chan));
    treadle_chan_release(chan);
}

TEST(a_timer_can_be_polled) {
    treadle_timer *timer = treadle_timer_new(TREADLE_MS);
    assert_non_null(timer);
    assert_eventually(is_readable(treadle_timer_chan(timer)));
    assert_result(drain(treadle_timer_chan(timer)), 1);
    treadle_timer_free(timer);
}

enum { VALUES = 3000 };

static void send_all_and_close(void *chan) {
    for (int i = 0; i < VALUES; i++) {
        treadle_case cases[] = {{chan, TREADLE_SEND, &i, 0}, {chan, TREADLE_SEND, &i, 0}};
        if (i % 3)
            put_int(chan, i);
        else
            assert_at_least(treadle_select(cases, 2, TREADLE_FOREVER), 0);
    }
    assert_ok(treadle_chan_close(chan));
}

TEST(an_edge_triggered_loop_misses_nothing) {
    for (int capacity = 0; capacity <= 8; capacity += 4) {
        treadle_chan *chan = new_int_chan(capacity);
        int epoll = epoll_create1(0);
        struct epoll_event event = {.events = EPOLLIN | EPOLLET};
        assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, treadle_chan_fd(chan), &event));
        spawn(send_all_and_close, chan);
        int received = 0;
        for (int value = 0, result = 0; result != -EPIPE;) {
            assert_result(epoll_wait(epoll, &event, 1, PATIENCE / TREADLE_MS), 1);
            while ((result = treadle_chan_recv(chan, &value, TREADLE_NOW)) == 0)
                assert_result(value, received++);
        }
        assert_result(received, VALUES);
        join_all();
        assert_ok(close(epoll));
        treadle_chan_release(chan);
    }
}
