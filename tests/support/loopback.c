#include "support/loopback.h"

#include "support/assertions.h"

void connect_over_loopback(treadle_io *client, treadle_io *server, treadle_deadline deadline) {
    treadle_io listener;
    treadle_address address;
    char text[TREADLE_ADDRESS_MAX];
    assert_ok(treadle_listen(&listener, "tcp", "127.0.0.1:0"));
    assert_ok(treadle_own_address(listener, &address));
    treadle_address_format(&address, text);
    assert_ok(treadle_dial(client, "tcp", text, deadline));
    assert_ok(treadle_accept(server, listener, deadline));
    assert_ok(treadle_close(listener));
}
