/* Switching stacks in a way that the sanitizers can follow. With one on, every switch is between a
 * goroutine and its M's own stack, and no stack passes straight to another goroutine. */
#ifndef TREADLE_SCHED_FIBERS_H
#define TREADLE_SCHED_FIBERS_H

#include "os/sanitizer.h"
#include "sched/machine.h"

/* From the M's own stack. It returns when a goroutine comes back. */
void treadle__sanitized_switch_to(struct machine *m, struct goroutine *g, void *context);

/* From a goroutine, whose `stack` it is. Returns its new M, unless it has ended. */
struct machine *treadle__sanitized_switch_from(struct machine *m, struct stack *stack,
                                               bool has_ended);

/* First thing on a new stack, and on the M's own after the goroutine has ended. */
void treadle__sanitized_start(struct machine *m, const struct goroutine *g);
void treadle__sanitized_scrub(struct stack *stack);

/* AddressSanitizer may keep a parked goroutine's locals off its stack, to catch late uses. */
void treadle__for_each_fake_frame(struct stack *stack, void *context,
                                  void (*visit)(void *from, void *to));

ALWAYS_INLINE struct machine *switch_from(struct machine *m, struct stack *stack, void *to,
                                          bool has_ended) {
    return SANITIZED ? treadle__sanitized_switch_from(m, stack, has_ended)
                     : treadle__context_switch(&stack->context, to, m);
}

#endif
