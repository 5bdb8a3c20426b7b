/* A connection's life, and OpenSSL's view of its buffers. */
#include "tls/connection.h"

#include "tls/error.h"

#include <stdlib.h>
#include <string.h>

/* Far above any write's share. Only a peer that provokes alerts and never reads gets this far. */
enum { MAX_QUEUED = 1024 * 1024 };

static int take_incoming(BIO *bio, char *buffer, size_t room, size_t *taken) {
    tls_bytes *incoming = &((tls_connection *)BIO_get_data(bio))->incoming;
    size_t available = treadle__tls_size(incoming);
    *taken = room < available ? room : available;
    BIO_clear_retry_flags(bio);
    if (*taken == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(buffer, incoming->data + incoming->start, *taken);
    incoming->start += *taken;
    return 1;
}

static int queue_outgoing(BIO *bio, const char *data, size_t size, size_t *written) {
    tls_connection *connection = BIO_get_data(bio);
    tls_bytes *queued = &connection->queued;
    BIO_clear_retry_flags(bio);
    *written = size;
    if (connection->write_ended) {
        return 1; /* The peer reads nothing past the closing notice, not even a key update. */
    }
    size_t needed = queued->end + size;
    if (needed > queued->capacity) {
        size_t capacity = needed > 2 * queued->capacity ? needed : 2 * queued->capacity;
        char *larger = needed <= MAX_QUEUED ? realloc(queued->data, capacity) : NULL;
        if (!larger) {
            ERR_raise(ERR_LIB_SYS, ENOBUFS);
            return 0;
        }
        queued->data = larger;
        queued->capacity = capacity;
    }
    memcpy(queued->data + queued->end, data, size);
    queued->end = needed;
    return 1;
}

static long control_buffers(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* Made once and kept. Of two that race, the loser frees its own. */
static const BIO_METHOD *buffer_method(void) {
    static _Atomic(BIO_METHOD *) shared;
    BIO_METHOD *method = atomic_load(&shared);
    if (method) {
        return method;
    }
    BIO_METHOD *made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "treadle");
    if (!made) {
        return NULL;
    }
    BIO_meth_set_read_ex(made, take_incoming);
    BIO_meth_set_write_ex(made, queue_outgoing);
    BIO_meth_set_ctrl(made, control_buffers);
    if (atomic_compare_exchange_strong(&shared, &method, made)) {
        return made;
    }
    BIO_meth_free(made);
    return method;
}

tls_connection *treadle__tls_connection_new(SSL_CTX *context, treadle_io transport) {
    tls_connection *connection = malloc(sizeof *connection);
    if (!connection) {
        return NULL;
    }
    *connection = (tls_connection){
        .transport = transport,
        .references = 1,
        .send_turn = treadle_chan_new(0, 1),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .ssl = SSL_new(context),
    };
    const BIO_METHOD *method = buffer_method();
    BIO *bio = method && connection->ssl && connection->send_turn ? BIO_new(method) : NULL;
    if (!bio) {
        ERR_clear_error();
        treadle__tls_connection_release(connection);
        return NULL;
    }
    BIO_set_data(bio, connection);
    BIO_set_init(bio, 1);
    SSL_set_bio(connection->ssl, bio, bio);
    return connection;
}

void treadle__tls_connection_release(tls_connection *connection) {
    if (atomic_fetch_sub(&connection->references, 1) > 1) {
        return;
    }
    RACE_IGNORE_ACCESSES;
    SSL_free(connection->ssl);
    pthread_mutex_destroy(&connection->lock);
    treadle_chan_release(connection->send_turn);
    free(connection->incoming.data);
    free(connection->queued.data);
    free(connection->sending.data);
    free(connection);
}

int treadle__tls_diagnose(tls_connection *connection, int returned) {
    int kind = SSL_get_error(connection->ssl, returned);
    if (kind == SSL_ERROR_WANT_READ) {
        return -EAGAIN;
    }
    if (kind == SSL_ERROR_ZERO_RETURN) {
        connection->read_ended = true;
        return 0;
    }
    unsigned long last = ERR_peek_last_error();
    connection->failure = treadle__tls_take_error(&connection->why, -EBADMSG, "TLS");
    if (ERR_GET_LIB(last) == ERR_LIB_SSL &&
        ERR_GET_REASON(last) == SSL_R_CERTIFICATE_VERIFY_FAILED) {
        const char *reason = X509_verify_cert_error_string(SSL_get_verify_result(connection->ssl));
        connection->failure = treadle__tls_explain(&connection->why, -EKEYREJECTED,
                                                   "certificate refused: %s", reason);
    }
    return connection->failure;
}
