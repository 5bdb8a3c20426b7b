#include "pair.h"
#include "support/loopback.h"

#include <string.h>

treadle_tls_config *client_config(treadle_tls_options options) {
    options.ca_file = options.ca_file ? options.ca_file : CERTIFICATES "root.pem";
    treadle_tls_config *config = NULL;
    assert_ok(treadle_tls_config_new_client(&config, &options, NULL));
    return config;
}

treadle_tls_config *server_config(treadle_tls_options options) {
    if (!options.certificate_file) {
        options.certificate_file = CERTIFICATES "server.pem";
    }
    treadle_tls_config *config = NULL;
    assert_ok(treadle_tls_config_new_server(&config, &options, NULL));
    return config;
}

static void run_end(tls_end *end, const char *host) {
    treadle_tls_config *config = (host ? client_config : server_config)(end->options);
    if (end->adjust) {
        end->adjust(treadle_tls_config_context(config));
    }
    errno = EDOM;
    end->result = host ? treadle_tls_client(&end->io, end->transport, config, host, &end->why, SOON)
                       : treadle_tls_server(&end->io, end->transport, config, &end->why, SOON);
    treadle_tls_config_free(config);
    assert_int_equal(errno, EDOM);
    assert_int_equal(end->result < 0, end->why.text[0] != '\0');
    if (end->result < 0) {
        assert_int_equal(end->io.id, 0);
        assert_ok(treadle_close(end->transport));
    }
}

static int run_server(void *end) {
    run_end(end, NULL);
    return 0;
}

void shake_hands(tls_pair *pair) {
    if (!pair->client.transport.id) {
        assert_ok(
            treadle_memory_pair(&pair->client.transport, &pair->server.transport, pair->capacity));
    }
    treadle_group *server = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(server, run_server, &pair->server));
    run_end(&pair->client, pair->host ? pair->host : "localhost");
    assert_ok(treadle_group_join(server));
}

void connect_pair(tls_pair *pair) {
    shake_hands(pair);
    assert_string_equal(pair->client.why.text, "");
    assert_string_equal(pair->server.why.text, "");
}

/* The transports go first, so that neither end waits for the other to read its notice. */
void close_pair(tls_pair *pair) {
    treadle_close(pair->client.transport);
    treadle_close(pair->server.transport);
    treadle_close(pair->client.io);
    treadle_close(pair->server.io);
}

void use_tcp(tls_pair *pair) {
    connect_over_loopback(&pair->client.transport, &pair->server.transport, SOON);
}

void use_tls_1_2(SSL_CTX *context) {
    SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
}

void say(treadle_io io, const char *text) {
    assert_ok(treadle_write(io, text, strlen(text), NULL, SOON));
}

void assert_hears(treadle_io io, const char *text) {
    char heard[256] = "";
    for (size_t size = 0; size < strlen(text);) {
        ssize_t got = treadle_read(io, heard + size, strlen(text) - size, SOON);
        assert_at_least(got, 1);
        size += (size_t)got;
    }
    assert_string_equal(heard, text);
}

ssize_t read_a_byte(treadle_io io) {
    char byte = 0;
    return treadle_read(io, &byte, 1, SOON);
}
