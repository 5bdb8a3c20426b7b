/* Reading, writing and closing TLS connections. */
#include "pair.h"

#include <linux/sockios.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

enum { MEGABYTE = 1024 * 1024 };

static char pattern_at(size_t offset) {
    return (char)(offset % 251);
}

static char *make_pattern(size_t size) {
    char *data = malloc(size);
    assert_non_null(data);
    for (size_t i = 0; i < size; i++) {
        data[i] = pattern_at(i);
    }
    return data;
}

/* Reads and checks the pattern, and returns the result of the read that ends it. */
static ssize_t read_pattern(treadle_io io, size_t *total, size_t limit) {
    char buffer[20000];
    for (size_t round = 0; *total < limit; round++) {
        ssize_t got = treadle_read(io, buffer, 1 + round * 7919 % sizeof buffer, SOON);
        if (got <= 0) {
            return got;
        }
        for (ssize_t i = 0; i < got; i++) {
            assert_true(buffer[i] == pattern_at((*total)++));
        }
    }
    return 1;
}

typedef struct {
    treadle_io io;
    size_t size;
} transfer;

static int renew_keys(SSL *ssl, void *unused) {
    (void)unused;
    if (SSL_version(ssl) == TLS1_3_VERSION && !SSL_key_update(ssl, SSL_KEY_UPDATE_REQUESTED)) {
        ERR_clear_error(); /* An update is already under way. */
    }
    return 0;
}

static int send_all(void *arg) {
    const transfer *job = arg;
    char *data = make_pattern(job->size);
    for (size_t sent = 0, piece = 1; sent < job->size; sent += piece, piece = piece * 3 % 200003) {
        piece = piece < job->size - sent ? piece : job->size - sent;
        assert_ok(treadle_tls_control(job->io, renew_keys, NULL));
        assert_ok(treadle_write(job->io, data + sent, piece, NULL, SOON));
    }
    free(data);
    return treadle_close_write(job->io);
}

static int receive_all(void *arg) {
    const transfer *job = arg;
    size_t total = 0;
    assert_result(read_pattern(job->io, &total, SIZE_MAX), 0);
    assert_int_equal(total, job->size);
    return 0;
}

static treadle_group *start(int (*fn)(void *), void *arg) {
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, fn, arg));
    return group;
}

static void exchange(tls_pair *pair, size_t size) {
    connect_pair(pair);
    transfer ends[] = {{pair->client.io, size}, {pair->server.io, size}};
    treadle_group *jobs[] = {start(send_all, &ends[0]), start(send_all, &ends[1]),
                             start(receive_all, &ends[0]), start(receive_all, &ends[1])};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        assert_ok(treadle_group_join(jobs[i]));
    }
    assert_ok(treadle_close(pair->client.io));
    assert_ok(treadle_close(pair->server.io));
    assert_result(treadle_close(pair->client.transport), -EBADF);
}

GO_TEST(both_ends_read_and_write_at_once_while_keys_change) {
    tls_pair over_tcp = {0};
    use_tcp(&over_tcp);
    exchange(&over_tcp, 8 * MEGABYTE);
    exchange(&(tls_pair){.capacity = 1000}, MEGABYTE);
    exchange(&(tls_pair){.capacity = 1}, 3000);
    exchange(&(tls_pair){.capacity = 1000, .client.adjust = use_tls_1_2}, MEGABYTE);
}

TEST(plain_threads_can_use_it) {
    tls_pair pair = {0};
    use_tcp(&pair);
    connect_pair(&pair);
    say(pair.server.io, "to a thread");
    assert_hears(pair.client.io, "to a thread");
    assert_ok(treadle_shutdown(SOON));
    say(pair.client.io, "and after a shutdown");
    assert_hears(pair.server.io, "and after a shutdown");
    close_pair(&pair);
}

GO_TEST(buffered_calls_work_on_it) {
    tls_pair pair = {0};
    connect_pair(&pair);
    treadle_writer *writer = treadle_writer_new(pair.client.io, 0);
    treadle_reader *reader = treadle_reader_new(pair.server.io, 16);
    for (int i = 0; i < 1000; i++) {
        assert_ok(treadle_writer_printf(writer, SOON, "%d\r\n", i));
    }
    assert_ok(treadle_writer_flush(writer, SOON));
    assert_ok(treadle_close(pair.client.io));
    char *line = NULL;
    for (int i = 0; i < 1000; i++) {
        assert_at_least(treadle_reader_line(reader, &line, SOON), 1);
        assert_int_equal(strtol(line, NULL, 10), i);
    }
    assert_result(treadle_reader_line(reader, &line, SOON), -ENODATA);
    treadle_reader_free(reader);
    treadle_writer_free(writer);
    close_pair(&pair);
}

GO_TEST(a_half_closed_connection_still_reads) {
    tls_pair pair = {0};
    connect_pair(&pair);
    assert_ok(treadle_close_write(pair.client.io));
    assert_result(treadle_write(pair.client.io, "x", 1, NULL, SOON), -EPIPE);
    assert_result(read_a_byte(pair.server.io), 0);
    assert_result(read_a_byte(pair.server.io), 0);
    say(pair.server.io, "the answer");
    assert_ok(treadle_close(pair.server.io));
    assert_hears(pair.client.io, "the answer");
    assert_result(read_a_byte(pair.client.io), 0);
    assert_ok(treadle_close(pair.client.io));
}

GO_TEST(a_close_may_follow_a_request_for_new_keys) {
    tls_pair pair = {0};
    connect_pair(&pair);
    assert_ok(treadle_tls_control(pair.client.io, renew_keys, NULL));
    assert_ok(treadle_close(pair.client.io));
    assert_result(read_a_byte(pair.server.io), 0);
    close_pair(&pair);
}

GO_TEST(truncation_is_no_clean_end) {
    tls_pair pair = {0};
    connect_pair(&pair);
    say(pair.server.io, "the first half");
    assert_ok(treadle_close_write(pair.server.transport));
    assert_hears(pair.client.io, "the first half");
    assert_result(read_a_byte(pair.client.io), -EPROTO);
    assert_result(read_a_byte(pair.client.io), -EPROTO);
    treadle_tls_info info;
    assert_ok(treadle_tls_describe(pair.client.io, &info));
    assert_contains(info.failure.text, "truncated");
    close_pair(&pair);
}

/* Takes what the client has sent off the wire, so that a test can deliver it in its own way. */
static size_t intercept(tls_pair *pair, char *record, size_t room) {
    ssize_t size = treadle_read(pair->server.transport, record, room, SOON);
    assert_at_least(size, 1);
    return (size_t)size;
}

GO_TEST(a_damaged_record_ends_the_connection) {
    tls_pair pair = {0};
    connect_pair(&pair);
    char records[256];
    say(pair.client.io, "sound");
    say(pair.client.io, "damaged");
    size_t size = intercept(&pair, records, sizeof records);
    records[size - 1] ^= 1;
    assert_ok(treadle_write(pair.client.transport, records, size, NULL, SOON));

    assert_result(treadle_read(pair.server.io, records, sizeof records, SOON), strlen("sound"));
    assert_result(read_a_byte(pair.server.io), -EBADMSG);
    assert_result(treadle_write(pair.server.io, "x", 1, NULL, SOON), -EBADMSG);
    assert_result(read_a_byte(pair.client.io), -EBADMSG);
    treadle_tls_info info;
    assert_ok(treadle_tls_describe(pair.client.io, &info));
    assert_contains(info.failure.text, "alert bad record mac");
    close_pair(&pair);
}

GO_TEST(a_read_that_times_out_inside_a_record_loses_nothing) {
    tls_pair pair = {0};
    connect_pair(&pair);
    char record[256];
    say(pair.client.io, "dripped");
    size_t size = intercept(&pair, record, sizeof record);
    for (size_t i = 0; i < size; i++) {
        char byte = 0;
        ERR_raise(ERR_LIB_USER, 1); /* Someone else's error, left on the thread. */
        treadle_deadline deadline = i % 2 ? TREADLE_NOW : treadle_after(TREADLE_US);
        assert_result(treadle_read(pair.server.io, &byte, 1, deadline), -ETIMEDOUT);
        assert_ok(treadle_write(pair.client.transport, record + i, 1, NULL, SOON));
    }
    assert_hears(pair.server.io, "dripped");
    close_pair(&pair);
}

GO_TEST(what_a_timed_out_write_counts_arrives_and_no_more) {
    tls_pair pair = {.capacity = 1000};
    connect_pair(&pair);
    char *data = make_pattern(MEGABYTE);
    size_t sent = 0;
    size_t received = 0;
    int timeouts = 0;
    while (sent < MEGABYTE) {
        size_t written = 0;
        treadle_deadline deadline = timeouts % 2 ? TREADLE_NOW : treadle_after(TREADLE_MS);
        assert_result(
            treadle_write(pair.client.io, data + sent, MEGABYTE - sent, &written, deadline),
            -ETIMEDOUT);
        timeouts++;
        sent += written;
        assert_result(read_pattern(pair.server.io, &received, sent), 1);
        assert_int_equal(received, sent);
    }
    assert_at_least(timeouts, 2);
    free(data);
    close_pair(&pair);
}

static int read_once(void *io) {
    return (int)read_a_byte(*(treadle_io *)io);
}

static int write_a_byte(void *io) {
    return treadle_write(*(treadle_io *)io, "x", 1, NULL, SOON);
}

static int write_a_megabyte(void *io) {
    char *data = make_pattern(MEGABYTE);
    int result = treadle_write(*(treadle_io *)io, data, MEGABYTE, NULL, SOON);
    free(data);
    return result;
}

GO_TEST(a_close_wakes_both_and_does_not_vouch_for_half_a_write) {
    tls_pair pair = {.capacity = 1000};
    connect_pair(&pair);
    treadle_group *reader = start(read_once, &pair.client.io);
    treadle_group *writer = start(write_a_megabyte, &pair.client.io);
    size_t received = 0;
    assert_result(read_pattern(pair.server.io, &received, 1), 1);
    assert_ok(treadle_close(pair.client.io));
    assert_result(treadle_group_join(reader), -EBADF);
    assert_result(treadle_group_join(writer), -EBADF);
    assert_result(read_pattern(pair.server.io, &received, SIZE_MAX), -EPROTO);
    close_pair(&pair);
}

GO_TEST(a_cancelled_read_leaves_the_connection_usable) {
    tls_pair pair = {0};
    connect_pair(&pair);
    treadle_group *reader = start(read_once, &pair.client.io);
    treadle_yield();
    treadle_group_cancel(reader);
    assert_result(treadle_group_join(reader), -ECANCELED);
    say(pair.server.io, "still here");
    assert_hears(pair.client.io, "still here");
    close_pair(&pair);
}

static int close_handle(void *io) {
    return treadle_close(*(treadle_io *)io);
}

/* Leaves ciphertext that the transport has no room for, and returns how much text it holds. */
static size_t overfill(tls_pair *pair) {
    connect_pair(pair);
    char *data = make_pattern(5000);
    size_t written = 0;
    assert_result(treadle_write(pair->client.io, data, 5000, &written, TREADLE_NOW), -ETIMEDOUT);
    free(data);
    return written;
}

GO_TEST(a_close_sends_what_is_left) {
    tls_pair pair = {.capacity = 1000};
    size_t written = overfill(&pair);
    assert_at_least(written, 1);
    treadle_group *closer = start(close_handle, &pair.client.io);
    receive_all(&(transfer){pair.server.io, written});
    assert_ok(treadle_group_join(closer));
    close_pair(&pair);
}

GO_TEST(a_close_that_gives_up_says_so) {
    tls_pair pair = {.capacity = 1000};
    overfill(&pair);
    treadle_group *closer = start(close_handle, &pair.client.io);
    treadle_group_cancel(closer);
    assert_result(treadle_group_join(closer), -ECANCELED);
    assert_result(read_a_byte(pair.server.io), -EPROTO);
    close_pair(&pair);
}

static int write_and_close(void *io) {
    assert_ok(write_a_megabyte(io));
    return close_handle(io);
}

GO_TEST(unread_tickets_do_not_cost_a_client_its_last_bytes) {
    tls_pair pair = {0};
    use_tcp(&pair);
    connect_pair(&pair);
    assert_result(treadle_wait_fd(treadle_io_fd(pair.client.io), POLLIN, SOON), POLLIN);
    treadle_group *client = start(write_and_close, &pair.client.io);
    receive_all(&(transfer){pair.server.io, MEGABYTE});
    assert_ok(treadle_group_join(client));
    close_pair(&pair);
}

/* Fills the peer's window, and leaves the rest with the kernel. */
static size_t leave_bytes_unsent(treadle_io io) {
    char *data = make_pattern(2000);
    assert_ok(treadle_set_socket_option(io, SOL_SOCKET, SO_SNDBUF, &(int){MEGABYTE}, sizeof(int)));
    size_t total = 0;
    for (int unsent = 0; unsent < 16 * 1024; total += 1000) {
        assert_ok(treadle_write(io, data + total % 251, 1000, NULL, SOON));
        assert_ok(ioctl(treadle_io_fd(io), SIOCOUTQNSD, &unsent));
    }
    free(data);
    return total;
}

/* To TCP, a ticket and a closing notice are both data, which resets a socket that is closed. */
static void check_close_beside_notice(tls_end *writer, tls_end *reader, bool notice_is_late) {
    if (!notice_is_late) {
        assert_ok(treadle_close_write(reader->io));
    }
    size_t size = leave_bytes_unsent(writer->io);
    treadle_group *closer = start(close_handle, &writer->io);
    treadle_group_cancel(closer);
    treadle_yield();
    assert_ok(treadle_close_write(reader->io));
    receive_all(&(transfer){reader->io, size});
    assert_ok(treadle_group_join(closer));
}

GO_TEST(nor_does_a_record_that_comes_before_or_during_a_close, .procs = 1) {
    for (int round = 0; round < 4; round++) {
        tls_pair pair = {0};
        use_tcp(&pair);
        connect_pair(&pair);
        tls_end *ends[] = {&pair.client, &pair.server};
        check_close_beside_notice(ends[round % 2], ends[1 - round % 2], round / 2);
        close_pair(&pair);
    }
}

GO_TEST(a_close_does_not_wait_beside_a_write_that_was_resumed) {
    tls_pair pair = {.capacity = 1000};
    overfill(&pair);
    treadle_stats stats;
    assert_eventually(treadle_get_stats(&stats) == 0 && stats.waiting == 1); /* The courier. */
    treadle_group *writer = start(write_a_byte, &pair.client.io);
    assert_eventually(treadle_get_stats(&stats) == 0 && stats.waiting == 2);
    assert_ok(treadle_close(pair.client.io));
    assert_result(treadle_group_join(writer), -EBADF);
    assert_result(read_a_byte(pair.server.io), -EPROTO);
    close_pair(&pair);
}

static int pad_ticket(SSL *ssl, void *unused) {
    (void)unused;
    static const char padding[20000];
    return SSL_SESSION_set1_ticket_appdata(SSL_get_session(ssl), padding, sizeof padding);
}

static void issue_tickets_of_two_records(SSL_CTX *context) {
    SSL_CTX_set_session_ticket_cb(context, pad_ticket, NULL, NULL);
}

static int is_inside_a_message(SSL *ssl, void *unused) {
    (void)unused;
    return SSL_in_init(ssl);
}

static bool has_half_a_ticket(treadle_io io) {
    char byte = 0;
    assert_result(treadle_read(io, &byte, 1, TREADLE_NOW), -ETIMEDOUT);
    return treadle_tls_control(io, is_inside_a_message, NULL) == 1;
}

GO_TEST(a_write_fetches_the_rest_of_a_ticket, .procs = 1) {
    tls_pair pair = {.capacity = 100, .server.adjust = issue_tickets_of_two_records};
    connect_pair(&pair);
    assert_eventually(has_half_a_ticket(pair.client.io));
    say(pair.client.io, "after the ticket");
    assert_hears(pair.server.io, "after the ticket");
    close_pair(&pair);
}
