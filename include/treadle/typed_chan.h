/** @file
 * Typed channels: macros with which sending or receiving the wrong type does not compile.
 *
 * @code
 * typedef TREADLE_CHAN_OF(int) int_chan;
 * int_chan numbers = TREADLE_CHAN_NEW(int_chan, 8);
 * int n = 42;
 * TREADLE_CHAN_SEND(numbers, &n, TREADLE_FOREVER);
 * treadle_chan_release(numbers.chan);
 * @endcode
 *
 * The field `chan` is the plain channel, for every other call. The macros cost nothing at run time,
 * and evaluate each argument once.
 */
#ifndef TREADLE_TYPED_CHAN_H
#define TREADLE_TYPED_CHAN_H

#include <treadle/chan.h>

/** The type of a channel of `type`. Name it with a typedef, and pass it by value. */
#define TREADLE_CHAN_OF(type)    \
    union {                      \
        treadle_chan *chan;      \
        __typeof__(type) *elem_; \
    }

/** Makes a typed channel, as treadle_chan_new() does. On failure its `chan` is NULL. */
#define TREADLE_CHAN_NEW(chan_type, capacity) \
    TREADLE_LITERAL_(chan_type, treadle_chan_new(sizeof(TREADLE_ELEM_(chan_type)), capacity))

/** As treadle_chan_send(), where `elem` must point to the channel's type. */
#define TREADLE_CHAN_SEND(typed, elem, deadline) \
    treadle_chan_send((typed).chan, TREADLE_SOURCE_(typed, elem), deadline)

/** As treadle_chan_recv(), where `elem` must point to the channel's type. */
#define TREADLE_CHAN_RECV(typed, elem, deadline) \
    treadle_chan_recv((typed).chan, TREADLE_TARGET_(typed, elem), deadline)

/** A treadle_case that sends, where `elem` must point to the channel's type. */
#define TREADLE_SEND_CASE(typed, elem)                         \
    TREADLE_LITERAL_(treadle_case, (typed).chan, TREADLE_SEND, \
                     (void *)(uintptr_t)TREADLE_SOURCE_(typed, elem), 0)

/** A treadle_case that receives, where `elem` must point to the channel's type. */
#define TREADLE_RECV_CASE(typed, elem) \
    TREADLE_LITERAL_(treadle_case, (typed).chan, TREADLE_RECV, TREADLE_TARGET_(typed, elem), 0)

/** @cond */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define TREADLE_ELEM_(chan_type) __typeof__(*((chan_type *)0)->elem_)

#ifdef __cplusplus
extern "C++" template <typename Elem, typename Given> Given *treadle_checked_elem_(Given *elem) {
    static_assert(__is_same(const Elem, const Given), "the channel carries another type");
    static_assert(__is_trivially_copyable(Elem), "a channel copies its values as bytes");
    return elem;
}
#define TREADLE_LITERAL_(type, ...) (type{__VA_ARGS__})
#define TREADLE_TARGET_(typed, elem) treadle_checked_elem_<__typeof__(*(typed).elem_)>(elem)
#define TREADLE_SOURCE_(typed, elem) TREADLE_TARGET_(typed, elem)
#else
#define TREADLE_LITERAL_(type, ...) ((type){__VA_ARGS__})
#define TREADLE_TARGET_(typed, elem) _Generic((elem), __typeof__(*(typed).elem_) * : (elem))
#define TREADLE_SOURCE_(typed, elem) \
    _Generic((elem), __typeof__(*(typed).elem_) *             \
             : (elem), __typeof__(*(typed).elem_) const * \
             : (elem))
#endif
/* NOLINTEND(bugprone-macro-parentheses) */
/** @endcond */

#endif
