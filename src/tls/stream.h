#ifndef TREADLE_TLS_STREAM_H
#define TREADLE_TLS_STREAM_H

#include <treadle/stream.h>

/* The state is a tls_connection whose handshake is done. */
extern const treadle_stream_ops treadle__tls_stream_ops;

#endif
