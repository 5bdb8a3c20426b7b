/* Both ends of a TCP connection on loopback. */
#ifndef TESTS_SUPPORT_LOOPBACK_H
#define TESTS_SUPPORT_LOOPBACK_H

#include <treadle.h>

void connect_over_loopback(treadle_io *client, treadle_io *server, treadle_deadline deadline);

#endif
