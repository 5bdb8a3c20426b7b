/* Reading, writing and closing a connection whose handshake is done. See connection.h. */
#include "tls/stream.h"

#include "os/keep_errno.h"
#include "tls/error.h"
#include "tls/linger.h"
#include "tls/wire.h"

#include <stdio.h>

/* How much a write encrypts before it sends: four whole records for each system call. */
enum { WRITE_BATCH = 64 * 1024 };

#define CLOSE_PATIENCE (5 * TREADLE_SEC)

static int obstacle(const tls_connection *connection) {
    return connection->closed ? -EBADF : connection->failure;
}

static bool has_input(const tls_connection *connection) {
    return treadle__tls_size(&connection->incoming) > 0 || SSL_has_pending(connection->ssl);
}

/* Takes as many records as have arrived. An error after the first is left for the next call. */
static size_t decrypt(tls_connection *connection, char *buffer, size_t room) {
    size_t total = 0;
    while (total < room && has_input(connection)) {
        treadle__tls_forget_errors();
        size_t got = 0;
        if (!SSL_read_ex(connection->ssl, buffer + total, room - total, &got)) {
            treadle__tls_diagnose(connection, 0);
            break;
        }
        total += got;
    }
    return total;
}

static ssize_t read_locked(tls_connection *connection, char *buffer, size_t room,
                           treadle_deadline deadline) {
    while (!obstacle(connection) && !connection->read_ended) {
        size_t queued_before = connection->queued.end;
        size_t got = decrypt(connection, buffer, room);
        if (connection->queued.end != queued_before) { /* An alert, or an answer to the peer. */
            treadle__tls_unlock(connection);
            treadle__tls_dispatch(connection);
            treadle__tls_lock(connection);
        }
        if (got > 0) {
            connection->has_read = true;
            return (ssize_t)got;
        }
        if (!obstacle(connection) && !connection->read_ended) {
            int result = treadle__tls_receive(connection, deadline);
            if (result < 0) {
                return connection->closed ? -EBADF : result;
            }
        }
    }
    return obstacle(connection);
}

static ssize_t tls_read(void *state, void *buffer, size_t room, treadle_deadline deadline) {
    tls_connection *connection = state;
    treadle__tls_lock(connection);
    ssize_t result = read_locked(connection, buffer, room, deadline);
    treadle__tls_unlock(connection);
    return result;
}

/* Returns 0 to be called again, whether or not it has added to `*written`. */
static int encrypt_batch(tls_connection *connection, const char *data, size_t size, size_t *written,
                         treadle_deadline deadline) {
    if (obstacle(connection) || connection->write_ended) {
        return obstacle(connection) ? obstacle(connection) : -EPIPE;
    }
    treadle__tls_forget_errors();
    size_t taken = 0;
    if (SSL_write_ex(connection->ssl, data, size < WRITE_BATCH ? size : WRITE_BATCH, &taken)) {
        *written += taken;
        return 0;
    }
    int result = treadle__tls_diagnose(connection, 0);
    if (result == -EAGAIN) {
        return treadle__tls_receive(connection, deadline);
    }
    return result == 0 ? -EPIPE : result;
}

static int tls_write(void *state, const void *data, size_t size, size_t *written,
                     treadle_deadline deadline) {
    tls_connection *connection = state;
    connection->writing = true;
    int result = treadle__tls_take_send_turn(connection, deadline);
    if (result < 0) {
        connection->writing = false;
        return result;
    }
    treadle__tls_lock(connection);
    while ((result = treadle__tls_send(connection, deadline)) == 0 && *written < size) {
        const char *rest = (const char *)data + *written;
        result = encrypt_batch(connection, rest, size - *written, written, deadline);
        if (result < 0) {
            break;
        }
    }
    connection->writing = false;
    treadle__tls_unlock(connection);
    treadle__tls_end_send_turn(connection);

    if (result == -ETIMEDOUT || result == -ECANCELED) {
        treadle__tls_dispatch(connection);
    }
    return result;
}

static int queue_closing_notice(tls_connection *connection) {
    if (connection->failure || connection->write_ended) {
        return connection->failure;
    }
    if (SSL_get_key_update_type(connection->ssl) != SSL_KEY_UPDATE_NONE &&
        SSL_in_init(connection->ssl)) {
        (void)SSL_do_handshake(connection->ssl); /* Sends the update, which must go first. */
    }
    if (SSL_shutdown(connection->ssl) < 0) { /* Half of a ticket or key update has arrived. */
        ERR_clear_error();
        return -EAGAIN;
    }
    connection->write_ended = true;
    return 0;
}

static int tls_close_write(void *state) {
    tls_connection *connection = state;
    treadle__tls_lock(connection);
    int result = queue_closing_notice(connection);
    treadle__tls_unlock(connection);
    return result < 0 ? result : treadle__tls_dispatch(connection);
}

/* It is no failure that the peer has gone without waiting for the notice. */
static int send_the_rest(tls_connection *connection, treadle_deadline deadline) {
    int result = treadle__tls_flush(connection, TREADLE_NOW); /* Even if the caller is cancelled. */
    if (result == -ETIMEDOUT) {
        result = treadle__tls_flush(connection, deadline);
    }
    return result == -ETIMEDOUT || result == -ECANCELED ? result : 0;
}

static int tls_close(void *state) {
    tls_connection *connection = state;
    treadle__tls_lock(connection);
    connection->closed = true;
    /* With a write cut short, the notice would vouch for half a message. */
    bool orderly = !connection->writing && !connection->failure;
    int notice_error = orderly ? queue_closing_notice(connection) : 0;
    bool peer_may_send = !connection->read_ended;
    bool tickets_are_due = !connection->has_read && !SSL_is_server(connection->ssl) &&
                           SSL_version(connection->ssl) >= TLS1_3_VERSION;
    treadle__tls_unlock(connection);

    treadle_deadline deadline = treadle_after(CLOSE_PATIENCE);
    int result = orderly ? send_the_rest(connection, deadline) : 0;
    if (orderly && result == 0 && peer_may_send) {
        bool was_shielded = treadle_shield(true); /* Writes have reported this output as done. */
        treadle__tls_linger(connection->transport, tickets_are_due, deadline);
        treadle_shield(was_shielded);
    }
    treadle_close(connection->transport);
    return result ? result : notice_error;
}

static void tls_destroy(void *state) {
    treadle__tls_connection_release(state);
}

const treadle_stream_ops treadle__tls_stream_ops = {
    .read = tls_read,
    .write = tls_write,
    .close_write = tls_close_write,
    .close = tls_close,
    .destroy = tls_destroy,
};

static int describe(void *state, void *arg) {
    tls_connection *connection = state;
    treadle_tls_info *info = arg;
    treadle__tls_lock(connection);
    const SSL *ssl = connection->ssl;
    const unsigned char *protocol = NULL;
    unsigned protocol_size = 0;
    SSL_get0_alpn_selected(ssl, &protocol, &protocol_size);
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);

    info->version = SSL_get_version(ssl);
    info->cipher = SSL_CIPHER_standard_name(SSL_get_current_cipher(ssl));
    snprintf(info->protocol, sizeof info->protocol, "%.*s", (int)protocol_size,
             protocol ? (const char *)protocol : "");
    snprintf(info->server_name, sizeof info->server_name, "%s", name ? name : "");
    info->failure = connection->why;
    treadle__tls_unlock(connection);
    return 0;
}

int treadle_tls_describe(treadle_io io, treadle_tls_info *out) {
    KEEP_ERRNO;
    *out = (treadle_tls_info){.version = "", .cipher = ""};
    return treadle_stream_control(io, &treadle__tls_stream_ops, describe, out);
}

typedef struct {
    int (*fn)(SSL *ssl, void *arg);
    void *arg;
} control_call;

static int control(void *state, void *arg) {
    tls_connection *connection = state;
    const control_call *call = arg;
    treadle__tls_lock(connection);
    int result = call->fn(connection->ssl, call->arg);
    treadle__tls_unlock(connection);
    return result;
}

int treadle_tls_control(treadle_io io, int (*fn)(SSL *ssl, void *arg), void *arg) {
    KEEP_ERRNO;
    return treadle_stream_control(io, &treadle__tls_stream_ops, control, &(control_call){fn, arg});
}
