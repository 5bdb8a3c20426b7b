/* A stack is trimmed if nobody has occupied it for a whole lap of the sweep.
 *
 *   sweep:     set WATCHED;  fence all threads;  if still WATCHED, set TRIMMING;  if (context) trim
 *   occupier:  context = NULL;  compiler fence;  if (WATCHED) wait out TRIMMING, and clear it
 *
 * An occupier that missed WATCHED shows in `context`, until it has left the stack again. */
#include "mem/trim.h"

#include "os/lock.h"
#include "os/memory.h"

enum trimming treadle__trim(struct stack *stack) {
    if (!load_acquire(&stack->context)) { /* it runs, or its header is still being written */
        return NOTHING_TO_TRIM;
    }
    uint8_t cares = atomic_load(&stack->cares);
    if (cares & TRIMMED) {
        return NOTHING_TO_TRIM;
    }
    if (!(cares & WATCHED)) {
        atomic_fetch_or(&stack->cares, WATCHED);
        return TRIM_NEXT_LAP;
    }
    if (!atomic_compare_exchange_strong(&stack->cares, &cares, cares | TRIMMING)) {
        return TRIM_NEXT_LAP;
    }
    /* It may be suspended on a stack that the program has made elsewhere. */
    uintptr_t unused = (uintptr_t)atomic_load(&stack->context) - (uintptr_t)stack->bottom;
    bool is_here = unused <= (uintptr_t)stack - (uintptr_t)stack->bottom;
    if (is_here) {
        treadle__os_discard(stack->bottom, unused & ~(treadle__os_page_size() - 1));
    }
    atomic_fetch_xor(&stack->cares, is_here ? TRIMMING | TRIMMED : TRIMMING);
    return HAS_TRIMMED;
}

void treadle__trim_call_off(struct stack *stack) {
    uint8_t cares = atomic_load(&stack->cares);
    for (unsigned attempts = 0; cares & WATCHED; cares = atomic_load(&stack->cares)) {
        if (cares & TRIMMING) {
            treadle__back_off(&attempts);
        } else if (atomic_compare_exchange_weak(&stack->cares, &cares, cares & MAY_LACK_GUARD)) {
            return;
        }
    }
}
