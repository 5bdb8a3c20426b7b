/* The client against `openssl s_server`. The HTTP example's test has the server against s_client.
 */
#include "pair.h"

#include <string.h>

static void talk_to_s_server(const char *option, const char *version) {
    const char *identity = CERTIFICATES "server.pem";
    const char *chain = CERTIFICATES "middle.pem";
    const char *arguments[] = {"openssl", "s_server", "-accept", "127.0.0.1:0", "-naccept",
                               "1",       "-rev",     "-cert",   identity,      "-cert_chain",
                               chain,     option,     NULL};
    treadle_command command = {.argv = arguments, .out.kind = TREADLE_STDIO_PIPE};
    treadle_process server;
    assert_ok(treadle_process_start(&server, &command));
    treadle_reader *log = treadle_reader_new(server.out, 0);
    char *line = NULL;
    do {
        assert_at_least(treadle_reader_line(log, &line, SOON), 0);
    } while (strncmp(line, "ACCEPT ", strlen("ACCEPT ")) != 0);

    treadle_tls_config *config = client_config((treadle_tls_options){0});
    treadle_io io;
    assert_ok(treadle_tls_dial(&io, "tcp", line + strlen("ACCEPT "), config, NULL, SOON));
    treadle_tls_info info;
    assert_ok(treadle_tls_describe(io, &info));
    assert_string_equal(info.version, version);
    say(io, "treadle\n");
    assert_hears(io, "eldaert\n");
    assert_ok(treadle_close(io));

    assert_ok(treadle_process_close(&server));
    treadle_tls_config_free(config);
    treadle_reader_free(log);
}

GO_TEST(speaks_tls_1_3) {
    talk_to_s_server("-tls1_3", "TLSv1.3");
}

GO_TEST(speaks_tls_1_2) {
    talk_to_s_server("-tls1_2", "TLSv1.2");
}
