/** @file
 * Handles that are made of functions rather than a descriptor, such as TLS connections and
 * connections in memory. They work with every call that reads, writes or closes a handle.
 */
#ifndef TREADLE_STREAM_H
#define TREADLE_STREAM_H

#include <treadle/io.h>

/** What a stream does. Each function is ordinary code that may wait, and any may be NULL.
 *
 * At most one `read` and one `write` run at a time. The others may run beside them. `errno` is put
 * back after each.
 */
typedef struct {
    /** As treadle_read(); `n` is never 0. If NULL, reads give `-ENOTSUP`. */
    ssize_t (*read)(void *state, void *buf, size_t n, treadle_deadline deadline);
    /** As treadle_write(); `n` is never 0, and `*written` starts at 0. If NULL, `-ENOTSUP`. */
    int (*write)(void *state, const void *buf, size_t n, size_t *written,
                 treadle_deadline deadline);
    /** As treadle_close_write(). If NULL, `-ENOTSUP`. */
    int (*close_write)(void *state);
    /** Called once, by treadle_close(), which returns its result. It must make a `read` or `write`
     * that is running, or just about to, return `-EBADF`. */
    int (*close)(void *state);
    /** Called once, after `close` and every other call have returned. */
    void (*destroy)(void *state);
} treadle_stream_ops;

/** Makes a handle from a table of functions. Never waits.
 * @param out Gets the handle, which the caller must close.
 * @param ops The functions. The table must outlast the handle.
 * @param state Passed to each. On failure none is called, and it stays the caller's.
 * @param transport The handle that the stream runs over, or a zeroed one. Calls that ask for the
 * descriptor, an address or a socket option are passed on to it. Closing it is up to `ops`.
 * @return 0, `-ENOMEM`, or an error of treadle_go() if the runtime could not start.
 */
TREADLE_API int treadle_stream_new(treadle_io *out, const treadle_stream_ops *ops, void *state,
                                   treadle_io transport);

/** Calls a function with a stream's state, which is not destroyed until it returns.
 *
 * It waits only if the function does. It does not take turns with reads and writes.
 * @param io The handle.
 * @param ops The table that the stream must have been made with.
 * @param fn The function.
 * @param arg Passed to `fn`.
 * @return The result of `fn`, `-EBADF`, or `-EINVAL` if `io` is another kind of handle.
 */
TREADLE_API int treadle_stream_control(treadle_io io, const treadle_stream_ops *ops,
                                       int (*fn)(void *state, void *arg), void *arg);

/** Makes the two ends of a connection in memory. Never waits.
 *
 * They behave as connected stream sockets do, but use no descriptor and no system call, so a
 * protocol can be tested on them under a seeded schedule.
 * @param a Gets one end, which the caller must close.
 * @param b Gets the other.
 * @param capacity How many bytes each direction buffers; 0 for the default, 64 KiB.
 * @return 0, or an error of treadle_stream_new().
 */
TREADLE_API int treadle_memory_pair(treadle_io *a, treadle_io *b, size_t capacity);

#endif
