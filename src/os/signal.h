/* Signal handlers that share their signal with the program's. */
#ifndef TREADLE_OS_SIGNAL_H
#define TREADLE_OS_SIGNAL_H

#include <signal.h>

#include "os/base.h"

typedef void signal_handler(int signal, siginfo_t *info, void *context);

enum nesting { OTHERS_MAY_NEST, NONE_MAY_NEST };

/* The program may replace our handler with one that passes signals back to it. If a later claim
 * displaces that one, those signals go on to `before_last`. */
struct displaced {
    struct sigaction last, before_last;
};

/* Runs `handler` on the alternate stack, and keeps the action that it displaces in `earlier`. */
void treadle__os_signal_claim(int signal, signal_handler *handler, enum nesting nesting,
                              struct displaced *earlier);

/* Puts `earlier` back, unless the program has replaced `handler` since. */
void treadle__os_signal_restore(int signal, signal_handler *handler,
                                const struct displaced *earlier);

/* Calls the earlier handler. Returns false if the action was to ignore, or the default. */
bool treadle__os_signal_forward(struct displaced *earlier, siginfo_t *info, void *context);

/* From its handler: lets a signal take its default action once the handler returns. */
void treadle__os_signal_take_default(const siginfo_t *info);

bool treadle__os_signal_is_default(int signal);

/* Gives the signal its default action, and unblocks it in the caller. */
void treadle__os_signal_reset(int number);

/* For a process that is about to end: takes SIGALRM from the program. */
void treadle__os_set_alarm(unsigned seconds, signal_handler *handler);

/* Ends the process as the signal does by default. */
_Noreturn void treadle__os_die_of(int number);

void treadle__os_signal_thread(pid_t thread, int signal, void *token);
bool treadle__os_signal_carries(const siginfo_t *info, const void *token);

/* A collector's signals, which the runtime must neither claim nor block while it waits. They are
 * reserved before it starts. */
void treadle__os_signal_reserve(int signal);
bool treadle__os_signal_is_reserved(int signal);
void treadle__os_drop_reserved_signals(sigset_t *mask);

void treadle__os_get_signal_mask(sigset_t *mask);
void treadle__os_set_signal_mask(const sigset_t *mask);

/* Enough for a few nested handlers, each with all of this processor's registers. */
size_t treadle__os_signal_stack_size(void);
void treadle__os_set_signal_stack(void *start, size_t size); /* NULL: none */

/* The high end of the caller's signal stack, or NULL if it is not on one. */
void *treadle__os_signal_stack_in_use(void);

#endif
