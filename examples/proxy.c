/* proxy LISTEN TARGET [IDLE_MS]: relays TCP connections, with a goroutine for each direction.
 *
 * When one side stops sending, the other is told so and may go on answering. A connection on which
 * nothing moves in either direction for IDLE_MS is dropped.
 */
#include "common/service.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *target;
    int64_t idle_limit;
} settings;

typedef struct {
    int64_t idle_limit;
    _Atomic int64_t expiry; /* Either direction puts it off. */
} activity;

typedef struct {
    treadle_io from, to;
    activity *shared;
} direction;

static void note_progress(activity *shared) {
    shared->expiry = treadle_after(shared->idle_limit).ns;
}

static treadle_deadline expiry(activity *shared) {
    return (treadle_deadline){shared->expiry};
}

/* A time-out counts only if the deadline has not moved since the call began. */
static bool should_try_again(ssize_t result, activity *shared) {
    return result == -ETIMEDOUT && treadle_now() < shared->expiry;
}

static int forward(const direction *self, const char *data, size_t size) {
    int result = 0;
    do {
        size_t written = 0;
        result = treadle_write(self->to, data, size, &written, expiry(self->shared));
        if (written > 0) {
            note_progress(self->shared);
        }
        data += written;
        size -= written;
    } while (should_try_again(result, self->shared));
    return result;
}

/* An error cancels the other direction. The end of the stream does not. */
static int relay(void *arg) {
    const direction *self = arg;
    char buffer[32 * 1024];
    for (;;) {
        ssize_t result = treadle_read(self->from, buffer, sizeof buffer, expiry(self->shared));
        if (result == 0) {
            return treadle_close_write(self->to);
        }
        if (result > 0) {
            note_progress(self->shared);
            result = forward(self, buffer, (size_t)result);
        }
        if (result < 0 && !should_try_again(result, self->shared)) {
            return (int)result;
        }
    }
}

/* Or the kernel would take megabytes, and a slow reader could seem idle while it works them off. */
static void keep_backlog_short(treadle_io connection) {
    int unsent = 64 * 1024;
    treadle_set_socket_option(connection, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent, sizeof unsent);
}

static int relay_both_ways(treadle_io client, treadle_io server, int64_t idle_limit) {
    keep_backlog_short(client);
    keep_backlog_short(server);
    activity shared = {.idle_limit = idle_limit};
    note_progress(&shared);
    direction up = {client, server, &shared};
    direction down = {server, client, &shared};

    treadle_group *pair = treadle_group_new(TREADLE_FOREVER);
    if (!pair) {
        return -ENOMEM;
    }
    int started = treadle_group_go(pair, relay, &up);
    started = started < 0 ? started : treadle_group_go(pair, relay, &down);
    if (started < 0) {
        treadle_group_cancel(pair);
    }
    int result = treadle_group_join(pair);
    return started < 0 ? started : result;
}

/* After a failure it resets, so that neither side takes half a stream for the whole. */
static void hang_up(treadle_io connection, bool failed) {
    if (failed) {
        struct linger reset = {.l_onoff = 1};
        treadle_set_socket_option(connection, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    }
    treadle_close(connection);
}

static void serve(treadle_io client, void *context) {
    const settings *proxy = context;
    treadle_io server;
    int result = treadle_dial(&server, "tcp", proxy->target, treadle_after(10 * TREADLE_SEC));
    if (result < 0) {
        fprintf(stderr, "%s: %s\n", proxy->target, strerror(-result));
    } else {
        result = relay_both_ways(client, server, proxy->idle_limit);
        hang_up(server, result < 0);
    }
    hang_up(client, result < 0);
}

int main(int argc, char **argv) {
    if (argc != 3 && argc != 4) {
        fputs("usage: proxy LISTEN TARGET [IDLE_MS]\n"
              "such as: proxy 127.0.0.1:8081 127.0.0.1:8080 60000\n",
              stderr);
        return EXIT_FAILURE;
    }
    int64_t idle_ms = argc == 4 ? positive_argument("IDLE_MS", argv[3]) : 60000;
    settings proxy = {.target = argv[2], .idle_limit = idle_ms * TREADLE_MS};
    return run_service(argv[1], serve, &proxy);
}
