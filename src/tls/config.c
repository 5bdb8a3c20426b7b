/* Turns options into an SSL_CTX with safe defaults. */
#include "tls/config.h"

#include "os/keep_errno.h"
#include "os/sanitizer.h"
#include "tls/error.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#if OPENSSL_VERSION_MAJOR < 3
#error "treadle-tls needs OpenSSL 3"
#endif

enum { MAX_PROTOCOLS_TEXT = 4096 };

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned offered_size, void *arg) {
    (void)ssl;
    const treadle_tls_config *config = arg;
    int outcome = SSL_select_next_proto((unsigned char **)chosen, chosen_size, config->protocols,
                                        config->protocols_size, offered, offered_size);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int set_protocols(treadle_tls_config *config, const char *list, treadle_tls_error *why) {
    for (const char *next = list; *next;) {
        const char *name = next + strspn(next, " ");
        size_t size = strcspn(name, ", ");
        next = name + size + strspn(name + size, " ");
        if (size == 0 || size > UCHAR_MAX || (*next && *next++ != ',')) {
            return treadle__tls_explain(
                why, -EINVAL, "protocols must be names of 1 to 255 bytes between commas: %s", list);
        }
        config->protocols[config->protocols_size++] = (unsigned char)size;
        memcpy(config->protocols + config->protocols_size, name, size);
        config->protocols_size += (unsigned)size;
    }
    if (config->protocols_size == 0) {
        return 0;
    }
    if (config->is_server) {
        SSL_CTX_set_alpn_select_cb(config->context, choose_protocol, config);
    } else if (SSL_CTX_set_alpn_protos(config->context, config->protocols,
                                       config->protocols_size) != 0) {
        return treadle__tls_take_error(why, -ENOMEM, "protocols");
    }
    return 0;
}

/* OpenSSL's default would stop a server to prompt on its terminal. */
static int refuse_password(char *password, int size, int writing, void *was_asked) {
    (void)password, (void)size, (void)writing;
    *(bool *)was_asked = true;
    return -1;
}

static int load_key(SSL_CTX *context, const char *path, treadle_tls_error *why) {
    bool encrypted = false;
    SSL_CTX_set_default_passwd_cb(context, refuse_password);
    SSL_CTX_set_default_passwd_cb_userdata(context, &encrypted);
    bool loaded = SSL_CTX_use_PrivateKey_file(context, path, SSL_FILETYPE_PEM) == 1 &&
                  SSL_CTX_check_private_key(context) == 1;
    SSL_CTX_set_default_passwd_cb(context, NULL);
    SSL_CTX_set_default_passwd_cb_userdata(context, NULL);
    if (loaded) {
        return 0;
    }
    int result = treadle__tls_take_error(why, -EINVAL, path);
    if (result != -EINVAL) {
        return result;
    }
    return treadle__tls_explain(why, result, "%s: %s", path,
                                encrypted ? "the key is encrypted"
                                          : "it has no key that matches the certificate");
}

static int load_identity(treadle_tls_config *config, const treadle_tls_options *options,
                         treadle_tls_error *why) {
    const char *certificate = options->certificate_file;
    if (!certificate) {
        bool needed = config->is_server || options->key_file;
        return needed ? treadle__tls_explain(why, -EINVAL, "certificate_file is not set") : 0;
    }
    if (SSL_CTX_use_certificate_chain_file(config->context, certificate) != 1) {
        return treadle__tls_take_error(why, -EINVAL, certificate);
    }
    return load_key(config->context, options->key_file ? options->key_file : certificate, why);
}

static int load_trust(treadle_tls_config *config, const treadle_tls_options *options,
                      treadle_tls_error *why) {
    SSL_CTX *context = config->context;
    if (config->is_server ? !options->ca_file : options->insecure_skip_verify) {
        return 0;
    }
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    if (!options->ca_file) {
        bool loaded = SSL_CTX_set_default_verify_paths(context) == 1;
        return loaded ? 0 : treadle__tls_take_error(why, -EINVAL, "the system's certificates");
    }
    if (SSL_CTX_load_verify_file(context, options->ca_file) != 1) {
        return treadle__tls_take_error(why, -EINVAL, options->ca_file);
    }
    if (config->is_server) {
        SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(options->ca_file));
    }
    return 0;
}

static void set_defaults(SSL_CTX *context) {
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION) {
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    }
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    /* An idle connection gives back OpenSSL's buffers. The chain is the one in the file, rather
     * than one that is searched for in every handshake. */
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN |
                                  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);

    /* Clients resume by ticket, so the server keeps no table of sessions, and no lock for one. */
    static const unsigned char session_scope[] = "treadle";
    SSL_CTX_set_session_id_context(context, session_scope, sizeof session_scope);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 1);
}

static int configure(treadle_tls_config *config, const treadle_tls_options *options,
                     treadle_tls_error *why) {
    treadle__tls_forget_errors();
    config->context = SSL_CTX_new(config->is_server ? TLS_server_method() : TLS_client_method());
    if (!config->context) {
        return treadle__tls_take_error(why, -ENOMEM, "OpenSSL");
    }
    set_defaults(config->context);
    int result = set_protocols(config, options->protocols ? options->protocols : "", why);
    if (result == 0) {
        result = load_identity(config, options, why);
    }
    return result == 0 ? load_trust(config, options, why) : result;
}

static int new_config(treadle_tls_config **out, bool is_server, const treadle_tls_options *options,
                      treadle_tls_error *why) {
    static const treadle_tls_options defaults;
    options = options ? options : &defaults;
    *out = NULL;
    size_t protocols_size = options->protocols ? strlen(options->protocols) : 0;
    if (protocols_size > MAX_PROTOCOLS_TEXT) {
        return treadle__tls_explain(why, -EINVAL, "protocols exceeds %d bytes", MAX_PROTOCOLS_TEXT);
    }
    treadle_tls_config *config = calloc(1, sizeof *config + protocols_size + 1);
    if (!config) {
        return treadle__tls_explain(why, -ENOMEM, "out of memory");
    }
    config->is_server = is_server;
    int result = configure(config, options, why);
    if (result < 0) {
        treadle_tls_config_free(config);
        return result;
    }
    *out = config;
    return treadle__tls_succeed(why);
}

int treadle_tls_config_new_client(treadle_tls_config **out, const treadle_tls_options *options,
                                  treadle_tls_error *why) {
    KEEP_ERRNO;
    RACE_IGNORE_ACCESSES;
    return new_config(out, false, options, why);
}

int treadle_tls_config_new_server(treadle_tls_config **out, const treadle_tls_options *options,
                                  treadle_tls_error *why) {
    KEEP_ERRNO;
    RACE_IGNORE_ACCESSES;
    return new_config(out, true, options, why);
}

SSL_CTX *treadle_tls_config_context(treadle_tls_config *config) {
    return config->context;
}

void treadle_tls_config_free(treadle_tls_config *config) {
    KEEP_ERRNO;
    RACE_IGNORE_ACCESSES;
    if (config) {
        SSL_CTX_free(config->context);
        free(config);
    }
}
