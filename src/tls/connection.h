/* A TLS connection.
 *
 * OpenSSL never touches the transport and never waits: it takes ciphertext from `incoming` and adds
 * it to `queued`. So the lock is held only while computing, and a read and a write can wait side by
 * side. It is a pthread mutex because a TREADLE_NOW call must keep its thread.
 *
 *     transport --> incoming --> SSL_read        SSL_write --> queued --> sending --> transport
 *
 * - Whoever sets `receiving` reads the transport into `incoming`, which is empty until then.
 * - Whoever holds `send_turn` owns `sending`, and moves `queued` there when it is empty.
 * - Ciphertext cannot be taken back. If its maker cannot wait for room, the courier does: a
 *   goroutine that lives only until nothing is left. A reader therefore never waits to send.
 *
 * The order is `send_turn`, then the lock.
 */
#ifndef TREADLE_TLS_CONNECTION_H
#define TREADLE_TLS_CONNECTION_H

#include <openssl/ssl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <treadle.h>
#include <treadle/tls.h>

#include "os/sanitizer.h"

/* The bytes from `start` to `end` are yet to be consumed. */
typedef struct {
    char *data;
    size_t start, end, capacity;
} tls_bytes;

typedef struct {
    treadle_io transport;
    atomic_int references;   /* The handle's, and the courier's. */
    treadle_chan *send_turn; /* Held by whoever has filled its one place. */
    tls_bytes sending;
    atomic_bool writing; /* Even while the write awaits its turn. */

    pthread_mutex_t lock; /* Guards the rest. */
    SSL *ssl;
    tls_bytes incoming, queued;
    bool receiving, has_read, read_ended;
    bool write_ended;
    bool courier_running, courier_wanted;
    bool closed;
    int failure; /* Not 0: OpenSSL has given up, and must not be called again. */
    treadle_tls_error why;
} tls_connection;

static inline size_t treadle__tls_size(const tls_bytes *bytes) {
    return bytes->end - bytes->start;
}

/* ThreadSanitizer sees OpenSSL's calls of libc, but neither its atomics nor that goroutines take
 * turns with its thread-locals. So accesses are ignored wherever OpenSSL is called. */
static inline void treadle__tls_lock(tls_connection *connection) {
    pthread_mutex_lock(&connection->lock);
    race_ignore_accesses(true);
}

static inline void treadle__tls_unlock(tls_connection *connection) {
    race_ignore_accesses(false);
    pthread_mutex_unlock(&connection->lock);
}

/* Returns NULL if there is no memory. */
tls_connection *treadle__tls_connection_new(SSL_CTX *context, treadle_io transport);

void treadle__tls_connection_release(tls_connection *connection);

/* Interprets an OpenSSL call that has just failed, with the lock still held. Returns -EAGAIN if it
 * needs input, 0 if the peer has ended the stream, or else the connection's failure. */
int treadle__tls_diagnose(tls_connection *connection, int returned);

#endif
