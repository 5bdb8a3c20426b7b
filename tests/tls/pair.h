/* Both ends of a TLS connection, in one process. */
#ifndef TESTS_TLS_PAIR_H
#define TESTS_TLS_PAIR_H

#include "support/test.h"

#include <openssl/ssl.h>
#include <treadle/tls.h>

#define SOON treadle_after(PATIENCE)

typedef struct {
    treadle_tls_options options; /* The defaults make the handshake succeed. */
    void (*adjust)(SSL_CTX *context);
    treadle_io transport, io;
    int result;
    treadle_tls_error why;
} tls_end;

typedef struct {
    tls_end client, server;
    const char *host; /* The default is localhost. */
    size_t capacity;  /* Of the transport, which is in memory unless the ends already have one. */
} tls_pair;

treadle_tls_config *client_config(treadle_tls_options options);
treadle_tls_config *server_config(treadle_tls_options options);

/* Runs both handshakes. An end that fails closes its transport. */
void shake_hands(tls_pair *pair);

/* The same, and both must succeed. */
void connect_pair(tls_pair *pair);

void close_pair(tls_pair *pair);

void use_tcp(tls_pair *pair);
void use_tls_1_2(SSL_CTX *context);

void say(treadle_io io, const char *text);
void assert_hears(treadle_io io, const char *text);
ssize_t read_a_byte(treadle_io io);

#endif
