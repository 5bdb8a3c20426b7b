#include "link.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct sockaddr_in server;
static int socket_type;
static SSL_CTX *tls_context;

static void tls_must(bool succeeded) {
    if (!succeeded) {
        die("TLS", ERR_error_string(ERR_get_error(), NULL));
    }
}

/* Every server must do the same cryptography. The certificate is not verified: that would only
 * slow the load down. */
static SSL_CTX *new_tls_context(void) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    tls_must(context && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
             SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") &&
             SSL_CTX_set1_groups_list(context, "X25519"));
    SSL_CTX_set_read_ahead(context, 1);
    return context;
}

void links_prepare(protocol kind, const char *address) {
    static const char loopback[] = "127.0.0.1:";
    if (strncmp(address, loopback, strlen(loopback)) != 0) {
        die(address, "the address must be 127.0.0.1:PORT");
    }
    server.sin_family = AF_INET;
    server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    server.sin_port = htons((uint16_t)strtol(address + strlen(loopback), NULL, 10));
    socket_type = kind == UDP_ECHO ? SOCK_DGRAM : SOCK_STREAM;
    tls_context = kind == TLS_ECHO ? new_tls_context() : NULL;
}

net_link link_open(void) {
    net_link link = {.fd = (int)checked(socket(AF_INET, socket_type | SOCK_NONBLOCK, 0), "socket")};
    if (socket_type == SOCK_STREAM) {
        checked(setsockopt(link.fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "NODELAY");
    }
    if (connect(link.fd, (struct sockaddr *)&server, sizeof server) != 0 && errno != EINPROGRESS) {
        die("connect", strerror(errno));
    }
    if (tls_context) {
        link.tls = SSL_new(tls_context);
        tls_must(link.tls && SSL_set_fd(link.tls, link.fd));
        SSL_set_connect_state(link.tls);
    }
    return link;
}

void link_close(net_link link) {
    struct linger reset = {.l_onoff = 1};
    checked(setsockopt(link.fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "SO_LINGER");
    SSL_free(link.tls);
    close(link.fd);
}

static size_t moved_by_tls(SSL *tls, int result) {
    if (result > 0) {
        return (size_t)result;
    }
    int error = SSL_get_error(tls, result);
    tls_must(error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE);
    return 0;
}

static size_t moved_by_kernel(ssize_t result, const char *call) {
    if (result == 0) {
        die(call, "the server closed the connection");
    }
    return result < 0 && errno == EAGAIN ? 0 : (size_t)checked(result, call);
}

size_t link_send(net_link link, const void *data, size_t size) {
    return link.tls ? moved_by_tls(link.tls, SSL_write(link.tls, data, (int)size))
                    : moved_by_kernel(send(link.fd, data, size, MSG_NOSIGNAL), "send");
}

size_t link_receive(net_link link, void *buffer, size_t size) {
    return link.tls ? moved_by_tls(link.tls, SSL_read(link.tls, buffer, (int)size))
                    : moved_by_kernel(recv(link.fd, buffer, size, 0), "recv");
}
