/** @file
 * Signals, delivered to channels.
 */
#ifndef TREADLE_SIGNAL_H
#define TREADLE_SIGNAL_H

#include <signal.h>
#include <treadle/chan.h>

/** Sends a signal's number to a channel whenever it arrives, in place of its present action.
 *
 * A signal that finds the channel full is dropped, so give it a buffer. Signals of one kind that
 * arrive together may count as one. Several channels may subscribe to a signal, and a channel to
 * several signals; subscribing twice counts as once. Never waits.
 * @param chan A channel of `int`. The subscription holds a reference to it.
 * @param signal Such as `SIGTERM`.
 * @return 0, `-ENOMEM`, `-EMFILE`, or `-EINVAL` if the channel's values are of another size, or the
 * signal cannot be caught, reports a fault, or is the runtime's `SIGURG` or a collector's.
 */
TREADLE_API int treadle_signal_subscribe(treadle_chan *chan, int signal);

/** Ends a subscription: once it returns, nothing more is sent. Never waits.
 *
 * A signal that has no subscriber left gets its earlier action back. treadle_shutdown() ends all
 * subscriptions.
 * @param chan The channel.
 * @param signal The signal, or 0 for all of this channel's.
 * @return 0, or `-ENOENT` if there was no such subscription.
 */
TREADLE_API int treadle_signal_unsubscribe(treadle_chan *chan, int signal);

#endif
