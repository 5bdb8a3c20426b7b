/* Listening, dialing, and what is particular to TCP and Unix sockets. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "connections.h"
#include "support/faults.h"

static int option_of(treadle_io io, int level, int name) {
    int value = -1;
    assert_result(treadle_get_socket_option(io, level, name, &value, sizeof value), sizeof value);
    return value;
}

static void check_listener(const char *network, const char *address) {
    treadle_io listener = listen_on(network, address);
    connection ends = connect_to(listener, network);
    treadle_address peer;
    assert_ok(treadle_peer_address(ends.writer, &peer));
    assert_string_equal(treadle_address_format(&peer, (spelling){0}.text),
                        address_of(listener).text);
    assert_ok(treadle_peer_address(ends.reader, &peer));
    assert_string_equal(treadle_address_format(&peer, (spelling){0}.text),
                        address_of(ends.writer).text);
    write_text(ends.writer, "ping");
    expect_text(ends.reader, "ping");
    assert_result(treadle_peer_address(listener, &peer), -ENOTCONN);
    assert_result(treadle_accept(&(treadle_io){0}, ends.reader, PATIENTLY), -EINVAL);
    close_both(ends);
    assert_ok(treadle_close(listener));
}

GO_TEST(each_end_knows_the_others_address) {
    check_listener("tcp", "127.0.0.1:0");
    check_listener("tcp4", "localhost:0");
    check_listener("unix", temporary_path("socket").text);
    check_listener("unixpacket", temporary_path("socket").text);
    spelling abstract = temporary_path("abstract");
    abstract.text[0] = '@';
    check_listener("unix", abstract.text);
}

static void need_ipv6(void) {
    treadle_io listener;
    if (treadle_listen(&listener, "tcp6", "[::1]:0") != 0)
        skip_test("the loopback interface has no IPv6 address");
    assert_ok(treadle_close(listener));
}

GO_TEST(ipv6_works_alike) {
    need_ipv6();
    check_listener("tcp6", "[::1]:0");
    check_listener("tcp", "[::1]:0");
}

/* It stops the call before the socket is bound, since tests listen only on loopback. */
static int tell_families(int fd, void *families) {
    int ipv6_only = 0;
    if (getsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &ipv6_only, &(socklen_t){sizeof(int)}) != 0)
        *(const char **)families = "IPv4";
    else
        *(const char **)families = ipv6_only ? "IPv6" : "both";
    return -EDOM;
}

static const char *families_served(const char *network) {
    const char *families = NULL;
    assert_result(treadle_listen_with(&(treadle_io){0}, network, ":0", tell_families, &families),
                  -EDOM);
    return families;
}

TEST(an_empty_host_means_every_family_that_there_is) {
    need_ipv6();
    assert_string_equal(families_served("tcp"), "both");
    assert_string_equal(families_served("udp"), "both");
    assert_string_equal(families_served("tcp4"), "IPv4");
    assert_string_equal(families_served("tcp6"), "IPv6");
    fake_syscall_if(SYS_socket, 0, AF_INET6, EAFNOSUPPORT);
    assert_string_equal(families_served("tcp"), "IPv4");
}

GO_TEST(an_empty_host_dials_this_machine) {
    treadle_io listener = listen_on("tcp", "127.0.0.1:0");
    spelling address = address_of(listener);
    treadle_io io;
    assert_ok(treadle_dial(&io, "tcp", strchr(address.text, ':'), treadle_after(INT64_MAX)));
    close_both((connection){io, listener});
}

GO_TEST(connections_have_gos_defaults) {
    connection ends = connect_tcp();
    for (int i = 0; i < 2; i++) {
        treadle_io io = i ? ends.reader : ends.writer;
        assert_result(option_of(io, IPPROTO_TCP, TCP_NODELAY), 1);
        assert_result(option_of(io, SOL_SOCKET, SO_KEEPALIVE), 1);
        assert_result(option_of(io, IPPROTO_TCP, TCP_KEEPIDLE), 15);
        assert_result(fcntl(treadle_io_fd(io), F_GETFD), FD_CLOEXEC);
        assert_ok(treadle_set_socket_option(io, IPPROTO_TCP, TCP_NODELAY, &(int){0}, sizeof(int)));
        assert_result(option_of(io, IPPROTO_TCP, TCP_NODELAY), 0);
    }
    close_both(ends);
}

GO_TEST(a_port_is_free_as_soon_as_its_listener_is_closed, .procs = 4) {
    treadle_io listener = listen_on("tcp", "127.0.0.1:0");
    spelling address = address_of(listener);
    assert_result(treadle_listen(&(treadle_io){0}, "tcp", address.text), -EADDRINUSE);
    close_both(connect_to(listener, "tcp")); /* the server's end lingers in TIME_WAIT */
    for (int round = 0; round < 300; round++) {
        treadle_io old = listener;
        spawn(accept_until_closed, &old);
        burn_cpu(round % 30 * 2 * TREADLE_US);
        assert_ok(treadle_close(old));
        listener = listen_on("tcp", address.text);
        join_all();
    }
    assert_ok(treadle_close(listener));
}

static int share_port(int fd, void *unused) {
    (void)unused;
    return setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int)) ? -errno : 0;
}

static int bind_to(int fd, void *text) {
    treadle_address address;
    assert_ok(treadle_address_parse(&address, "tcp", text));
    return bind(fd, (struct sockaddr *)&address.storage, address.size) ? -errno : 0;
}

GO_TEST(setup_runs_before_binding_and_connecting) {
    connection listeners;
    assert_ok(treadle_listen_with(&listeners.reader, "tcp", "127.0.0.1:0", share_port, NULL));
    spelling address = address_of(listeners.reader);
    assert_ok(treadle_listen_with(&listeners.writer, "tcp", address.text, share_port, NULL));
    treadle_io io;
    assert_ok(
        treadle_dial_with(&io, "tcp", address.text, bind_to, (char[]){"127.0.0.2:0"}, PATIENTLY));
    assert_contains(address_of(io).text, "127.0.0.2:");
    assert_ok(treadle_close(io));
    close_both(listeners);
}

GO_TEST(a_dial_that_meets_itself_is_refused) {
    treadle_io listener = listen_on("tcp", "127.0.0.1:0");
    spelling address = address_of(listener);
    assert_ok(treadle_close(listener));
    treadle_io io = {1};
    assert_result(treadle_dial_with(&io, "tcp", address.text, bind_to, address.text, PATIENTLY),
                  -ECONNREFUSED);
    assert_int_equal(io.id, 0);
}

static int dial_tcp(void *address) {
    return treadle_dial(&(treadle_io){0}, "tcp", address, TREADLE_FOREVER);
}

GO_TEST(a_dial_that_gets_no_answer_can_be_ended) {
    connection deaf = make_deaf_listener("tcp", "127.0.0.1:0");
    spelling address = address_of(deaf.reader);
    treadle_io io;
    treadle_deadline deadline = BRIEFLY;
    assert_result(treadle_dial(&io, "tcp", address.text, deadline), -ETIMEDOUT);
    assert_at_least(treadle_now(), deadline.ns);
    assert_result(treadle_dial(&io, "tcp", address.text, TREADLE_NOW), -ETIMEDOUT);
    run_and_cancel(dial_tcp, address.text);
    close_both(deaf);
}

static void dial_and_greet(void *listener) {
    spelling address = address_of(*(treadle_io *)listener);
    treadle_io io;
    assert_ok(treadle_dial(&io, address.text[0] == '/' ? "unix" : "tcp", address.text, PATIENTLY));
    write_text(io, "hello");
    assert_ok(treadle_close(io));
}

static void check_full_backlog(connection deaf) {
    spawn(dial_and_greet, &deaf.reader);
    let_others_wait();
    connection accepted;
    assert_ok(treadle_accept(&accepted.writer, deaf.reader, PATIENTLY));
    assert_ok(treadle_accept(&accepted.reader, deaf.reader, PATIENTLY));
    expect_text(accepted.reader, "hello");
    join_all();
    close_both(accepted);
    close_both(deaf);
}

GO_TEST(a_dial_waits_for_room_in_the_backlog) {
    spelling path = temporary_path("socket");
    connection deaf = make_deaf_listener("unix", path.text);
    assert_result(treadle_dial(&(treadle_io){0}, "unix", path.text, BRIEFLY), -ETIMEDOUT);
    check_full_backlog(deaf);
    check_full_backlog(make_deaf_listener("tcp", "127.0.0.1:0"));
}

static int accept_one(void *listener) {
    return treadle_accept(&(treadle_io){0}, *(treadle_io *)listener, TREADLE_FOREVER);
}

GO_TEST(an_accept_can_be_ended_and_loses_no_client) {
    treadle_io listener = listen_on("tcp", "127.0.0.1:0");
    treadle_io io;
    assert_result(treadle_accept(&io, listener, BRIEFLY), -ETIMEDOUT);
    run_and_cancel(accept_one, &listener);
    dial_and_greet(&listener);
    assert_result(treadle_wait_fd(treadle_io_fd(listener), POLLIN, PATIENTLY), POLLIN);
    run_cancelled(accept_one, &listener);
    assert_ok(treadle_accept(&io, listener, ALREADY_PAST));
    expect_text(io, "hello");
    close_both((connection){io, listener});
}

static atomic_int served;

static void serve_until_closed(void *listener) {
    treadle_io io;
    int error;
    while ((error = treadle_accept(&io, *(treadle_io *)listener, PATIENTLY)) == 0) {
        expect_text(io, "hello");
        assert_ok(treadle_close(io));
        served++;
    }
    assert_result(error, -EBADF);
}

GO_TEST(many_may_accept_on_one_listener, .procs = 4) {
    treadle_io listener = listen_on("tcp", "127.0.0.1:0");
    for (int i = 0; i < 10; i++)
        spawn(serve_until_closed, &listener);
    for (int i = 0; i < 100; i++)
        spawn(dial_and_greet, &listener);
    assert_eventually(served == 100);
    assert_ok(treadle_close(listener));
    join_all();
}

GO_TEST(at_the_descriptor_limit_the_backlog_waits_and_then_drains, .procs = 1) {
    enum { CLIENTS = 100 };
    treadle_io listener = listen_on("tcp", "127.0.0.1:0");
    treadle_io held[CLIENTS];
    assert_result(treadle_accept(held, listener, BRIEFLY), -ETIMEDOUT);
    for (int i = 0; i < CLIENTS; i++)
        dial_and_greet(&listener);
    uint64_t limit = set_limit(RLIMIT_NOFILE, (uint64_t)count_descriptors() + 8);
    for (int total = 0; total < CLIENTS;) {
        int count = 0;
        int error = 0;
        while (total + count < CLIENTS && !error) {
            error = treadle_accept(&held[count], listener, PATIENTLY);
            count += !error;
        }
        assert_at_least(count, 1);
        assert_result(error, total + count < CLIENTS ? -EMFILE : 0);
        for (total += count; count--;) {
            expect_text(held[count], "hello");
            assert_ok(treadle_close(held[count]));
        }
    }
    set_limit(RLIMIT_NOFILE, limit);
    assert_ok(treadle_close(listener));
}

/* Leaves the reader known to the poller, and then the one edge that tells of both events. */
static void prepare_single_edge(connection *ends, void (*second)(connection *)) {
    assert_result(treadle_read(ends->reader, &(char){0}, 1, BRIEFLY), -ETIMEDOUT);
    write_text(ends->writer, "first");
    second(ends);
    let_others_wait();
    assert_result(treadle_read(ends->reader, (char[64]){0}, 64, PATIENTLY), 5);
}

static void check_last_read(connection *ends, ssize_t expected) {
    assert_result(read_promptly(ends->reader, (char[64]){0}, 64), expected);
    close_both(*ends);
}

static void send_end(connection *ends) {
    assert_ok(treadle_close_write(ends->writer));
}

GO_TEST(a_short_read_does_not_hide_the_end) {
    connection ends = connect_tcp();
    prepare_single_edge(&ends, send_end);
    check_last_read(&ends, 0);
}

static void send_urgent_data(connection *ends) {
    assert_result(send(treadle_io_fd(ends->writer), "!", 1, MSG_OOB), 1);
    write_text(ends->writer, "second");
}

GO_TEST(a_short_read_does_not_hide_what_follows_urgent_data) {
    connection ends = connect_tcp();
    prepare_single_edge(&ends, send_urgent_data);
    check_last_read(&ends, 6);
}

static void send_second(connection *ends) {
    write_text(ends->writer, "second");
}

GO_TEST(a_short_read_proves_nothing_outside_tcp) {
    connection ends;
    assert_ok(treadle_socket_pair(&ends.reader, &ends.writer, "unixgram"));
    prepare_single_edge(&ends, send_second);
    check_last_read(&ends, 6);

    int fds[2];
    assert_ok(pipe2(fds, O_DIRECT)); /* in which each write is a packet */
    assert_ok(treadle_io_adopt(&ends.reader, fds[0]));
    assert_ok(treadle_io_adopt(&ends.writer, fds[1]));
    prepare_single_edge(&ends, send_second);
    check_last_read(&ends, 6);
}

TEST(a_short_tcp_read_spares_the_call_that_would_find_nothing) {
    connection ends = connect_tcp();
    write_text(ends.writer, "hello");
    assert_result(treadle_wait_fd(treadle_io_fd(ends.reader), POLLIN, PATIENTLY), POLLIN);
    assert_result(treadle_read(ends.reader, (char[64]){0}, 64, PATIENTLY), 5);
    fake_syscall(SYS_recvfrom, EDOM);
    treadle_deadline deadline = BRIEFLY;
    assert_result(treadle_read(ends.reader, (char[64]){0}, 64, deadline), -EDOM);
    assert_at_least(treadle_now(), deadline.ns);
    close_both(ends);
}

TEST(tcps_own_time_out_is_not_mistaken_for_the_deadline) {
    connection ends = connect_tcp();
    fake_syscall(SYS_recvfrom, ETIMEDOUT);
    fake_syscall(SYS_sendto, ETIMEDOUT);
    fake_syscall(SYS_connect, ETIMEDOUT);
    assert_result(treadle_read(ends.reader, &(char){0}, 1, PATIENTLY), -ECONNABORTED);
    assert_result(treadle_write(ends.writer, "x", 1, NULL, PATIENTLY), -ECONNABORTED);
    assert_result(dial_tcp(address_of(ends.reader).text), -ECONNABORTED);
    close_both(ends);
}

GO_TEST(a_reset_is_not_mistaken_for_the_end) {
    connection ends = connect_tcp();
    struct linger abort_on_close = {1, 0};
    assert_ok(treadle_set_socket_option(ends.writer, SOL_SOCKET, SO_LINGER, &abort_on_close,
                                        sizeof abort_on_close));
    assert_ok(treadle_close(ends.writer));
    check_last_read(&ends, -ECONNRESET);
}

GO_TEST(a_listener_removes_its_own_file_and_no_other) {
    spelling path = temporary_path("socket");
    treadle_io first = listen_on("unix", path.text);
    assert_result(treadle_listen(&(treadle_io){0}, "unix", path.text), -EADDRINUSE);
    assert_ok(unlink(path.text));
    treadle_io second = listen_on("unix", path.text);
    assert_ok(treadle_close(first));
    close_both(connect_to(second, "unix"));
    assert_ok(treadle_close(second));
    assert_result(treadle_dial(&first, "unix", path.text, PATIENTLY), -ENOENT);
}

GO_TEST(blocking_sockets_can_be_adopted) {
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_ok(bind_to(fd, (char[]){"127.0.0.1:0"}));
    assert_ok(listen(fd, 1));
    treadle_io listener;
    assert_ok(treadle_io_adopt(&listener, fd));
    assert_result(treadle_accept(&(treadle_io){0}, listener, BRIEFLY), -ETIMEDOUT);
    connection ends = connect_to(listener, "tcp");
    assert_result(option_of(ends.reader, IPPROTO_TCP, TCP_NODELAY), 1);
    close_both(ends);
    assert_ok(treadle_close(listener));

    int fds[2];
    assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    assert_ok(treadle_io_adopt(&ends.reader, fds[0]));
    assert_ok(treadle_io_adopt(&ends.writer, fds[1]));
    drain(ends.reader, fill_up(ends.writer));
    assert_result(treadle_read(ends.reader, &(char){0}, 1, BRIEFLY), -ETIMEDOUT);
    assert_false(fcntl(fds[0], F_GETFL) & O_NONBLOCK);
    close_both(ends);
}
