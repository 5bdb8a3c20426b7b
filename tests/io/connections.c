#include "connections.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

treadle_io listen_on(const char *network, const char *address) {
    treadle_io listener;
    assert_ok(treadle_listen(&listener, network, address));
    return listener;
}

spelling address_of(treadle_io socket) {
    treadle_address address;
    assert_ok(treadle_own_address(socket, &address));
    spelling result;
    treadle_address_format(&address, result.text);
    return result;
}

static char folder[] = "/tmp/treadle-io-XXXXXX";

static void remove_folder(void) {
    assert_ok(rmdir(folder));
}

spelling temporary_path(const char *name) {
    static bool made;
    if (!made) {
        made = true;
        assert_non_null(mkdtemp(folder));
        assert_ok(atexit(remove_folder));
    }
    spelling path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

connection connect_to(treadle_io listener, const char *network) {
    connection ends;
    assert_ok(treadle_dial(&ends.writer, network, address_of(listener).text, PATIENTLY));
    assert_ok(treadle_accept(&ends.reader, listener, PATIENTLY));
    return ends;
}

connection make_deaf_listener(const char *network, const char *address) {
    connection deaf = {.reader = listen_on(network, address)};
    int fd = treadle_io_fd(deaf.reader);
    assert_ok(listen(fd, 0));
    assert_ok(treadle_dial(&deaf.writer, network, address_of(deaf.reader).text, PATIENTLY));
    assert_result(treadle_wait_fd(fd, POLLIN, PATIENTLY), POLLIN);
    return deaf;
}

connection connect_tcp(void) {
    treadle_io listener = listen_on("tcp", "127.0.0.1:0");
    connection ends = connect_to(listener, "tcp");
    assert_ok(treadle_close(listener));
    return ends;
}

connection connect_unix(void) {
    connection ends;
    assert_ok(treadle_socket_pair(&ends.reader, &ends.writer, "unix"));
    return ends;
}

connection connect_memory(void) {
    connection ends;
    assert_ok(treadle_memory_pair(&ends.reader, &ends.writer, 5003));
    return ends;
}

connection connect_pipe(void) {
    connection ends;
    assert_ok(treadle_pipe(&ends.reader, &ends.writer));
    return ends;
}

connection connect_named_pipe(void) {
    spelling path = temporary_path("fifo");
    assert_ok(mkfifo(path.text, 0600));
    int both_ends = open(path.text, O_RDWR); /* so that neither of the next two waits */
    connection ends;
    assert_ok(treadle_open(&ends.reader, path.text, O_RDONLY, 0));
    assert_ok(treadle_open(&ends.writer, path.text, O_WRONLY, 0));
    assert_ok(close(both_ends));
    assert_ok(unlink(path.text));
    return ends;
}

void close_both(connection ends) {
    treadle_close(ends.reader);
    treadle_close(ends.writer);
}

void for_each_kind(void (*check)(connection *ends)) {
    static const struct {
        const char *name;
        connection (*make)(void);
    } kinds[] = {{"TCP", connect_tcp},
                 {"Unix socket", connect_unix},
                 {"memory", connect_memory},
                 {"pipe", connect_pipe},
                 {"named pipe", connect_named_pipe}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        fprintf(stderr, "on a %s connection\n", kinds[i].name);
        connection ends = kinds[i].make();
        check(&ends);
        close_both(ends);
    }
}

void write_text(treadle_io io, const char *text) {
    assert_ok(treadle_write(io, text, strlen(text), NULL, PATIENTLY));
}

ssize_t read_promptly(treadle_io io, void *buf, size_t n) {
    treadle_deadline deadline = PATIENTLY;
    ssize_t result = treadle_read(io, buf, n, deadline);
    assert_at_most(treadle_now(), deadline.ns - 1);
    return result;
}

void expect_text(treadle_io io, const char *text) {
    char got[1024] = "";
    assert_at_most(strlen(text), sizeof got - 1);
    for (size_t size = 0; size < strlen(text);) {
        ssize_t more = read_promptly(io, got + size, strlen(text) - size);
        assert_at_least(more, 1);
        size += (size_t)more;
    }
    assert_string_equal(got, text);
}

void expect_end(treadle_io io) {
    assert_result(read_promptly(io, &(char){0}, 1), 0);
}

size_t fill_up(treadle_io io) {
    static const char zeros[64 * 1024];
    size_t total = 0;
    for (size_t written = 1; written; total += written) {
        int error = treadle_write(io, zeros, sizeof zeros, &written, BRIEFLY);
        assert_result(error, written == sizeof zeros ? 0 : -ETIMEDOUT);
    }
    return total;
}

void drain(treadle_io io, size_t n) {
    char bytes[16 * 1024];
    while (n) {
        ssize_t got = read_promptly(io, bytes, n < sizeof bytes ? n : sizeof bytes);
        assert_at_least(got, 1);
        n -= (size_t)got;
    }
}

void let_others_wait(void) {
    assert_ok(treadle_sleep(2 * TREADLE_MS));
}

void read_until_closed(void *io) {
    assert_result(treadle_read(*(treadle_io *)io, &(char){0}, 1, PATIENTLY), -EBADF);
}

void write_until_closed(void *io) {
    static const char zeros[64 * 1024];
    int error = 0;
    while (!error)
        error = treadle_write(*(treadle_io *)io, zeros, sizeof zeros, NULL, PATIENTLY);
    assert_result(error, -EBADF);
}

void accept_until_closed(void *io) {
    treadle_io accepted = {1};
    assert_result(treadle_accept(&accepted, *(treadle_io *)io, PATIENTLY), -EBADF);
    assert_int_equal(accepted.id, 0);
}

void run_cancelled(int (*fn)(void *), void *arg) {
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    treadle_group_cancel(group);
    assert_ok(treadle_group_go(group, fn, arg));
    assert_result(treadle_group_join(group), -ECANCELED);
}

void run_and_cancel(int (*fn)(void *), void *arg) {
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, fn, arg));
    let_others_wait();
    treadle_group_cancel(group);
    assert_result(treadle_group_join(group), -ECANCELED);
}
