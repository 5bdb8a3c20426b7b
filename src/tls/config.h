#ifndef TREADLE_TLS_CONFIG_H
#define TREADLE_TLS_CONFIG_H

#include <openssl/ssl.h>
#include <treadle/tls.h>

struct treadle_tls_config {
    SSL_CTX *context;
    bool is_server;
    unsigned protocols_size;
    unsigned char protocols[]; /* As ALPN sends them: each name follows a byte with its length. */
};

#endif
