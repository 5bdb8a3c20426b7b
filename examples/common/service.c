#include "service.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const service *owner;
    treadle_io connection;
} visit;

/* One connection's failure must not cancel the others, so the result is always 0. */
static int serve_one(void *arg) {
    const visit *self = arg;
    self->owner->handle(self->connection, self->owner->context);
    return 0;
}

static bool is_shortage(int error) {
    return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -ENOBUFS;
}

static int accept_into(treadle_group *handlers, const service *self) {
    const treadle_attr attr = {.name = "connection", .arg_size = sizeof(visit)};
    for (;;) {
        visit next = {.owner = self};
        int result = treadle_accept(&next.connection, self->listener, TREADLE_FOREVER);
        if (result == 0) {
            result = treadle_group_go_with(handlers, &attr, serve_one, &next);
            if (result < 0) {
                treadle_close(next.connection);
            }
        }
        if (is_shortage(result)) {
            treadle_sleep(10 * TREADLE_MS); /* Clients queue in the kernel until others leave. */
        } else if (result < 0) {
            return result;
        }
    }
}

int serve_connections(void *arg) {
    const service *self = arg;
    treadle_group *handlers = treadle_group_new(TREADLE_FOREVER);
    int result = handlers ? accept_into(handlers, self) : -ENOMEM;
    treadle_close(self->listener);
    if (handlers) {
        treadle_group_cancel(handlers);
        treadle_group_join(handlers);
    }
    return result == -ECANCELED ? 0 : result;
}

static void check(int result, const char *what) {
    if (result < 0) {
        fprintf(stderr, "%s: %s\n", what, strerror(-result));
        exit(EXIT_FAILURE);
    }
}

int run_service(const char *address, connection_handler *handle, void *context) {
    treadle_chan *signals = treadle_chan_new(sizeof(int), 1);
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    check(signals && group ? 0 : -ENOMEM, "starting");
    check(treadle_signal_subscribe(signals, SIGTERM), "SIGTERM");
    check(treadle_signal_subscribe(signals, SIGINT), "SIGINT");

    service self = {.handle = handle, .context = context};
    treadle_address bound;
    char text[TREADLE_ADDRESS_MAX];
    check(treadle_listen(&self.listener, "tcp", address), address);
    check(treadle_own_address(self.listener, &bound), address);
    check(treadle_group_go(group, serve_connections, &self), "starting");
    printf("listening on %s\n", treadle_address_format(&bound, text));
    fflush(stdout);

    treadle_chan *finished = treadle_group_finished(group);
    check(finished ? 0 : -ENOMEM, "starting");
    treadle_case signal_or_failure[] = {{.chan = signals}, {.chan = finished}};
    treadle_select(signal_or_failure, 2, TREADLE_FOREVER);

    treadle_signal_unsubscribe(signals, 0); /* A second signal ends the process at once. */
    treadle_group_cancel(group);
    check(treadle_group_join(group), "accepting");
    treadle_chan_release(finished);
    treadle_chan_release(signals);
    return EXIT_SUCCESS;
}

int64_t positive_argument(const char *name, const char *text) {
    char *end = NULL;
    long long value = strtoll(text, &end, 10);
    if (*end != '\0' || value < 1 || value > 1000000000) {
        fprintf(stderr, "%s must be a whole number from 1 to 1000000000, not \"%s\"\n", name, text);
        exit(EXIT_FAILURE);
    }
    return value;
}
