treadle_add_addon(tls
    DESCRIPTION "TLS for Treadle, on OpenSSL"
    REQUIRES libssl libcrypto
    PACKAGE libssl-dev
    SOURCES config.c connection.c error.c handshake.c linger.c stream.c wire.c)
