#include <stdatomic.h>

#include "connections.h"

static connection connect_udp(void) {
    connection ends = {.reader = listen_on("udp", "127.0.0.1:0")};
    assert_ok(treadle_dial(&ends.writer, "udp", address_of(ends.reader).text, PATIENTLY));
    return ends;
}

static void check_bounds(connection ends) {
    char got[16] = "";
    assert_result(treadle_recv_from(ends.reader, got, sizeof got, NULL, BRIEFLY), -ETIMEDOUT);
    struct iovec parts[] = {{(char[]){"one"}, 3}, {(char[]){"two"}, 3}};
    size_t written = 0;
    assert_ok(treadle_writev(ends.writer, parts, 2, &written, PATIENTLY));
    assert_int_equal(written, 6);
    write_text(ends.writer, "");
    write_text(ends.writer, "too long");
    write_text(ends.writer, "fits");

    assert_result(treadle_read(ends.reader, got, sizeof got, PATIENTLY), 6);
    assert_string_equal(got, "onetwo");
    assert_result(treadle_recv_from(ends.reader, got, sizeof got, NULL, PATIENTLY), 0);
    assert_result(treadle_read(ends.reader, got, 4, PATIENTLY), -EMSGSIZE);
    assert_memory_equal(got, "too ", 4);
    assert_result(treadle_read(ends.reader, got, 4, PATIENTLY), 4);
    assert_memory_equal(got, "fits", 4);
    close_both(ends);
}

GO_TEST(messages_keep_their_bounds_and_truncation_is_reported) {
    check_bounds(connect_udp());
    connection ends;
    assert_ok(treadle_socket_pair(&ends.reader, &ends.writer, "unixgram"));
    check_bounds(ends);
    assert_ok(treadle_socket_pair(&ends.reader, &ends.writer, "unixpacket"));
    check_bounds(ends);
    assert_result(treadle_socket_pair(&ends.reader, &ends.writer, "udp"), -EAFNOSUPPORT);
}

static void check_reply(const char *network, const char *server_at, const char *client_at) {
    treadle_io server = listen_on(network, server_at);
    treadle_io client = listen_on(network, client_at);
    assert_result(treadle_listen(&(treadle_io){0}, network, address_of(server).text), -EADDRINUSE);
    treadle_address address;
    assert_ok(treadle_address_parse(&address, network, address_of(server).text));
    assert_ok(treadle_send_to(client, "question", 8, &address, PATIENTLY));
    assert_result(treadle_recv_from(server, (char[2]){0}, 2, &address, PATIENTLY), -EMSGSIZE);
    assert_string_equal(treadle_address_format(&address, (spelling){0}.text),
                        address_of(client).text);
    assert_ok(treadle_send_to(server, "answer", 6, &address, PATIENTLY));
    expect_text(client, "answer");
    close_both((connection){server, client});
}

GO_TEST(a_reply_goes_to_the_sender) {
    check_reply("udp", "127.0.0.1:0", "127.0.0.1:0");
    check_reply("unixgram", temporary_path("server").text, temporary_path("client").text);
}

GO_TEST(an_oversized_datagram_is_refused_whole) {
    static const char zeros[70000];
    connection ends = connect_udp();
    size_t written = 1;
    assert_result(treadle_write(ends.writer, zeros, sizeof zeros, &written, PATIENTLY), -EMSGSIZE);
    assert_int_equal(written, 0);
    close_both(ends);
}

GO_TEST(a_byte_stream_has_no_datagrams) {
    connection ends = connect_tcp();
    treadle_address address;
    assert_ok(treadle_peer_address(ends.writer, &address));
    assert_result(treadle_send_to(ends.writer, "x", 1, &address, PATIENTLY), -EPROTOTYPE);
    assert_result(treadle_recv_from(ends.reader, &(char){0}, 1, NULL, PATIENTLY), -EPROTOTYPE);
    close_both(ends);
}

enum { SENDERS = 4, DATAGRAMS_EACH = 1000 };
static atomic_int received;

static void send_many(void *io) {
    for (int i = 0; i < DATAGRAMS_EACH; i++)
        assert_ok(treadle_write(*(treadle_io *)io, "datagram", 8, NULL, TREADLE_FOREVER));
}

static void receive_until_closed(void *io) {
    ssize_t size;
    while ((size = treadle_read(*(treadle_io *)io, (char[16]){0}, 16, TREADLE_FOREVER)) == 8)
        received++;
    assert_result(size, -EBADF);
}

GO_TEST(senders_wait_for_room_and_receivers_share_the_work, .procs = 4) {
    connection ends;
    assert_ok(treadle_socket_pair(&ends.reader, &ends.writer, "unixgram"));
    for (int i = 0; i < SENDERS; i++)
        spawn(send_many, &ends.writer);
    let_others_wait();
    for (int i = 0; i < 3; i++)
        spawn(receive_until_closed, &ends.reader);
    assert_eventually(received == SENDERS * DATAGRAMS_EACH);
    close_both(ends);
    join_all();
}

static void receive_later(void *io) {
    let_others_wait();
    expect_text(*(treadle_io *)io, "x");
}

GO_TEST(a_sender_waits_for_a_full_unix_socket_without_spinning) {
    connection ends = {listen_on("unixgram", temporary_path("server").text),
                       listen_on("unixgram", temporary_path("client").text)};
    treadle_address to;
    assert_ok(treadle_own_address(ends.reader, &to));
    while (treadle_send_to(ends.writer, "x", 1, &to, TREADLE_NOW) == 0)
        continue;
    int64_t cpu = process_cpu_ns();
    assert_result(treadle_send_to(ends.writer, "x", 1, &to, treadle_after(200 * TREADLE_MS)),
                  -ETIMEDOUT);
    assert_at_most(process_cpu_ns() - cpu, 100 * TREADLE_MS);
    spawn(receive_later, &ends.reader);
    assert_ok(treadle_send_to(ends.writer, "x", 1, &to, PATIENTLY));
    join_all();
    close_both(ends);
}
