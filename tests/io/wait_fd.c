#include <fcntl.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "connections.h"

static void await_input(void *fd) {
    treadle_deadline deadline = PATIENTLY;
    assert_result(treadle_wait_fd(*(int *)fd, POLLIN, deadline), POLLIN);
    assert_at_most(treadle_now(), deadline.ns - 1);
}

static int await_input_for_ever(void *fd) {
    return treadle_wait_fd(*(int *)fd, POLLIN, TREADLE_FOREVER);
}

/* Each round's pipe has the same numbers as the last. */
static void check_pipe(void) {
    int fds[2];
    assert_ok(pipe(fds));
    assert_result(treadle_wait_fd(fds[0], POLLIN, TREADLE_NOW), -ETIMEDOUT);
    assert_result(treadle_wait_fd(fds[0], POLLIN, BRIEFLY), -ETIMEDOUT);
    run_and_cancel(await_input_for_ever, &fds[0]);
    assert_result(treadle_wait_fd(fds[1], POLLIN | POLLOUT, ALREADY_PAST), POLLOUT);

    for (int i = 0; i < 3; i++)
        spawn(await_input, &fds[0]);
    let_others_wait();
    assert_result(write(fds[1], "x", 1), 1);
    join_all();
    await_input(&fds[0]); /* it reports the state, and not the edge */
    run_cancelled(await_input_for_ever, &fds[0]);

    assert_ok(close(fds[1]));
    assert_result(treadle_wait_fd(fds[0], POLLIN, PATIENTLY), POLLIN | POLLHUP);
    assert_false(fcntl(fds[0], F_GETFL) & O_NONBLOCK);
    assert_ok(close(fds[0]));
    assert_result(treadle_wait_fd(fds[0], POLLIN, PATIENTLY), -EBADF);
}

GO_TEST(it_answers_as_poll_does_and_remembers_nothing) {
    for (int round = 0; round < 3; round++)
        check_pipe();
    assert_result(treadle_wait_fd(-1, POLLIN, PATIENTLY), -EBADF);
}

TEST(it_works_on_a_plain_thread) {
    check_pipe();
}

static void await_room(void *fd) {
    assert_result(treadle_wait_fd(*(int *)fd, POLLOUT, TREADLE_FOREVER), POLLOUT);
}

static void expect_one_byte(void *io) {
    expect_text(*(treadle_io *)io, "a");
}

GO_TEST(it_shares_a_descriptor_with_a_handle_and_with_other_events) {
    connection ends = connect_unix();
    int fd = treadle_io_fd(ends.writer);
    spawn(await_input, &fd);
    let_others_wait();
    size_t queued = fill_up(ends.writer);
    spawn(await_room, &fd);
    spawn(expect_one_byte, &ends.writer);
    let_others_wait();
    write_text(ends.reader, "ab");
    drain(ends.reader, queued);
    join_all();
    close_both(ends);
}

GO_TEST(a_file_that_cannot_be_polled_is_always_ready) {
    int fd = open("/dev/null", O_RDWR);
    assert_result(treadle_wait_fd(fd, POLLIN | POLLOUT, PATIENTLY), POLLIN | POLLOUT);
    assert_result(treadle_wait_fd(fd, POLLPRI, BRIEFLY), -ETIMEDOUT);
    assert_ok(close(fd));
}

static size_t goroutines_waiting(void) {
    treadle_stats stats;
    assert_ok(treadle_get_stats(&stats));
    return stats.waiting;
}

static int await_input_or_cancellation(void *fd) {
    await_input_for_ever(fd);
    return 0;
}

GO_TEST(closing_the_descriptor_meanwhile_harms_no_one_who_gets_its_number, .procs = 1) {
    int fds[2];
    assert_ok(pipe(fds));
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, await_input_or_cancellation, &fds[0]));
    assert_eventually(goroutines_waiting() == 1);
    assert_ok(close(fds[0]));
    connection ends = connect_unix();
    assert_result(treadle_io_fd(ends.reader), fds[0]);
    assert_result(treadle_read(ends.reader, &(char){0}, 1, BRIEFLY), -ETIMEDOUT);
    treadle_group_cancel(group);
    assert_ok(treadle_group_join(group));

    spawn(expect_one_byte, &ends.reader);
    assert_eventually(goroutines_waiting() == 1);
    write_text(ends.writer, "a");
    join_all();
    close_both(ends);
    assert_ok(close(fds[1]));
}

static void reopen_during_a_wait(int (*open_one)(void)) {
    int fd = open_one();
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, await_input_or_cancellation, &fd));
    assert_eventually(goroutines_waiting() == 1);
    assert_ok(close(fd));
    assert_result(open_one(), fd);
    spawn(await_input, &fd);
    assert_eventually(goroutines_waiting() == 2);
    treadle_group_cancel(group);
    assert_ok(treadle_group_join(group));

    assert_result(write(fd, &(uint64_t){1}, sizeof(uint64_t)), sizeof(uint64_t));
    join_all();
    assert_ok(close(fd));
}

static int open_event(void) {
    return eventfd(0, EFD_CLOEXEC);
}

GO_TEST(nor_does_it_if_both_are_eventfds_which_share_an_inode, .procs = 1) {
    reopen_during_a_wait(open_event);
}

static int pipe_ends[2];

static int open_pipe_anew(void) {
    char path[64];
    assert_at_least(snprintf(path, sizeof path, "/proc/self/fd/%d", pipe_ends[0]), 1);
    return open(path, O_RDWR | O_CLOEXEC);
}

GO_TEST(nor_if_the_same_pipe_is_opened_again, .procs = 1) {
    assert_ok(pipe(pipe_ends));
    reopen_during_a_wait(open_pipe_anew);
    assert_ok(close(pipe_ends[0]));
    assert_ok(close(pipe_ends[1]));
}

/* epoll keeps what it knows of a closed descriptor for as long as its file is open. */
GO_TEST(nor_if_the_number_is_given_to_the_same_file_again, .procs = 1) {
    int fd = open_event();
    int copy = dup(fd);
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, await_input_or_cancellation, &copy));
    assert_eventually(goroutines_waiting() == 1);
    assert_ok(close(copy));
    spawn(await_input, &fd);
    spawn(await_input, &fd);
    assert_eventually(goroutines_waiting() == 3);
    treadle_group_cancel(group);
    assert_ok(treadle_group_join(group));
    spawn(await_input, &fd);
    assert_eventually(goroutines_waiting() == 3);

    assert_result(write(fd, &(uint64_t){1}, sizeof(uint64_t)), sizeof(uint64_t));
    join_all();
    assert_ok(close(fd));
}

GO_TEST(a_wait_outlasts_a_redirection_of_its_number, .procs = 1) {
    int fd = open_event();
    int saved = dup(fd);
    int other = open_event();
    spawn(await_input, &fd);
    assert_eventually(goroutines_waiting() == 1);
    assert_result(dup2(other, fd), fd);
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, await_input_or_cancellation, &fd));
    assert_eventually(goroutines_waiting() == 2);
    assert_result(dup2(saved, fd), fd);
    treadle_group_cancel(group);
    assert_ok(treadle_group_join(group));

    assert_result(write(fd, &(uint64_t){1}, sizeof(uint64_t)), sizeof(uint64_t));
    join_all();
    assert_ok(close(fd));
    assert_ok(close(saved));
    assert_ok(close(other));
}
