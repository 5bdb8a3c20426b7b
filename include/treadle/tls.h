/** @file
 * TLS 1.2 and 1.3, on OpenSSL 3. Link with `treadle-tls`.
 *
 * A TLS connection is a handle like any other: read it, write it, buffer it and close it with the
 * usual calls, from several goroutines at once. These things are particular to it:
 * - A read returns 0 only if the peer ended the stream with TLS's own notice. If the transport just
 *   ends, data may be missing, and the read gives `-EPROTO`.
 * - A damaged record, or an alert from the peer, gives `-EBADMSG` from then on.
 * - A read or write that times out or is cancelled may be made again. What a failed write counts as
 *   written has been encrypted, and a goroutine goes on sending it.
 * - treadle_close() sends what is left and the notice, and waits up to 5 s for them to leave. If
 *   the transport has not taken them, it returns `-ETIMEDOUT` or `-ECANCELED`. Beside a write in
 *   progress it sends nothing.
 * - While only part of a ticket or key update has arrived, no notice can be sent: treadle_close()
 *   and treadle_close_write() then give `-EAGAIN`.
 */
#ifndef TREADLE_TLS_H
#define TREADLE_TLS_H

#include <treadle/io.h>

struct ssl_st;
struct ssl_ctx_st;

/** Why a call failed, in words. */
typedef struct {
    char text[256]; /**< Such as "certificate refused: hostname mismatch". Empty after success. */
} treadle_tls_error;

/** What a configuration is made from. A zeroed field takes its default. Files are PEM. */
typedef struct {
    const char *certificate_file; /**< This end's certificate, and then any intermediate ones. A
                                       server must have it. */
    const char *key_file;         /**< Its key, unencrypted. The default is `certificate_file`. */
    const char *ca_file;          /**< Whom to trust. A client's default is the system's store. A
                                       server that has it demands a certificate of each client. */
    const char *protocols;        /**< For ALPN, best first: `"h2, http/1.1"`. */
    bool insecure_skip_verify;    /**< A client accepts any certificate, so anyone on the path can
                                       read and change the traffic. */
} treadle_tls_options;

/** The settings of a client or of a server, which any number of connections may share. */
typedef struct treadle_tls_config treadle_tls_config;

/** Makes a client's configuration. It reads files, which is slow: make one and keep it.
 *
 * It never waits in Treadle, so the caller keeps its thread.
 * @param out Gets the configuration, which the caller must free, or NULL on failure.
 * @param options The options, or NULL for the defaults. Not used after the call.
 * @param why NULL, or gets the cause of a failure.
 * @return 0; an error of open(2); `-EINVAL` for a bad file or option; or `-ENOMEM`.
 */
TREADLE_API int treadle_tls_config_new_client(treadle_tls_config **out,
                                              const treadle_tls_options *options,
                                              treadle_tls_error *why);

/** Makes a server's configuration. It reads files, but never waits in Treadle.
 * @param out Gets the configuration, which the caller must free, or NULL on failure.
 * @param options The options. Not used after the call.
 * @param why NULL, or gets the cause of a failure.
 * @return As treadle_tls_config_new_client().
 */
TREADLE_API int treadle_tls_config_new_server(treadle_tls_config **out,
                                              const treadle_tls_options *options,
                                              treadle_tls_error *why);

/** Gives a configuration's `SSL_CTX`, to set what the options do not cover. Never waits.
 *
 * Change it only before the first connection. A callback that is set on it must not make a Treadle
 * call that can wait.
 * @param config The configuration.
 * @return The context, which the configuration owns.
 */
TREADLE_API struct ssl_ctx_st *treadle_tls_config_context(treadle_tls_config *config);

/** Frees a configuration. Connections that were made with it carry on. Never waits.
 * @param config The configuration, which no handshake may still be using, or NULL.
 */
TREADLE_API void treadle_tls_config_free(treadle_tls_config *config);

/** Makes a connection secure as its client, waiting for the handshake.
 *
 * The server's certificate must lead to a trusted one, be in date, and list `host` among its
 * subject alternative names.
 * @param out Gets the handle, which the caller must close.
 * @param transport A connected stream. The new handle owns it. On failure it stays the caller's,
 * and is good only for closing.
 * @param config A client's configuration.
 * @param host The server's name or IP address, without brackets or a port.
 * @param why NULL, or gets the cause of a failure.
 * @param deadline When to give up.
 * @return 0; `-EKEYREJECTED` if the certificate is refused; `-EBADMSG` if the peer refuses us or
 * does not speak TLS; `-EPROTO` if it hangs up; `-EINVAL` for a bad host or the wrong kind of
 * configuration; `-ENOMEM`; or an error of treadle_read() or treadle_write().
 */
TREADLE_API int treadle_tls_client(treadle_io *out, treadle_io transport,
                                   const treadle_tls_config *config, const char *host,
                                   treadle_tls_error *why, treadle_deadline deadline);

/** Makes a connection secure as its server, waiting for the handshake.
 *
 * Call it in the connection's own goroutine, so that a slow client holds up no other.
 * @param out Gets the handle, which the caller must close.
 * @param transport As for treadle_tls_client().
 * @param config A server's configuration.
 * @param why NULL, or gets the cause of a failure.
 * @param deadline When to give up.
 * @return As treadle_tls_client().
 */
TREADLE_API int treadle_tls_server(treadle_io *out, treadle_io transport,
                                   const treadle_tls_config *config, treadle_tls_error *why,
                                   treadle_deadline deadline);

/** Connects to a server and verifies it by the host in its address, waiting for both.
 * @param out Gets the handle, which the caller must close.
 * @param network `"tcp"`, `"tcp4"` or `"tcp6"`.
 * @param address Such as `"example.org:443"`.
 * @param config A client's configuration.
 * @param why NULL, or gets the cause of a failure.
 * @param deadline When to give up.
 * @return 0, or an error of treadle_dial() or treadle_tls_client().
 */
TREADLE_API int treadle_tls_dial(treadle_io *out, const char *network, const char *address,
                                 const treadle_tls_config *config, treadle_tls_error *why,
                                 treadle_deadline deadline);

/** What a handshake agreed on. Text that does not apply is empty. */
typedef struct {
    const char *version;       /**< Such as "TLSv1.3". It lasts for ever. */
    const char *cipher;        /**< Such as "TLS_AES_128_GCM_SHA256". It lasts for ever. */
    char protocol[256];        /**< The choice of ALPN. */
    char server_name[256];     /**< The name that the client asked for. */
    treadle_tls_error failure; /**< The cause of the `-EBADMSG` or `-EPROTO` that ended it. */
} treadle_tls_info;

/** Describes a connection. Never waits.
 * @param io The connection.
 * @param out Gets the description.
 * @return 0, `-EBADF`, or `-EINVAL` if `io` is not a TLS connection.
 */
TREADLE_API int treadle_tls_describe(treadle_io io, treadle_tls_info *out);

/** Calls a function with a connection's `SSL`, which nothing else uses meanwhile. Never waits.
 * @param io The connection.
 * @param fn The function. It might look at the peer's certificate, or ask for new keys. It must not
 * read, write, use the handle, or make a Treadle call that can wait.
 * @param arg Passed to `fn`.
 * @return The result of `fn`, or an error of treadle_tls_describe().
 */
TREADLE_API int treadle_tls_control(treadle_io io, int (*fn)(struct ssl_st *ssl, void *arg),
                                    void *arg);

#endif
