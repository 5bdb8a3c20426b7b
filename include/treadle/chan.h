/** @file
 * Channels and select.
 *
 * A send happens before the receive that gets its value, and a close before a receive that reports
 * it. On a channel of capacity C, the kth receive happens before the (k + C)th send returns.
 */
#ifndef TREADLE_CHAN_H
#define TREADLE_CHAN_H

#include <treadle/time.h>

/** A queue of values of one size, which any number of goroutines and threads may share. */
typedef struct treadle_chan treadle_chan;

/** Makes a channel. Never waits.
 * @param elem_size The size of a value, which may be 0.
 * @param capacity How many values it buffers. With 0, a send waits for a receive.
 * @return A reference that the caller must release; NULL if too large, or there is no memory.
 */
TREADLE_API treadle_chan *treadle_chan_new(size_t elem_size, size_t capacity);

/** Takes another reference to a channel. Never waits.
 * @param chan The channel, or NULL.
 * @return `chan`, which the caller must release.
 */
TREADLE_API treadle_chan *treadle_chan_retain(treadle_chan *chan);

/** Gives up a reference. The last one frees the channel and any buffered values. Never waits.
 * @param chan The channel, or NULL.
 */
TREADLE_API void treadle_chan_release(treadle_chan *chan);

/** Sends a copy of a value, waiting for room or for a receiver.
 * @param chan The channel. NULL is never ready.
 * @param elem The value. It may be NULL if its size is 0.
 * @param deadline When to give up.
 * @return 0, `-EPIPE` if the channel is closed, `-ETIMEDOUT` or `-ECANCELED`.
 */
TREADLE_API int treadle_chan_send(treadle_chan *chan, const void *elem, treadle_deadline deadline);

/** Receives the oldest value, waiting for one.
 * @param chan The channel. NULL is never ready.
 * @param elem Where to put the value, or NULL to drop it. A failed call leaves it untouched.
 * @param deadline When to give up.
 * @return 0, `-EPIPE` if the channel is closed and drained, `-ETIMEDOUT` or `-ECANCELED`.
 */
TREADLE_API int treadle_chan_recv(treadle_chan *chan, void *elem, treadle_deadline deadline);

/** Closes a channel, and wakes all who wait on it. Buffered values stay. Never waits.
 * @param chan The channel. Aborts if it is NULL.
 * @return 0, or `-EPIPE` if it was closed already.
 */
TREADLE_API int treadle_chan_close(treadle_chan *chan);

/** Counts the buffered values. Never waits.
 * @param chan The channel, or NULL.
 * @return The count at some moment during the call.
 */
TREADLE_API size_t treadle_chan_len(treadle_chan *chan);

/** Gives the capacity that a channel was made with. Never waits.
 * @param chan The channel, or NULL.
 * @return The capacity.
 */
TREADLE_API size_t treadle_chan_cap(treadle_chan *chan);

/** Gives a descriptor with which another event loop can wait for a channel. Never waits.
 *
 * It polls as readable whenever a receive could proceed, and may stay so until one has found
 * nothing. So when it is readable, receive with `TREADLE_NOW` until that fails.
 * @param chan The channel.
 * @return The descriptor, the same each time; `-EINVAL` for NULL; or an error such as `-EMFILE`.
 * The channel owns it, and closes it when freed. Only poll it.
 */
TREADLE_API int treadle_chan_fd(treadle_chan *chan);

/** What a case of a select does. */
typedef enum { TREADLE_RECV, TREADLE_SEND } treadle_op;

/** One case of a select. */
typedef struct {
    treadle_chan *chan; /**< A case with a NULL channel never happens. */
    treadle_op op;      /**< Receive or send. */
    void *elem;         /**< As in treadle_chan_recv() or treadle_chan_send(). */
    int result;         /**< Set in the chosen case: 0 or `-EPIPE`. */
} treadle_case;

/** Waits until one of several sends and receives can happen, and does that one.
 *
 * The choice among those that are ready is uniform. `TREADLE_NOW` plays the part of Go's `default`.
 * @param cases The cases. A channel may appear more than once. The caller keeps each one alive
 * until the call returns, even if whoever ends the wait would release it.
 * @param n How many there are, up to `INT_MAX / 2`.
 * @param deadline When to give up.
 * @return The index of the case that happened, `-ETIMEDOUT` or `-ECANCELED`; `-EINVAL` if `n` is
 * too large; `-ENOMEM` if there is no memory to wait on more than 16 cases.
 */
TREADLE_API int treadle_select(treadle_case *cases, size_t n, treadle_deadline deadline);

#endif
