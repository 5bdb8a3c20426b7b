/** @file
 * TCP, UDP and Unix sockets. Networks and addresses are spelled as in Go.
 *
 * - `tcp`, `tcp4`, `tcp6`, `udp`, `udp4` and `udp6` take `host:port`. The host is a name, an IPv4
 *   address, or an IPv6 address in brackets, perhaps with a zone: `[fe80::1%eth0]:80`. An empty
 *   host means every address to a listener, and this machine to a dialer. The port is a number or
 *   the name of a service.
 * - `unix`, `unixgram` and `unixpacket` take a path, or `@name` for the abstract namespace.
 *
 * An unknown network gives `-EAFNOSUPPORT`, and so does an address of the wrong family. A malformed
 * address or port gives `-EINVAL`, and a name or path that is too long `-ENAMETOOLONG`.
 */
#ifndef TREADLE_NET_H
#define TREADLE_NET_H

#include <sys/socket.h>
#include <treadle/io.h>

#define TREADLE_ADDRESS_MAX 112 /**< Room for the text of any address, with its terminator. */

/** The address of a socket. */
typedef struct {
    struct sockaddr_storage storage; /**< As the kernel has it. */
    socklen_t size;                  /**< How many bytes of `storage` count. */
} treadle_address;

/** Makes a socket that accepts connections or, on a datagram network, receives datagrams.
 *
 * It waits only to look up a name, and then takes the first IPv4 address if there is one. A TCP
 * listener reuses its address. A Unix socket's file is removed when the handle is closed.
 * @param out Gets the handle, which the caller must close.
 * @param network Such as `"tcp"`.
 * @param address Such as `"127.0.0.1:0"`. With port 0 the kernel chooses one.
 * @return 0, `-EADDRINUSE`, or an error of treadle_resolve().
 */
TREADLE_API int treadle_listen(treadle_io *out, const char *network, const char *address);

/** Takes a connection from a listener, waiting for one. TCP connections have Nagle's delay off and
 * keep-alive probes on.
 * @param out Gets the handle, which the caller must close.
 * @param listener The listener.
 * @param deadline When to give up.
 * @return 0, `-EBADF`, `-ETIMEDOUT` or `-ECANCELED`; `-EMFILE` if the process is out of
 * descriptors, in which case the connection stays queued for a later call.
 */
TREADLE_API int treadle_accept(treadle_io *out, treadle_io listener, treadle_deadline deadline);

/** Connects to an address, waiting until that succeeds.
 *
 * The addresses of a name are tried in turn, each with a share of the time that is left.
 * @param out Gets the handle, which the caller must close.
 * @param network Such as `"tcp"`.
 * @param address Such as `"example.org:443"`.
 * @param deadline When to give up.
 * @return 0, an error of treadle_resolve(), or the first address's error, such as `-ECONNREFUSED`.
 */
TREADLE_API int treadle_dial(treadle_io *out, const char *network, const char *address,
                             treadle_deadline deadline);

/** Sets the options of a new socket, before it is bound or connected. It gets the descriptor and
 * the caller's argument, and returns 0 or a negated errno value. */
typedef int treadle_socket_setup(int fd, void *arg);

/** Listens as treadle_listen() does, with options such as `SO_REUSEPORT` that must be set early.
 *
 * It waits only to look up a name, or if `setup` does.
 * @param out Gets the handle, which the caller must close.
 * @param network As for treadle_listen().
 * @param address Likewise.
 * @param setup Called after the defaults have been set, or NULL.
 * @param arg Passed to `setup`.
 * @return As treadle_listen(), or the error of `setup`.
 */
TREADLE_API int treadle_listen_with(treadle_io *out, const char *network, const char *address,
                                    treadle_socket_setup *setup, void *arg);

/** Connects as treadle_dial() does, with options or a local address that must be set early.
 *
 * It waits until that succeeds.
 * @param out Gets the handle, which the caller must close.
 * @param network As for treadle_dial().
 * @param address Likewise.
 * @param setup Called for each address that is tried, after the defaults have been set, or NULL.
 * @param arg Passed to `setup`.
 * @param deadline When to give up.
 * @return As treadle_dial(), or the error of `setup`.
 */
TREADLE_API int treadle_dial_with(treadle_io *out, const char *network, const char *address,
                                  treadle_socket_setup *setup, void *arg,
                                  treadle_deadline deadline);

/** Makes two Unix sockets that are connected to each other. Never waits.
 * @param a Gets one handle, which the caller must close.
 * @param b Gets the other.
 * @param network `"unix"`, `"unixgram"` or `"unixpacket"`.
 * @return 0, `-EAFNOSUPPORT`, `-EMFILE` or `-ENOMEM`.
 */
TREADLE_API int treadle_socket_pair(treadle_io *a, treadle_io *b, const char *network);

/** Receives one datagram, waiting for it.
 * @param io A datagram socket.
 * @param buf Where to put it.
 * @param n The room there.
 * @param from NULL, or gets the sender's address.
 * @param deadline When to give up.
 * @return Its size, which may be 0; `-EPROTOTYPE` on another kind of handle; or an error of
 * treadle_read(). With `-EMSGSIZE`, `from` is set.
 */
TREADLE_API ssize_t treadle_recv_from(treadle_io io, void *buf, size_t n, treadle_address *from,
                                      treadle_deadline deadline);

/** Sends one datagram, waiting for room.
 * @param io A datagram socket.
 * @param buf The bytes.
 * @param n How many there are, which may be 0.
 * @param to Where to send them.
 * @param deadline When to give up.
 * @return 0, `-EMSGSIZE` if there are too many, `-EPROTOTYPE` on another kind of handle, or an
 * error of treadle_write().
 */
TREADLE_API int treadle_send_to(treadle_io io, const void *buf, size_t n, const treadle_address *to,
                                treadle_deadline deadline);

/** Gives the address of this end of a socket. Never waits.
 * @param io The socket.
 * @param out Gets the address.
 * @return 0, `-ENOTSOCK`, or an error of treadle_io_fd().
 */
TREADLE_API int treadle_own_address(treadle_io io, treadle_address *out);

/** Gives the address of the other end of a connection. Never waits.
 * @param io The socket.
 * @param out Gets the address.
 * @return 0, `-ENOTCONN`, `-ENOTSOCK`, or an error of treadle_io_fd().
 */
TREADLE_API int treadle_peer_address(treadle_io io, treadle_address *out);

/** Sets a socket option, as setsockopt(2) does, but safe against a close. Never waits.
 * @param io The socket.
 * @param level Such as `SOL_SOCKET`.
 * @param name Such as `SO_SNDBUF`.
 * @param value The value.
 * @param size Its size.
 * @return 0, or an error of setsockopt(2) or treadle_io_fd().
 */
TREADLE_API int treadle_set_socket_option(treadle_io io, int level, int name, const void *value,
                                          size_t size);

/** Reads a socket option, as getsockopt(2) does, but safe against a close. Never waits.
 * @param io The socket.
 * @param level Such as `SOL_SOCKET`.
 * @param name Such as `SO_SNDBUF`.
 * @param value Where to put the value.
 * @param size The room there.
 * @return The size of the value, or an error of getsockopt(2) or treadle_io_fd().
 */
TREADLE_API int treadle_get_socket_option(treadle_io io, int level, int name, void *value,
                                          size_t size);

/** Finds the addresses of a name with the system's getaddrinfo(), waiting for the answer.
 *
 * Look-ups run on at most 16 threads of their own, and others queue. A numeric address needs none.
 * @param out Gets the addresses, in the system's order of preference.
 * @param capacity The room there. Further addresses are left out.
 * @param network Such as `"tcp"`.
 * @param address Such as `"example.org:https"`.
 * @param deadline When to give up.
 * @return How many were stored, at least 1; `-ENXIO` if there is no such name; `-EAGAIN` if the
 * name servers failed for now; `-EINVAL`, `-EAFNOSUPPORT`, `-ETIMEDOUT` or `-ECANCELED`.
 */
TREADLE_API int treadle_resolve(treadle_address *out, size_t capacity, const char *network,
                                const char *address, treadle_deadline deadline);

/** Parses a numeric address or a Unix path. Never waits.
 * @param out Gets the address. An empty host gives the wildcard address.
 * @param network Such as `"udp"`.
 * @param address Such as `"[::1]:53"`.
 * @return 0, `-EINVAL` for a name or a malformed address, `-EAFNOSUPPORT` or `-ENAMETOOLONG`.
 */
TREADLE_API int treadle_address_parse(treadle_address *out, const char *network,
                                      const char *address);

/** Spells an address as treadle_dial() takes it. Never waits.
 * @param address The address. A Unix socket without a name, or an unknown family, gives "".
 * @param text Room for `TREADLE_ADDRESS_MAX` bytes.
 * @return `text`.
 */
TREADLE_API char *treadle_address_format(const treadle_address *address, char *text);

/** Gives the port of an address. Never waits.
 * @param address The address.
 * @return The port, or `-EAFNOSUPPORT` if it is not an IP address.
 */
TREADLE_API int treadle_address_port(const treadle_address *address);

#endif
