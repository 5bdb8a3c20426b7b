#include "tls/wire.h"

#include "tls/error.h"

#include <stdlib.h>

enum { FIRST_INCOMING = 2 * 1024, MAX_INCOMING = 128 * 1024 };

/* The buffer doubles whenever a read has filled it, so only busy connections get a large one. */
static bool prepare_incoming(tls_bytes *incoming) {
    if (incoming->end == incoming->capacity && incoming->capacity < MAX_INCOMING) {
        size_t capacity = incoming->capacity ? 2 * incoming->capacity : FIRST_INCOMING;
        char *larger = malloc(capacity);
        if (!larger) {
            return false;
        }
        free(incoming->data);
        *incoming = (tls_bytes){.data = larger, .capacity = capacity};
    }
    incoming->start = incoming->end = 0;
    return true;
}

/* A write needs input only while half of a ticket or key update has arrived. That is too rare to
 * deserve a queue: whichever of the reader and the writer comes second looks again shortly. */
static int wait_for_other_receiver(tls_connection *connection, treadle_deadline deadline) {
    if (treadle_now() >= deadline.ns) {
        return -ETIMEDOUT;
    }
    treadle__tls_unlock(connection);
    int result = treadle_sleep(TREADLE_MS);
    treadle__tls_lock(connection);
    return result;
}

int treadle__tls_receive(tls_connection *connection, treadle_deadline deadline) {
    tls_bytes *incoming = &connection->incoming;
    if (connection->receiving) {
        return wait_for_other_receiver(connection, deadline);
    }
    if (treadle__tls_size(incoming) > 0) {
        return 0;
    }
    if (!prepare_incoming(incoming)) {
        return -ENOMEM;
    }
    connection->receiving = true;
    treadle__tls_unlock(connection);
    ssize_t got = treadle_read(connection->transport, incoming->data, incoming->capacity, deadline);
    treadle__tls_lock(connection);
    connection->receiving = false;

    if (got == 0) {
        return treadle__tls_explain(&connection->why, -EPROTO,
                                    "truncated: the peer hung up without TLS's closing notice");
    }
    if (got < 0) {
        return (int)got;
    }
    incoming->end = (size_t)got;
    return 0;
}

int treadle__tls_send(tls_connection *connection, treadle_deadline deadline) {
    tls_bytes *sending = &connection->sending;
    tls_bytes *queued = &connection->queued;
    while (treadle__tls_size(sending) > 0 || treadle__tls_size(queued) > 0) {
        if (treadle__tls_size(sending) == 0) {
            free(sending->data);
            *sending = *queued;
            *queued = (tls_bytes){0};
        }
        treadle__tls_unlock(connection);
        size_t sent = 0;
        int result = treadle_write(connection->transport, sending->data + sending->start,
                                   treadle__tls_size(sending), &sent, deadline);
        sending->start += sent;
        treadle__tls_lock(connection);
        if (result < 0) {
            return result;
        }
    }
    if (!queued->data) { /* One buffer serves both, unless something is queued during a send. */
        *queued = (tls_bytes){.data = sending->data, .capacity = sending->capacity};
        *sending = (tls_bytes){0};
    }
    return 0;
}

int treadle__tls_flush(tls_connection *connection, treadle_deadline deadline) {
    int result = treadle__tls_take_send_turn(connection, deadline);
    if (result == 0) {
        treadle__tls_lock(connection);
        result = treadle__tls_send(connection, deadline);
        treadle__tls_unlock(connection);
        treadle__tls_end_send_turn(connection);
    }
    return result;
}

static bool courier_has_work(tls_connection *connection) {
    treadle__tls_lock(connection);
    bool wanted = connection->courier_running = connection->courier_wanted;
    connection->courier_wanted = false;
    treadle__tls_unlock(connection);
    return wanted;
}

/* It need not report a failure: what was not sent stays, so the next write meets the same one. */
static void run_courier(void *arg) {
    tls_connection *connection = arg;
    while (courier_has_work(connection)) {
        treadle__tls_flush(connection, TREADLE_FOREVER);
    }
    treadle__tls_connection_release(connection);
}

static int call_courier(tls_connection *connection) {
    treadle__tls_lock(connection);
    bool was_running = connection->courier_running;
    connection->courier_running = connection->courier_wanted = true;
    treadle__tls_unlock(connection);
    if (was_running) {
        return 0;
    }
    atomic_fetch_add(&connection->references, 1);
    int result = treadle_go_with(&(treadle_attr){.name = "TLS courier"}, run_courier, connection);
    if (result < 0) {
        atomic_fetch_sub(&connection->references, 1);
        treadle__tls_lock(connection);
        connection->courier_running = false;
        treadle__tls_unlock(connection);
    }
    return result;
}

int treadle__tls_dispatch(tls_connection *connection) {
    int result = treadle__tls_flush(connection, TREADLE_NOW);
    return result == -ETIMEDOUT ? call_courier(connection) : result;
}
