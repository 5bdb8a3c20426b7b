/* What holds for every kind of byte stream. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "connections.h"

static void check_end(connection *ends) {
    write_text(ends->writer, "hello");
    assert_ok(treadle_close(ends->writer));
    expect_text(ends->reader, "hello");
    expect_end(ends->reader);
    expect_end(ends->reader);
}

GO_TEST(bytes_arrive_and_then_the_end) {
    for_each_kind(check_end);
}

static void await_end(void *io) {
    expect_end(*(treadle_io *)io);
}

static void check_peer_close(connection *ends) {
    for (int i = 0; i < 3; i++)
        spawn(await_end, &ends->reader);
    let_others_wait();
    assert_ok(treadle_close(ends->writer));
    join_all();
}

GO_TEST(the_peers_close_releases_every_reader) {
    for_each_kind(check_peer_close);
}

static void check_own_close(connection *ends) {
    for (int i = 0; i < 3; i++)
        spawn(read_until_closed, &ends->reader);
    let_others_wait();
    assert_ok(treadle_close(ends->reader));
    join_all();
    assert_result(treadle_close(ends->reader), -EBADF);
}

GO_TEST(a_close_wakes_its_readers) {
    for_each_kind(check_own_close);
}

static void check_close_while_writing(connection *ends) {
    fill_up(ends->writer);
    for (int i = 0; i < 3; i++)
        spawn(write_until_closed, &ends->writer);
    let_others_wait();
    assert_ok(treadle_close(ends->writer));
    join_all();
}

GO_TEST(a_close_wakes_its_writers) {
    for_each_kind(check_close_while_writing);
}

static void check_read_deadlines(connection *ends) {
    char byte = 0;
    for (int64_t limit = 1; limit <= 10 * TREADLE_MS; limit *= 10) {
        treadle_deadline deadline = treadle_after(limit);
        assert_result(treadle_read(ends->reader, &byte, 1, deadline), -ETIMEDOUT);
        assert_at_least(treadle_now(), deadline.ns);
    }
    assert_result(treadle_read(ends->reader, &byte, 1, TREADLE_NOW), -ETIMEDOUT);
    assert_result(treadle_read(ends->reader, &byte, 1, ALREADY_PAST), -ETIMEDOUT);
    assert_result(treadle_read(ends->reader, NULL, 0, TREADLE_FOREVER), 0);
    write_text(ends->writer, "still usable");
    expect_text(ends->reader, "still usable");
}

GO_TEST(a_read_times_out_but_never_early) {
    for_each_kind(check_read_deadlines);
}

static void check_write_deadlines(connection *ends) {
    size_t written = fill_up(ends->writer);
    assert_at_least(written, 1);
    assert_ok(treadle_write(ends->writer, NULL, 0, NULL, TREADLE_FOREVER));
    assert_ok(treadle_close(ends->writer));
    drain(ends->reader, written);
    expect_end(ends->reader);
}

GO_TEST(a_write_that_times_out_counts_what_it_wrote) {
    for_each_kind(check_write_deadlines);
}

/* Spins, so that on one P the poller has no chance to report the bytes. */
static void await_in_kernel(treadle_io io) {
    struct pollfd entry = {.fd = treadle_io_fd(io), .events = POLLIN};
    while (entry.fd >= 0 && poll(&entry, 1, 0) != 1)
        continue;
}

static void check_last_try(connection *ends) {
    char bytes[16];
    for (int round = 0; round < 20; round++) {
        treadle_deadline deadline = round % 2 ? ALREADY_PAST : TREADLE_NOW;
        assert_ok(treadle_write(ends->writer, "ab", 2, NULL, deadline));
        await_in_kernel(ends->reader);
        assert_result(treadle_read(ends->reader, bytes, sizeof bytes, deadline), 2);
    }
}

GO_TEST(a_past_deadline_still_tries_once) {
    for_each_kind(check_last_try);
}

static int read_a_byte(void *ends) {
    return (int)treadle_read(((connection *)ends)->reader, &(char){0}, 1, TREADLE_FOREVER);
}

static int write_for_ever(void *ends) {
    static const char zeros[64 * 1024];
    int error = 0;
    while (!error)
        error = treadle_write(((connection *)ends)->writer, zeros, sizeof zeros, NULL, PATIENTLY);
    return error;
}

static int use_while_cancelled(void *arg) {
    connection *ends = arg;
    assert_result(treadle_write(ends->writer, "no", 2, NULL, PATIENTLY), -ECANCELED);
    assert_ok(treadle_write(ends->writer, "ab", 2, NULL, TREADLE_NOW));
    await_in_kernel(ends->reader);
    assert_result(treadle_read(ends->reader, &(char){0}, 1, TREADLE_NOW), 1);
    return read_a_byte(ends);
}

static void check_cancellation(connection *ends) {
    run_and_cancel(read_a_byte, ends);
    run_cancelled(use_while_cancelled, ends);
    expect_text(ends->reader, "b");
    run_and_cancel(write_for_ever, ends);
    run_and_cancel(write_for_ever, ends);
    while (treadle_read(ends->reader, (char[4096]){0}, 4096, BRIEFLY) > 0)
        continue;
    write_text(ends->writer, "the turn was given up");
}

GO_TEST(cancellation_ends_a_wait_and_wins_over_data) {
    for_each_kind(check_cancellation);
}

enum { WRITERS = 4, BLOCKS_EACH = 4, BLOCK_SIZE = 300 * 1000 };

static void write_blocks(void *ends) {
    static atomic_int writers;
    char *block = malloc(BLOCK_SIZE);
    assert_non_null(block);
    memset(block, 'a' + writers++ % WRITERS, BLOCK_SIZE);
    struct iovec halves[] = {{block, 1000}, {block + 1000, BLOCK_SIZE - 1000}};
    for (int i = 0; i < BLOCKS_EACH; i++)
        assert_ok(treadle_writev(((connection *)ends)->writer, halves, 2, NULL, PATIENTLY));
    free(block);
}

static void check_interleaving(connection *ends) {
    static char block[BLOCK_SIZE];
    treadle_set_socket_option(ends->writer, SOL_SOCKET, SO_SNDBUF, &(int){64 * 1024}, sizeof(int));
    for (int i = 0; i < WRITERS; i++)
        spawn(write_blocks, ends);
    treadle_reader *reader = treadle_reader_new(ends->reader, 0);
    for (int i = 0; i < WRITERS * BLOCKS_EACH; i++) {
        assert_ok(treadle_reader_exact(reader, block, BLOCK_SIZE, NULL, PATIENTLY));
        assert_true(memcmp(block, block + 1, BLOCK_SIZE - 1) == 0);
    }
    treadle_reader_free(reader);
    join_all();
}

GO_TEST(writes_do_not_interleave) {
    for_each_kind(check_interleaving);
}

enum { PARTS = 5000, PATTERN_SIZE = PARTS * 200 };
static char pattern[PATTERN_SIZE];

/* More parts than the kernel takes at once, with a longer run of empty ones than that. */
static void write_pattern_in_parts(void *ends) {
    static struct iovec parts[PARTS];
    size_t offset = 0;
    for (size_t i = 0; i < PARTS - 1; i++) {
        size_t size = i < 1500 ? 0 : i % 97;
        parts[i] = (struct iovec){size ? pattern + offset : NULL, size};
        offset += size;
    }
    parts[PARTS - 1] = (struct iovec){pattern + offset, PATTERN_SIZE - offset};
    size_t written = 0;
    assert_ok(treadle_writev(((connection *)ends)->writer, parts, PARTS, &written, PATIENTLY));
    assert_int_equal(written, PATTERN_SIZE);
}

static void check_vectors(connection *ends) {
    static char got[PATTERN_SIZE];
    spawn(write_pattern_in_parts, ends);
    treadle_reader *reader = treadle_reader_new(ends->reader, 0);
    assert_ok(treadle_reader_exact(reader, got, sizeof got, NULL, PATIENTLY));
    treadle_reader_free(reader);
    assert_true(memcmp(got, pattern, sizeof got) == 0);
    join_all();

    struct iovec huge[] = {{pattern, SIZE_MAX / 2}, {pattern, SIZE_MAX / 2}, {pattern, 3}};
    assert_result(treadle_writev(ends->writer, huge, 2, NULL, PATIENTLY), -EINVAL);
    assert_result(treadle_writev(ends->writer, huge, 3, NULL, PATIENTLY), -EINVAL);
    assert_ok(treadle_writev(ends->writer, NULL, 0, NULL, PATIENTLY));
}

GO_TEST(a_vectored_write_keeps_every_byte_in_order) {
    for (size_t i = 0; i < PATTERN_SIZE; i++)
        pattern[i] = (char)(i % 251);
    for_each_kind(check_vectors);
}

enum { SHARED_BYTES = 3000 };
static atomic_int bytes_read;

/* Deadlines this short race with the events that would end the wait. */
static void count_bytes(void *io) {
    for (int round = 0;; round++) {
        treadle_deadline deadline = round % 2 ? treadle_after(round % 50 * TREADLE_US) : PATIENTLY;
        ssize_t got = treadle_read(*(treadle_io *)io, (char[2]){0}, 2, deadline);
        if (got == 0)
            return;
        assert_true(got > 0 || (got == -ETIMEDOUT && round % 2));
        bytes_read += got > 0 ? (int)got : 0;
    }
}

static void check_many_readers(connection *ends) {
    bytes_read = 0;
    for (int i = 0; i < 5; i++)
        spawn(count_bytes, &ends->reader);
    for (int i = 0; i < SHARED_BYTES; i += 3) {
        write_text(ends->writer, "abc");
        treadle_yield();
    }
    assert_eventually(bytes_read == SHARED_BYTES);
    assert_ok(treadle_close(ends->writer));
    join_all();
}

GO_TEST(readers_that_share_a_handle_leave_nothing_unread, .debug = SHORT_SLICES) {
    for_each_kind(check_many_readers);
}

static void check_broken_pipe(connection *ends) {
    assert_ok(treadle_close(ends->reader));
    int error = 0;
    while (!error)
        error = treadle_write(ends->writer, "x", 1, NULL, PATIENTLY);
    assert_true(error == -EPIPE || error == -ECONNRESET);
    assert_result(treadle_write(ends->writer, "x", 1, NULL, PATIENTLY), -EPIPE);
    struct iovec parts[] = {{pattern, 1}, {pattern, 1}};
    assert_result(treadle_writev(ends->writer, parts, 2, NULL, PATIENTLY), -EPIPE);
}

static void write_until_broken(void *ends) {
    int error = write_for_ever(ends);
    assert_true(error == -EPIPE || error == -ECONNRESET);
}

static void check_break_while_writing(connection *ends) {
    spawn(write_until_broken, ends);
    let_others_wait();
    assert_ok(treadle_close(ends->reader));
    join_all();
}

TEST(a_reader_that_has_gone_raises_no_sigpipe) {
    assert_true(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    for_each_kind(check_broken_pipe);
    for_each_kind(check_break_while_writing);
    assert_true(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
    sigset_t blocked;
    assert_ok(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
    assert_false(sigismember(&blocked, SIGPIPE));
}

static void *count_bytes_on_thread(void *io) {
    count_bytes(io);
    return NULL;
}

static void check_plain_threads(connection *ends) {
    bytes_read = 0;
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, count_bytes_on_thread, &ends->reader));
    assert_ok(treadle_write(ends->writer, pattern, 100, NULL, PATIENTLY));
    assert_eventually(bytes_read == 100);
    assert_ok(treadle_close(ends->writer));
    assert_ok(pthread_join(thread, NULL));
}

TEST(plain_threads_wait_as_goroutines_do) {
    for_each_kind(check_plain_threads);
    for_each_kind(check_read_deadlines);
    for_each_kind(check_interleaving);
}

static void check_errno(connection *ends) {
    errno = EDOM;
    check_read_deadlines(ends);
    check_broken_pipe(ends);
    treadle_close_write(ends->writer);
    treadle_close(ends->writer);
    assert_int_equal(errno, EDOM);
}

GO_TEST(errno_is_left_alone) {
    for_each_kind(check_errno);
}

enum { EXCHANGES = 2000, MESSAGE_SIZE = 512 };

static void echo(void *io) {
    assert_ok(treadle_copy(*(treadle_io *)io, *(treadle_io *)io, NULL, PATIENTLY));
    assert_ok(treadle_close_write(*(treadle_io *)io));
}

static void converse(void *arg) {
    connection *ends = arg;
    for (int i = 0; i < EXCHANGES; i++) {
        assert_ok(treadle_write(ends->writer, pattern, MESSAGE_SIZE, NULL, PATIENTLY));
        drain(ends->writer, MESSAGE_SIZE);
    }
    write_text(ends->writer, "last words");
    assert_ok(treadle_close_write(ends->writer));
    assert_result(treadle_write(ends->writer, "x", 1, NULL, PATIENTLY), -EPIPE);
    expect_text(ends->writer, "last words");
    expect_end(ends->writer);
}

static void write_until_shut(void *io) {
    assert_result(treadle_write(*(treadle_io *)io, pattern, sizeof pattern, NULL, TREADLE_FOREVER),
                  -EPIPE);
}

GO_TEST(closing_the_sending_half_wakes_a_writer) {
    connection all[] = {connect_unix(), connect_memory()};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        fill_up(all[i].writer);
        spawn(write_until_shut, &all[i].writer);
        let_others_wait();
        assert_ok(treadle_close_write(all[i].writer));
        join_all();
        close_both(all[i]);
    }
}

GO_TEST(connections_echo_and_then_close_by_halves) {
    connection all[] = {connect_tcp(), connect_tcp(), connect_unix(), connect_memory()};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        spawn(echo, &all[i].reader);
        spawn(converse, &all[i]);
    }
    join_all();
    for (size_t i = 0; i < COUNT_OF(all); i++)
        close_both(all[i]);
}
