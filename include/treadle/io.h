/** @file
 * Reading and writing sockets, pipes, terminals and files. A goroutine that waits for a socket, a
 * pipe or a terminal holds no thread.
 *
 * - Any number of goroutines and threads may use a handle at once. Reads take turns, and so do
 *   writes; a read and a write do not hold each other up.
 * - A zeroed handle, and every copy of a closed one, gives `-EBADF`.
 * - A failed call zeroes `*out`. Besides the errors named here, a call passes on the kernel's.
 * - Nothing raises `SIGPIPE`. TCP's own time-out is `-ECONNABORTED`, so that `-ETIMEDOUT` always
 *   means the deadline.
 * - Every descriptor that Treadle makes is closed on exec.
 * - Like a channel, an open handle stays valid across treadle_shutdown(). In a destructor that the
 *   shutdown runs, a call that would wait or make a handle gives `-ESHUTDOWN`.
 */
#ifndef TREADLE_IO_H
#define TREADLE_IO_H

#include <poll.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <treadle/time.h>

/** A handle, which owns its descriptor. Copy it freely, and close it once. */
typedef struct {
    uint64_t id; /**< Never 0 in an open handle. */
} treadle_io;

/** Makes a handle from a descriptor. Never waits.
 *
 * Other processes that share the descriptor, such as the shell, do not see it turn non-blocking,
 * unless it is a listening socket.
 * @param out Gets the handle, which the caller must close.
 * @param fd A socket, pipe, terminal or file. The handle owns it; on failure it stays the caller's.
 * @return 0, `-EBADF` or `-ENOMEM`.
 */
TREADLE_API int treadle_io_adopt(treadle_io *out, int fd);

/** Opens a file, as open(2) does. The caller keeps its thread while the kernel works.
 * @param out Gets the handle, which the caller must close.
 * @param path The file.
 * @param flags As for open(2). `O_CLOEXEC` and `O_NOCTTY` are added.
 * @param mode The permissions of a file that is created.
 * @return 0, or an error of open(2).
 */
TREADLE_API int treadle_open(treadle_io *out, const char *path, int flags, mode_t mode);

/** Makes a pipe. Never waits.
 * @param read_end Gets one handle, which the caller must close.
 * @param write_end Gets the other.
 * @return 0, `-EMFILE` or `-ENOMEM`.
 */
TREADLE_API int treadle_pipe(treadle_io *read_end, treadle_io *write_end);

/** Gives a handle's descriptor. Never waits.
 *
 * The number may be reused as soon as anyone closes the handle; treadle_io_control() has no such
 * race. Do not close the descriptor, or change whether it blocks.
 * @param io The handle.
 * @return The descriptor, `-EBADF`, or `-ENOTSUP` for a stream that has none.
 */
TREADLE_API int treadle_io_fd(treadle_io io);

/** Calls a function with a handle's descriptor, which stays open until it returns.
 *
 * It waits only if the function does.
 * @param io The handle.
 * @param fn The function. It might call fsync(), lseek() or tcsetattr().
 * @param arg Passed to `fn`.
 * @return The result of `fn`, or an error of treadle_io_fd().
 */
TREADLE_API int treadle_io_control(treadle_io io, int (*fn)(int fd, void *arg), void *arg);

/** Reads what there is, waiting until there is something.
 *
 * A regular file is always ready: the deadline does not cut short a slow disk.
 * @param io The handle.
 * @param buf Where to put the bytes.
 * @param n The most to read. With 0 the call returns 0 at once.
 * @param deadline When to give up.
 * @return The number of bytes, 0 at the end of the stream, `-EBADF`, `-ETIMEDOUT` or `-ECANCELED`;
 * `-EMSGSIZE` if a datagram was longer than `n`, in which case `buf` has its beginning.
 */
TREADLE_API ssize_t treadle_read(treadle_io io, void *buf, size_t n, treadle_deadline deadline);

/** Writes all of a buffer, waiting for room. Writes to one handle do not interleave.
 * @param io The handle.
 * @param buf The bytes. On a datagram socket they make one datagram.
 * @param n How many there are.
 * @param written NULL, or gets the number that were written, on failure too.
 * @param deadline When to give up.
 * @return 0, `-EPIPE` or `-ECONNRESET` if the reader has gone, `-EBADF`, `-ETIMEDOUT` or
 * `-ECANCELED`.
 */
TREADLE_API int treadle_write(treadle_io io, const void *buf, size_t n, size_t *written,
                              treadle_deadline deadline);

/** Writes several buffers as one, waiting for room.
 * @param io The handle.
 * @param parts The buffers. The array is not changed.
 * @param count How many there are. Only a datagram is limited, to 1,024.
 * @param written NULL, or gets the number of bytes that were written, on failure too.
 * @param deadline When to give up.
 * @return As treadle_write(), or `-EINVAL` if the sizes add up to more than `SSIZE_MAX`.
 */
TREADLE_API int treadle_writev(treadle_io io, const struct iovec *parts, size_t count,
                               size_t *written, treadle_deadline deadline);

/** Ends the sending half of a connection: the peer reads the end of the stream.
 *
 * On a socket it never waits.
 * @param io The handle, which can still be read, and must still be closed.
 * @return 0, `-EBADF`, or `-ENOTSOCK` for a pipe, terminal or file.
 */
TREADLE_API int treadle_close_write(treadle_io io);

/** Closes a handle, and wakes those who wait on it with `-EBADF`.
 *
 * It does not wait for them. If calls are in progress, the last to return closes the descriptor.
 * @param io The handle.
 * @return 0, `-EBADF`, or a delayed write error from close(2); the handle is closed even so.
 */
TREADLE_API int treadle_close(treadle_io io);

/** Waits until a descriptor that someone else owns is ready. Nothing is remembered afterwards.
 * @param fd The descriptor. Its flags are not changed. As with poll(2), closing it does not end
 * the wait.
 * @param poll_events `POLLIN`, `POLLOUT` and so on, as for poll(2).
 * @param deadline When to give up.
 * @return The `revents` of poll(2), `-EBADF`, `-ETIMEDOUT` or `-ECANCELED`.
 */
TREADLE_API int treadle_wait_fd(int fd, int poll_events, treadle_deadline deadline);

#endif
