/* Turns a transport into a TLS handle. Until there is a handle, only the caller can reach the
 * connection, so reads and writes never meet a handshake. */
#include "os/keep_errno.h"
#include "tls/config.h"
#include "tls/error.h"
#include "tls/stream.h"
#include "tls/wire.h"

#include <openssl/x509v3.h>
#include <string.h>

enum { MAX_HOST = 255 };

/* To OpenSSL an empty name means "check nothing", and a leading dot "any subdomain". */
static int expect_host(SSL *ssl, const char *host, treadle_tls_error *why) {
    size_t size = host ? strlen(host) : 0;
    if (size == 0 || size > MAX_HOST || host[0] == '.') {
        return treadle__tls_explain(why, -EINVAL, "not a host: \"%s\"", host ? host : "");
    }
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) == 1) {
        return 0; /* The server is told only names. */
    }
    char name[MAX_HOST + 1] = {0};
    memcpy(name, host, size - (host[size - 1] == '.'));
    SSL_set_hostflags(ssl,
                      X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    if (SSL_set1_host(ssl, name) != 1 || SSL_set_tlsext_host_name(ssl, name) != 1) {
        return treadle__tls_take_error(why, -ENOMEM, host);
    }
    return 0;
}

/* Returns 0 when done, and -EAGAIN if it needs input. */
static int step(tls_connection *connection) {
    treadle__tls_forget_errors();
    int returned = SSL_do_handshake(connection->ssl);
    if (returned == 1) {
        return 0;
    }
    int result = treadle__tls_diagnose(connection, returned);
    return result < 0 ? result
                      : treadle__tls_explain(&connection->why, -EPROTO, "the peer hung up");
}

/* A TLS 1.3 server ends with tickets, which the client reads only when it wants data. */
static bool peer_awaits_last_flight(const SSL *ssl) {
    return !SSL_is_server(ssl) || SSL_version(ssl) < TLS1_3_VERSION;
}

static int shake_hands(tls_connection *connection, treadle_deadline deadline) {
    treadle__tls_lock(connection);
    int result = 0;
    while ((result = step(connection)) == -EAGAIN) {
        result = treadle__tls_send(connection, deadline);
        result = result < 0 ? result : treadle__tls_receive(connection, deadline);
        if (result < 0) {
            break;
        }
    }
    if (connection->failure) {
        treadle__tls_send(connection, TREADLE_NOW); /* The alert that tells the peer why. */
    } else if (result == 0 && peer_awaits_last_flight(connection->ssl)) {
        result = treadle__tls_send(connection, deadline);
    }
    treadle__tls_unlock(connection);
    return result;
}

static int establish(treadle_io *out, tls_connection *connection, const char *host,
                     treadle_deadline deadline) {
    int result = 0;
    if (SSL_is_server(connection->ssl)) {
        SSL_set_accept_state(connection->ssl);
    } else {
        SSL_set_connect_state(connection->ssl);
        result = expect_host(connection->ssl, host, &connection->why);
    }
    result = result < 0 ? result : shake_hands(connection, deadline);
    if (result == 0) {
        result =
            treadle_stream_new(out, &treadle__tls_stream_ops, connection, connection->transport);
    }
    if (result == 0) {
        treadle__tls_dispatch(connection);
    }
    return result;
}

static int secure(treadle_io *out, treadle_io transport, const treadle_tls_config *config,
                  bool as_server, const char *host, treadle_tls_error *why,
                  treadle_deadline deadline) {
    KEEP_ERRNO;
    RACE_IGNORE_ACCESSES;
    *out = (treadle_io){0};
    if (!config || config->is_server != as_server) {
        return treadle__tls_explain(why, -EINVAL, "this needs a %s's configuration",
                                    as_server ? "server" : "client");
    }
    tls_connection *connection = treadle__tls_connection_new(config->context, transport);
    if (!connection) {
        return treadle__tls_explain(why, -ENOMEM, "out of memory");
    }
    int result = establish(out, connection, host, deadline);
    if (result == 0) {
        return treadle__tls_succeed(why);
    }
    if (connection->why.text[0]) {
        treadle__tls_explain(why, result, "%s", connection->why.text);
    } else {
        treadle__tls_explain(why, result, "handshake: %s", strerror(-result));
    }
    treadle__tls_connection_release(connection);
    return result;
}

int treadle_tls_client(treadle_io *out, treadle_io transport, const treadle_tls_config *config,
                       const char *host, treadle_tls_error *why, treadle_deadline deadline) {
    return secure(out, transport, config, false, host, why, deadline);
}

int treadle_tls_server(treadle_io *out, treadle_io transport, const treadle_tls_config *config,
                       treadle_tls_error *why, treadle_deadline deadline) {
    return secure(out, transport, config, true, NULL, why, deadline);
}

/* The address has been dialled, so it is well formed. A zone is no part of a host's identity. */
static void copy_host(char host[static MAX_HOST + 1], const char *address) {
    bool bracketed = address[0] == '[';
    size_t size = strcspn(address + bracketed, bracketed ? "%]" : ":");
    size = size <= MAX_HOST ? size : 0;
    memcpy(host, address + bracketed, size);
    host[size] = '\0';
}

int treadle_tls_dial(treadle_io *out, const char *network, const char *address,
                     const treadle_tls_config *config, treadle_tls_error *why,
                     treadle_deadline deadline) {
    KEEP_ERRNO;
    *out = (treadle_io){0};
    if (!network || strncasecmp(network, "tcp", strlen("tcp")) != 0) {
        return treadle__tls_explain(why, -EAFNOSUPPORT, "the network must be tcp, tcp4 or tcp6");
    }
    treadle_io transport;
    int result = treadle_dial(&transport, network, address, deadline);
    if (result < 0) {
        return treadle__tls_explain(why, result, "%s: %s", address ? address : "no address",
                                    strerror(-result));
    }
    char host[MAX_HOST + 1];
    copy_host(host, address);
    result = treadle_tls_client(out, transport, config, host, why, deadline);
    if (result < 0) {
        treadle_close(transport);
    }
    return result;
}
