#include <stdio.h>

#include "connections.h"

static void check_spelling(const char *network, const char *text, const char *expected) {
    treadle_address address;
    assert_ok(treadle_address_parse(&address, network, text));
    assert_string_equal(treadle_address_format(&address, (char[TREADLE_ADDRESS_MAX]){0}), expected);
}

static void check_refused(const char *network, const char *text, int error) {
    treadle_address address;
    fprintf(stderr, "%s %s\n", network, text);
    assert_result(treadle_address_parse(&address, network, text), error);
    /* With no time to look a name up, one that got that far would time out. */
    assert_result(treadle_resolve(&address, 1, network, text, TREADLE_NOW), error);
}

TEST(an_address_is_spelled_as_it_is_parsed) {
    check_spelling("tcp", "192.0.2.1:80", "192.0.2.1:80");
    check_spelling("TCP4", "127.0.0.1:065535", "127.0.0.1:65535");
    check_spelling("udp6", "[2001:DB8:0::1]:0", "[2001:db8::1]:0");
    check_spelling("tcp", "[fe80::1%lo]:1", "[fe80::1%lo]:1");
    check_spelling("tcp", "[fe80::1%4000000000]:1", "[fe80::1%4000000000]:1");
    check_spelling("tcp", "[::ffff:192.0.2.1]:2", "192.0.2.1:2");
    check_spelling("tcp", ":8080", "0.0.0.0:8080");
    check_spelling("tcp6", ":8080", "[::]:8080");
    check_spelling("unix", "/run/a b:1", "/run/a b:1");
    check_spelling("unixgram", "@name", "@name");
}

TEST(the_port_of_an_address) {
    treadle_address address;
    assert_ok(treadle_address_parse(&address, "tcp", "[::1]:443"));
    assert_result(treadle_address_port(&address), 443);
    assert_ok(treadle_address_parse(&address, "unix", "socket"));
    assert_result(treadle_address_port(&address), -EAFNOSUPPORT);
}

TEST(a_malformed_port_is_an_error) {
    const char *texts[] = {
        "",    "80",   "127.0.0.1", "127.0.0.1:", "[::1]", ":65536", ":4294967376",
        ":-1", ":+80", ": 80",      ":80 ",       ":8.0",  ":80\n",  ":99999999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check_refused("tcp", texts[i], -EINVAL);
}

TEST(a_malformed_host_is_never_guessed_at) {
    const char *texts[] = {"127.1:80",    "2130706433:80", "0x7f000001:80", "0177.0.0.1:80",
                           "1.2.3.0X4:1", "256.0.0.1:80",  "1.2.3.4.5:80",  "127.0.0.1.:80",
                           "::1:80",      "[::1:80",       "::1]:80",       "[]:80",
                           "[:80",        "[::1]x:80",     "[1.2.3.4]:80",  "[localhost]:80",
                           "[::1%]:80",   "[::1%nope!]:1", "a b:80",        " localhost:80",
                           "a..b:80",     ".:80",          "-a:80",         "http://a:80"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check_refused("tcp", texts[i], -EINVAL);
    check_refused("unix", "", -EINVAL);
}

TEST(names_are_well_formed_but_not_numeric) {
    const char *texts[] = {"localhost:80", "a-b_c.example.:80", "1a.2b:1", "0xy:1", ":http"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        treadle_address address;
        assert_result(treadle_address_parse(&address, "tcp", texts[i]), -EINVAL);
        assert_result(treadle_resolve(&address, 1, "tcp", texts[i], TREADLE_NOW), -ETIMEDOUT);
    }
}

TEST(the_network_must_be_known_and_fit_the_address) {
    check_refused("sctp", "127.0.0.1:80", -EAFNOSUPPORT);
    check_refused("", "127.0.0.1:80", -EAFNOSUPPORT);
    check_refused("tcp6", "127.0.0.1:80", -EAFNOSUPPORT);
    check_refused("udp4", "[::1]:80", -EAFNOSUPPORT);
    treadle_io io = {1};
    assert_result(treadle_listen(&io, NULL, "127.0.0.1:0"), -EAFNOSUPPORT);
    assert_int_equal(io.id, 0);
    assert_result(treadle_dial(&io, "tcp", NULL, PATIENTLY), -EINVAL);
}

TEST(a_long_name_or_path_is_refused_rather_than_cut) {
    char text[300] = "";
    memset(text, 'a', 107);
    check_spelling("unix", text, text);
    text[107] = 'a';
    check_refused("unix", text, -ENAMETOOLONG);
    text[0] = '@';
    check_spelling("unix", text, text);
    memset(text, 'a', 290);
    memcpy(text + 290, ":80", 4);
    check_refused("tcp", text, -ENAMETOOLONG);
}
