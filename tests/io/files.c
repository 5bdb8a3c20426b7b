/* Pipes, terminals, devices and regular files. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include "connections.h"
#include "support/faults.h"

static treadle_io adopt(int fd) {
    treadle_io io;
    assert_ok(treadle_io_adopt(&io, fd));
    return io;
}

static int rewind_file(int fd, void *unused) {
    (void)unused;
    return (int)lseek(fd, 0, SEEK_SET);
}

GO_TEST(a_regular_file_is_always_ready) {
    spelling path = temporary_path("file");
    treadle_io file = {1};
    assert_result(treadle_open(&file, path.text, O_RDONLY, 0), -ENOENT);
    assert_int_equal(file.id, 0);
    assert_ok(treadle_open(&file, path.text, O_RDWR | O_CREAT, 0600));
    assert_ok(unlink(path.text));
    assert_result(fcntl(treadle_io_fd(file), F_GETFD), FD_CLOEXEC);
    assert_ok(treadle_write(file, "one ", 4, NULL, TREADLE_NOW));
    write_text(file, "two");
    assert_ok(treadle_io_control(file, rewind_file, NULL));
    expect_text(file, "one two");
    assert_result(treadle_read(file, &(char){0}, 1, ALREADY_PAST), 0);
    assert_result(treadle_close_write(file), -ENOTSOCK);
    assert_ok(treadle_close(file));
}

GO_TEST(devices_work_and_report_their_errors) {
    treadle_io io;
    assert_ok(treadle_open(&io, "/dev/null", O_RDWR, 0));
    write_text(io, "gone");
    expect_end(io);
    assert_ok(treadle_close(io));

    assert_ok(treadle_open(&io, "/", O_RDONLY, 0));
    assert_result(treadle_read(io, &(char){0}, 1, PATIENTLY), -EISDIR);
    assert_ok(treadle_close(io));

    io = adopt(eventfd(0, 0));
    uint64_t count = 7;
    assert_result(treadle_read(io, &count, sizeof count, BRIEFLY), -ETIMEDOUT);
    assert_ok(treadle_write(io, &count, sizeof count, NULL, PATIENTLY));
    assert_result(treadle_read(io, &count, sizeof count, PATIENTLY), sizeof count);
    assert_ok(treadle_close(io));

    assert_result(treadle_io_adopt(&io, -1), -EBADF);
    assert_result(treadle_io_adopt(&io, 999), -EBADF);
}

static void expect_line(void *io) {
    expect_text(*(treadle_io *)io, "line\n");
}

/* The descriptors have duplicates that stand for the shell's. */
static void check_shared(int read_fd, int write_fd) {
    int shells[] = {dup(read_fd), dup(write_fd)};
    connection ends = {adopt(read_fd), adopt(write_fd)};
    assert_result(treadle_io_fd(ends.reader), read_fd);
    assert_result(treadle_read(ends.reader, &(char){0}, 1, BRIEFLY), -ETIMEDOUT);
    spawn(expect_line, &ends.reader);
    let_others_wait();
    write_text(ends.writer, "line\n");
    join_all();
    drain(ends.reader, fill_up(ends.writer));

    spawn(read_until_closed, &ends.reader);
    let_others_wait();
    for (int i = 0; i < 2; i++)
        assert_false(fcntl(shells[i], F_GETFL) & O_NONBLOCK);
    close_both(ends);
    join_all();
    for (int i = 0; i < 2; i++)
        assert_ok(close(shells[i]));
}

static void check_shared_pipe(void) {
    int fds[2];
    assert_ok(pipe(fds));
    check_shared(fds[0], fds[1]);
}

GO_TEST(an_adopted_pipe_stays_blocking_for_others, .procs = 1) {
    check_shared_pipe();
}

TEST(pipes_work_where_the_kernel_cannot_be_asked_not_to_wait, .procs = 1) {
    fake_syscall(SYS_preadv2, EOPNOTSUPP);
    fake_syscall(SYS_pwritev2, ENOSYS);
    check_shared_pipe();
    connection ends = connect_pipe();
    assert_result(treadle_read(ends.writer, &(char){0}, 1, PATIENTLY), -EBADF);
    assert_result(treadle_write(ends.reader, "x", 1, NULL, PATIENTLY), -EBADF);
    close_both(ends);
}

typedef struct {
    int master, slave;
} terminal;

static terminal open_terminal(void) {
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0)
        skip_test("there are no pseudo-terminals");
    assert_ok(unlockpt(master));
    return (terminal){master, open(ptsname(master), O_RDWR | O_NOCTTY)};
}

static terminal open_raw_terminal(void) {
    terminal tty = open_terminal();
    struct termios modes;
    assert_ok(tcgetattr(tty.slave, &modes));
    cfmakeraw(&modes);
    assert_ok(tcsetattr(tty.slave, TCSANOW, &modes));
    return tty;
}

GO_TEST(an_adopted_terminal_stays_blocking_for_others, .procs = 1) {
    terminal tty = open_raw_terminal();
    check_shared(tty.slave, tty.master);
    tty = open_raw_terminal();
    check_shared(tty.master, tty.slave);
}

GO_TEST(a_reader_reports_the_end_of_a_terminals_input_after_an_unfinished_line) {
    terminal tty = open_terminal();
    treadle_io io;
    assert_ok(treadle_io_adopt(&io, tty.slave));
    treadle_reader *reader = treadle_reader_new(io, 0);
    assert_result(write(tty.master, "abc\4\4more\n", 10), 10);
    char *line;
    assert_result(treadle_reader_line(reader, &line, PATIENTLY), 3);
    assert_result(treadle_reader_line(reader, &line, PATIENTLY), -ENODATA);
    assert_result(treadle_reader_line(reader, &line, PATIENTLY), 4);
    treadle_reader_free(reader);
    assert_ok(treadle_close(io) | close(tty.master));
}

TEST(a_sigpipe_that_the_program_holds_back_is_left_pending) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    assert_ok(pthread_sigmask(SIG_BLOCK, &signals, NULL));
    connection ends = connect_pipe();
    assert_ok(treadle_close(ends.reader));
    for (int raised = 0; raised < 2; raised++) {
        if (raised)
            assert_ok(raise(SIGPIPE));
        assert_result(treadle_write(ends.writer, "x", 1, NULL, PATIENTLY), -EPIPE);
        assert_ok(sigpending(&signals));
        assert_int_equal(sigismember(&signals, SIGPIPE), raised);
    }
    close_both(ends);
}
