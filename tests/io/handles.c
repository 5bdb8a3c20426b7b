/* The life of handles: closing, reuse, streams of functions, and shutdown. */
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "connections.h"
#include "support/faults.h"

static int must_not_run(int fd, void *unused) {
    (void)unused;
    fail_test("it was called with descriptor %d", fd);
}

static void check_dead(treadle_io io) {
    char byte = 0;
    treadle_address address = {0};
    assert_result(treadle_read(io, &byte, 1, PATIENTLY), -EBADF);
    assert_result(treadle_read(io, &byte, 0, PATIENTLY), -EBADF);
    assert_result(treadle_write(io, &byte, 1, NULL, PATIENTLY), -EBADF);
    assert_result(treadle_write(io, &byte, 0, NULL, PATIENTLY), -EBADF);
    assert_result(treadle_recv_from(io, &byte, 1, NULL, PATIENTLY), -EBADF);
    assert_result(treadle_send_to(io, &byte, 1, &address, PATIENTLY), -EBADF);
    assert_result(treadle_accept(&(treadle_io){0}, io, PATIENTLY), -EBADF);
    assert_result(treadle_own_address(io, &address), -EBADF);
    assert_result(treadle_set_socket_option(io, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int)),
                  -EBADF);
    assert_result(treadle_io_control(io, must_not_run, NULL), -EBADF);
    assert_result(treadle_io_fd(io), -EBADF);
    assert_result(treadle_close_write(io), -EBADF);
    assert_result(treadle_close(io), -EBADF);
}

static void check_stale_copies(connection *ends) {
    close_both(*ends);
    connection successor = connect_unix();
    check_dead(ends->reader);
    check_dead(ends->writer);
    write_text(successor.writer, "untouched");
    expect_text(successor.reader, "untouched");
    close_both(successor);
}

GO_TEST(a_zeroed_or_closed_handle_is_bad_even_once_its_record_is_reused) {
    check_dead((treadle_io){0});
    check_dead((treadle_io){UINT64_MAX});
    for_each_kind(check_stale_copies);
}

static void expect_tag(void *io) {
    expect_text(*(treadle_io *)io, "tag");
}

/* Closes a handle under its waiters, and at once gives its number to a socket with data. */
static void close_and_reuse(treadle_io old, void (*waiter)(void *), int round) {
    int number = treadle_io_fd(old);
    int duplicate = round % 2 ? dup(number) : -1;
    spawn(waiter, &old);
    spawn(waiter, &old);
    burn_cpu(round % 20 * 3 * TREADLE_US);
    if (round % 3 == 0)
        treadle_yield();
    assert_ok(treadle_close(old));

    connection fresh = connect_unix();
    spawn(expect_tag, &fresh.reader);
    write_text(fresh.writer, "tag");
    join_all();
    assert_result(treadle_read(fresh.writer, &(char){0}, 1, TREADLE_NOW), -ETIMEDOUT);
    assert_result(treadle_read(fresh.reader, &(char){0}, 1, TREADLE_NOW), -ETIMEDOUT);
    close_both(fresh);
    if (duplicate >= 0)
        assert_ok(close(duplicate));
}

GO_TEST(a_close_never_lets_a_call_reach_the_reused_number, .procs = 4, .debug = SHORT_SLICES) {
    for (int round = 0; round < SCALED(300); round++) {
        connection ends = connect_unix();
        close_and_reuse(ends.reader, read_until_closed, round);
        close_both(ends);
        ends = connect_unix();
        close_and_reuse(ends.reader, write_until_closed, round);
        close_both(ends);
        close_and_reuse(listen_on("tcp", "127.0.0.1:0"), accept_until_closed, round);
    }
}

static int close_and_use(int fd, void *io) {
    assert_ok(treadle_close(*(treadle_io *)io));
    check_dead(*(treadle_io *)io);
    return (int)write(fd, "late", 4);
}

GO_TEST(a_descriptor_under_control_outlasts_a_close) {
    connection ends = connect_unix();
    assert_result(treadle_io_control(ends.writer, close_and_use, &ends.writer), 4);
    expect_text(ends.reader, "late");
    expect_end(ends.reader);
    close_both(ends);
}

GO_TEST(waiters_hold_no_threads, .procs = 2) {
    static connection all[400];
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        all[i] = i % 2 ? connect_pipe() : connect_unix();
        spawn(expect_tag, &all[i].reader);
    }
    let_others_wait();
    assert_at_most(count_threads(), 40);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        write_text(all[i].writer, "tag");
    join_all();
    for (size_t i = 0; i < COUNT_OF(all); i++)
        close_both(all[i]);
}

static void answer_tag(void *io) {
    expect_tag(io);
    write_text(*(treadle_io *)io, "tag");
}

static void do_nothing(void) {
}

GO_TEST(busy_goroutines_do_not_starve_a_reader, .procs = 1) {
    connection ends = connect_tcp();
    spawn(answer_tag, &ends.reader);
    let_others_wait();
    spawn_ping_pong(do_nothing);
    spawn(spin, NULL);
    write_text(ends.writer, "tag");
    expect_tag(&ends.writer);
    stop_and_join_all();
    close_both(ends);
}

GO_TEST(a_child_that_closes_a_socket_leaves_our_polling_intact) {
    connection ends = connect_tcp();
    int fd = treadle_io_fd(ends.reader);
    spawn(expect_tag, &ends.reader);
    let_others_wait();
    pid_t child = fork();
    if (child == 0)
        _exit(close(fd));
    int status = -1;
    assert_result(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    write_text(ends.writer, "tag");
    join_all();
    close_both(ends);
}

static void exchange(connection ends) {
    spawn(expect_tag, &ends.reader);
    let_others_wait();
    write_text(ends.writer, "tag");
    join_all();
}

TEST(handles_keep_their_meaning_across_a_shutdown) {
    connection kept = connect_tcp();
    exchange(kept);
    assert_ok(treadle_shutdown(PATIENTLY));
    exchange(kept);
    close_both(kept);
    assert_ok(treadle_shutdown(PATIENTLY));
    connection successor = connect_tcp();
    check_dead(kept.reader);
    check_dead(kept.writer);
    close_both(successor);
}

static void open_and_close_many(void) {
    static const treadle_stream_ops no_ops;
    static treadle_io many[100 * 1000];
    for (size_t i = 0; i < COUNT_OF(many); i++)
        assert_ok(treadle_stream_new(&many[i], &no_ops, NULL, (treadle_io){0}));
    for (size_t i = 0; i < COUNT_OF(many); i++)
        assert_ok(treadle_close(many[i]));
}

TEST(records_are_recycled_and_a_shutdown_frees_them) {
    enum { HALF_THE_TABLE = 6 * 1000 * 1000 };
    open_and_close_many();
    int64_t with_table = resident_bytes();
    open_and_close_many();
    assert_at_most(resident_bytes(), with_table + HALF_THE_TABLE);
    assert_ok(treadle_shutdown(PATIENTLY));
    assert_at_most(resident_bytes(), with_table - HALF_THE_TABLE);
}

TEST(a_poller_that_refuses_a_descriptor_is_reported) {
    connection ends = connect_unix();
    assert_result(treadle_read(ends.writer, &(char){0}, 1, BRIEFLY), -ETIMEDOUT);
    fake_syscall_if(SYS_epoll_ctl, 2, (uint32_t)treadle_io_fd(ends.reader), ENOSPC);
    assert_result(treadle_read(ends.reader, &(char){0}, 1, PATIENTLY), -ENOSPC);
    write_text(ends.writer, "tag");
    expect_tag(&ends.reader);
    close_both(ends);
}

/* A stream that passes everything to its transport, and counts. */
typedef struct {
    treadle_io transport;
    atomic_int reading, writes, closes, destroys;
} layer;

static ssize_t layer_read(void *state, void *buf, size_t n, treadle_deadline deadline) {
    layer *self = state;
    assert_int_equal(++self->reading, 1);
    ssize_t result = treadle_read(self->transport, buf, n, deadline);
    self->reading--;
    errno = ERANGE;
    return result;
}

static int layer_write(void *state, const void *buf, size_t n, size_t *written,
                       treadle_deadline deadline) {
    layer *self = state;
    self->writes++;
    return treadle_write(self->transport, buf, n, written, deadline);
}

static int layer_close(void *state) {
    layer *self = state;
    self->closes++;
    assert_ok(treadle_close(self->transport));
    return -EDOM;
}

static void layer_destroy(void *state) {
    layer *self = state;
    assert_int_equal(self->reading, 0);
    assert_int_equal(self->closes, 1);
    self->destroys++;
}

static const treadle_stream_ops layer_ops = {
    .read = layer_read, .write = layer_write, .close = layer_close, .destroy = layer_destroy};

static int count_writes(void *state, void *unused) {
    (void)unused;
    return ((layer *)state)->writes;
}

GO_TEST(a_stream_of_functions_acts_as_a_handle, .procs = 4) {
    connection ends = connect_tcp();
    layer state = {.transport = ends.reader};
    treadle_io stream;
    assert_ok(treadle_stream_new(&stream, &layer_ops, &state, ends.reader));
    assert_result(treadle_io_fd(stream), treadle_io_fd(ends.reader));
    assert_string_equal(address_of(stream).text, address_of(ends.reader).text);
    assert_result(treadle_close_write(stream), -ENOTSUP);

    struct iovec parts[] = {{(char[]){"t"}, 1}, {NULL, 0}, {(char[]){"ag"}, 2}};
    assert_ok(treadle_writev(stream, parts, 3, NULL, PATIENTLY));
    expect_tag(&ends.writer);
    assert_result(treadle_stream_control(stream, &layer_ops, count_writes, NULL), 1);
    assert_result(treadle_stream_control(ends.writer, &layer_ops, count_writes, NULL), -EINVAL);
    errno = 0;
    assert_result(treadle_read(stream, &(char){0}, 1, TREADLE_NOW), -ETIMEDOUT);
    assert_int_equal(errno, 0);

    for (int i = 0; i < 3; i++)
        spawn(read_until_closed, &stream);
    assert_eventually(state.reading == 1);
    assert_result(treadle_close(stream), -EDOM);
    join_all();
    assert_int_equal(state.destroys, 1);
    check_dead(stream);
    close_both(ends);
}

GO_TEST(a_connection_in_memory_has_no_descriptor) {
    int descriptors = count_descriptors();
    connection ends = connect_memory();
    exchange(ends);
    assert_result(count_descriptors(), descriptors);
    assert_result(treadle_io_fd(ends.reader), -ENOTSUP);
    assert_int_equal(fill_up(ends.writer), 5003);
    close_both(ends);
    assert_result(treadle_memory_pair(&ends.reader, &ends.writer, SIZE_MAX), -ENOMEM);
    assert_int_equal(ends.reader.id, 0);
}
