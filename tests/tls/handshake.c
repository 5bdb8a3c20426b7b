/* Configurations, and whom a handshake accepts. */
#include "pair.h"

#include <openssl/err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void assert_refused(tls_pair pair, const char *reason) {
    shake_hands(&pair);
    assert_result(pair.client.result, -EKEYREJECTED);
    assert_contains(pair.client.why.text, reason);
    assert_result(pair.server.result, -EBADMSG);
    assert_contains(pair.server.why.text, "alert");
}

static void assert_accepted(tls_pair pair) {
    connect_pair(&pair);
    say(pair.client.io, "ping");
    assert_hears(pair.server.io, "ping");
    close_pair(&pair);
}

GO_TEST(each_listed_host_is_accepted) {
    const char *hosts[] = {"localhost", "LocalHost.", "any.wild.test", "127.0.0.1", "::1"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        assert_accepted((tls_pair){.host = hosts[i]});
    }
}

GO_TEST(another_host_is_refused) {
    assert_refused((tls_pair){.host = "elsewhere.test"}, "hostname mismatch");
    assert_refused((tls_pair){.host = "wild.test"}, "hostname mismatch");
    assert_refused((tls_pair){.host = "two.deep.wild.test"}, "hostname mismatch");
    assert_refused((tls_pair){.host = "127.0.0.2"}, "IP address mismatch");
}

GO_TEST(a_common_name_is_no_host_name) {
    treadle_tls_options nameless = {.certificate_file = CERTIFICATES "nameless.pem",
                                    .key_file = CERTIFICATES "nameless.key"};
    assert_refused((tls_pair){.server.options = nameless}, "hostname mismatch");
}

GO_TEST(a_host_that_would_weaken_the_check_is_invalid) {
    char too_long[300] = "";
    memset(too_long, 'a', sizeof too_long - 1);
    const char *hosts[] = {"", ".", ".wild.test", too_long};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        tls_pair pair = {.host = hosts[i]};
        shake_hands(&pair);
        assert_result(pair.client.result, -EINVAL);
        assert_result(pair.server.result, -EPROTO);
    }
}

static void go_twenty_years_on(SSL_CTX *context) {
    X509_VERIFY_PARAM_set_time(SSL_CTX_get0_param(context), time(NULL) + 20L * 365 * 86400);
}

GO_TEST(a_broken_chain_is_refused) {
    treadle_tls_options no_intermediate = {.certificate_file = CERTIFICATES "leaf.pem",
                                           .key_file = CERTIFICATES "leaf.key"};
    assert_refused((tls_pair){.client.options.ca_file = CERTIFICATES "stranger.pem"}, "issuer");
    assert_refused((tls_pair){.server.options = no_intermediate}, "issuer");
    assert_refused((tls_pair){.client.adjust = go_twenty_years_on}, "expired");
}

GO_TEST(verification_can_be_turned_off) {
    treadle_tls_options careless = {.ca_file = CERTIFICATES "stranger.pem",
                                    .insecure_skip_verify = true};
    assert_accepted((tls_pair){.client.options = careless, .host = "elsewhere.test"});
}

static int serve_once(void *listener) {
    treadle_tls_config *config = server_config((treadle_tls_options){0});
    treadle_io transport;
    treadle_io io;
    assert_ok(treadle_accept(&transport, *(treadle_io *)listener, SOON));
    if (treadle_tls_server(&io, transport, config, NULL, SOON) == 0) {
        say(io, "welcome");
        assert_ok(treadle_close(io));
    } else {
        assert_ok(treadle_close(transport));
    }
    treadle_tls_config_free(config);
    return 0;
}

/* Dials with no options at all. */
static int dial_own_server(const char *listen_at, const char *host) {
    treadle_io listener;
    treadle_address bound;
    if (treadle_listen(&listener, "tcp", listen_at) < 0) {
        skip_test("this kind of loopback address is missing");
    }
    assert_ok(treadle_own_address(listener, &bound));
    char address[64];
    snprintf(address, sizeof address, "%s:%d", host, treadle_address_port(&bound));
    treadle_group *server = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(server, serve_once, &listener));

    treadle_tls_config *config = NULL;
    assert_ok(treadle_tls_config_new_client(&config, NULL, NULL));
    treadle_io io;
    int result = treadle_tls_dial(&io, "tcp", address, config, NULL, SOON);
    if (result == 0) {
        treadle_address peer;
        assert_ok(treadle_peer_address(io, &peer));
        assert_int_equal(treadle_address_port(&peer), treadle_address_port(&bound));
        assert_hears(io, "welcome");
        assert_ok(treadle_close(io));
    }
    assert_ok(treadle_group_join(server));
    assert_ok(treadle_close(listener));

    treadle_tls_error why;
    assert_result(treadle_tls_dial(&io, "tcp", "no port", config, &why, SOON), -EINVAL);
    assert_contains(why.text, "no port");
    assert_result(treadle_tls_dial(&io, "udp", address, config, NULL, SOON), -EAFNOSUPPORT);
    treadle_tls_config_free(config);
    return result;
}

TEST(dial_verifies_against_the_system_store_by_default) {
    setenv("SSL_CERT_FILE", CERTIFICATES "stranger.pem", 1);
    assert_result(dial_own_server("127.0.0.1:0", "127.0.0.1"), -EKEYREJECTED);
    setenv("SSL_CERT_FILE", CERTIFICATES "root.pem", 1);
    assert_ok(dial_own_server("127.0.0.1:0", "127.0.0.1"));
    assert_ok(dial_own_server("127.0.0.1:0", "localhost"));
    assert_result(dial_own_server("127.0.0.2:0", "127.0.0.2"), -EKEYREJECTED);
}

TEST(dial_takes_the_brackets_off_an_ipv6_host) {
    setenv("SSL_CERT_FILE", CERTIFICATES "root.pem", 1);
    assert_ok(dial_own_server("[::1]:0", "[::1]"));
}

static int copy_peer_name(SSL *ssl, void *name) {
    X509_NAME_oneline(X509_get_subject_name(SSL_get0_peer_certificate(ssl)), name, 64);
    return 7;
}

GO_TEST(a_server_with_a_ca_demands_a_certificate) {
    tls_pair known = {.server.options.ca_file = CERTIFICATES "root.pem"};
    tls_pair anonymous = known;
    tls_pair stranger = known;
    known.client.options.certificate_file = CERTIFICATES "client.pem";
    known.client.options.key_file = CERTIFICATES "client.key";
    connect_pair(&known);
    char name[64];
    assert_result(treadle_tls_control(known.server.io, copy_peer_name, name), 7);
    assert_string_equal(name, "/CN=Test client");
    close_pair(&known);

    shake_hands(&anonymous);
    assert_result(anonymous.server.result, -EBADMSG);
    assert_ok(anonymous.client.result); /* In TLS 1.3 the client finishes first. */
    assert_result(read_a_byte(anonymous.client.io), -EBADMSG);
    treadle_tls_info info;
    assert_ok(treadle_tls_describe(anonymous.client.io, &info));
    assert_contains(info.failure.text, "certificate required");
    close_pair(&anonymous);

    stranger.client.options.certificate_file = CERTIFICATES "stranger.pem";
    stranger.client.options.key_file = CERTIFICATES "stranger.key";
    shake_hands(&stranger);
    assert_result(stranger.server.result, -EKEYREJECTED);
    close_pair(&stranger);
}

GO_TEST(the_server_chooses_the_protocol) {
    tls_pair pair = {.client.options.protocols = "old,new",
                     .server.options.protocols = " newest , new, old "};
    connect_pair(&pair);
    treadle_tls_info info;
    assert_ok(treadle_tls_describe(pair.client.io, &info));
    assert_string_equal(info.protocol, "new");
    assert_string_equal(info.version, "TLSv1.3");
    assert_contains(info.cipher, "TLS_");
    assert_ok(treadle_tls_describe(pair.server.io, &info));
    assert_string_equal(info.server_name, "localhost");
    assert_result(treadle_tls_describe(pair.server.transport, &info), -EINVAL);
    close_pair(&pair);
    assert_result(treadle_tls_describe(pair.server.io, &info), -EBADF);

    pair = (tls_pair){.client.options.protocols = "a", .server.options.protocols = "b"};
    shake_hands(&pair);
    assert_contains(pair.client.why.text, "no application protocol");
}

static void allow_anything(SSL_CTX *context) {
    SSL_CTX_set_security_level(context, 0);
}

static void use_tls_1_1(SSL_CTX *context) {
    allow_anything(context);
    SSL_CTX_set_min_proto_version(context, 0);
    SSL_CTX_set_max_proto_version(context, TLS1_1_VERSION);
}

GO_TEST(tls_1_2_is_the_oldest) {
    assert_accepted((tls_pair){.client.adjust = use_tls_1_2});
    tls_pair pair = {.client.adjust = use_tls_1_1, .server.adjust = allow_anything};
    shake_hands(&pair);
    assert_result(pair.server.result, -EBADMSG);
    assert_contains(pair.server.why.text, "unsupported protocol");
}

static int greet_server_with(const char *text, treadle_deadline deadline, treadle_tls_error *why) {
    treadle_io near;
    treadle_io far;
    treadle_io io;
    assert_ok(treadle_memory_pair(&near, &far, 0));
    say(far, text);
    treadle_tls_config *config = server_config((treadle_tls_options){0});
    assert_result(treadle_tls_client(&io, near, config, "localhost", NULL, SOON), -EINVAL);
    int result = treadle_tls_server(&io, near, config, why, deadline);
    treadle_tls_config_free(config);
    assert_ok(treadle_close(near));
    assert_ok(treadle_close(far));
    return result;
}

GO_TEST(a_peer_that_speaks_no_tls_is_an_error) {
    treadle_tls_error why;
    assert_result(greet_server_with("GET / HTTP/1.1\r\n\r\n", SOON, &why), -EBADMSG);
    assert_contains(why.text, "http request");
    assert_int_equal(ERR_peek_error(), 0);
    assert_result(greet_server_with("\x16\x03", treadle_after(TREADLE_MS), &why), -ETIMEDOUT);
    assert_contains(why.text, "timed out");
}

static int fail_in_own_way(void *arg) {
    for (int round = 0; round < 5; round++) {
        if (arg) {
            assert_refused((tls_pair){.host = "elsewhere.test"}, "hostname mismatch");
        } else {
            ERR_raise(ERR_LIB_USER, 1); /* Someone else's error, left on the thread. */
            assert_accepted((tls_pair){.capacity = 100});
        }
    }
    return 0;
}

GO_TEST(goroutines_that_share_threads_keep_their_own_errors, .procs = 4) {
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    for (int i = 0; i < 16; i++) {
        assert_ok(treadle_group_go(group, fail_in_own_way, i % 2 ? group : NULL));
    }
    assert_ok(treadle_group_join(group));
}

TEST(a_bad_option_names_its_cause) {
    const char *server = CERTIFICATES "server.pem";
    const struct {
        treadle_tls_options options;
        int result;
        const char *cause;
    } cases[] = {
        {{0}, -EINVAL, "certificate_file is not set"},
        {{.certificate_file = CERTIFICATES "absent"}, -ENOENT, "absent: No such file"},
        {{.certificate_file = CERTIFICATES "leaf.key"}, -EINVAL, "leaf.key: no start line"},
        {{.certificate_file = CERTIFICATES "leaf.pem"}, -EINVAL, "leaf.pem: it has no key"},
        {{server, .key_file = CERTIFICATES "root.key"}, -EINVAL, "no key that matches"},
        {{server, .key_file = CERTIFICATES "encrypted.key"}, -EINVAL, "the key is encrypted"},
        {{server, .key_file = CERTIFICATES "absent"}, -ENOENT, "absent: No such file"},
        {{server, .ca_file = CERTIFICATES "absent"}, -ENOENT, "absent: No such file"},
        {{server, .ca_file = CERTIFICATES "root.key"}, -EINVAL, "root.key: no certificate"},
        {{server, .protocols = "h2,,x"}, -EINVAL, "protocols"},
        {{server, .protocols = "h2 x"}, -EINVAL, "protocols"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        treadle_tls_config *config = (void *)cases;
        treadle_tls_error why;
        errno = EDOM;
        assert_result(treadle_tls_config_new_server(&config, &cases[i].options, &why),
                      cases[i].result);
        assert_int_equal(errno, EDOM);
        assert_contains(why.text, cases[i].cause);
        assert_null(config);
        assert_int_equal(ERR_peek_error(), 0);
    }
}
