/* Errors in words.
 *
 * OpenSSL queues its errors on the thread. So the queue is emptied before a call and read right
 * after it, with no wait in between: a goroutine that waits may wake on another thread.
 */
#ifndef TREADLE_TLS_ERROR_H
#define TREADLE_TLS_ERROR_H

#include <openssl/err.h>
#include <treadle/tls.h>

/* Sets the text of `why`, which may be NULL, and returns `result`. */
__attribute__((format(printf, 3, 4))) int treadle__tls_explain(treadle_tls_error *why, int result,
                                                               const char *format, ...);

/* Empties the thread's queue, and explains its first error as "what: reason". Returns the errno
 * value behind it, negated, or else `otherwise`. */
int treadle__tls_take_error(treadle_tls_error *why, int otherwise, const char *what);

static inline int treadle__tls_succeed(treadle_tls_error *why) {
    if (why) {
        why->text[0] = '\0';
    }
    return 0;
}

/* Looking is much cheaper than clearing. */
static inline void treadle__tls_forget_errors(void) {
    if (ERR_peek_error() != 0) {
        ERR_clear_error();
    }
}

#endif
