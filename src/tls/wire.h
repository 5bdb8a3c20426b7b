/* Moves ciphertext between a connection's buffers and its transport. See connection.h. */
#ifndef TREADLE_TLS_WIRE_H
#define TREADLE_TLS_WIRE_H

#include "tls/connection.h"

/* Waits for input. The caller holds the lock, which is released meanwhile, and then tries OpenSSL
 * again. Returns 0, -EPROTO if the transport has ended, -ENOMEM or an error of treadle_read(). */
int treadle__tls_receive(tls_connection *connection, treadle_deadline deadline);

static inline int treadle__tls_take_send_turn(tls_connection *connection,
                                              treadle_deadline deadline) {
    return treadle_chan_send(connection->send_turn, NULL, deadline);
}

static inline void treadle__tls_end_send_turn(tls_connection *connection) {
    treadle_chan_recv(connection->send_turn, NULL, TREADLE_NOW);
}

/* Sends all that is queued. The caller holds the turn and the lock, which is released meanwhile. */
int treadle__tls_send(tls_connection *connection, treadle_deadline deadline);

/* The same, for a caller that holds neither. */
int treadle__tls_flush(tls_connection *connection, treadle_deadline deadline);

/* Sends what fits now, and leaves the rest to the courier. The caller holds neither. Never waits.
 * Returns 0, or an error of treadle_write() or treadle_go(). */
int treadle__tls_dispatch(tls_connection *connection);

#endif
