#include "sched/overflow.h"

#include <inttypes.h>

#include "mem/guard.h"
#include "os/report.h"
#include "os/signal.h"
#include "sched/inspector.h"

/* The most that the kernel pushes to deliver a signal. */
enum { SIGNAL_FRAME_SIZE = 12 * 1024 };

static struct displaced earlier_action;

static bool is_overflow(const struct stack *stack, const siginfo_t *info, const void *context) {
    if (info->si_code == SI_KERNEL) { /* as when some other signal's frame did not fit */
        uintptr_t guard = (uintptr_t)stack->bottom - GUARD_SIZE;
        return interrupted_stack_pointer(context) - guard < GUARD_SIZE + SIGNAL_FRAME_SIZE;
    }
    return info->si_code > 0 && stack_guard_contains(stack, info->si_addr);
}

static void on_fault(int signal, siginfo_t *info, void *context) {
    (void)signal;
    const struct goroutine *g = treadle__self ? treadle__self->g : NULL;
    if (g && g->stack && is_overflow(g->stack, info, context)) {
        treadle__fatal("stack overflow in goroutine %" PRIu64 " %s, which has %zu KiB; "
                       "give it more with stack_size in treadle_go_with's attributes",
                       g->id, treadle__quote_name(g).text, stack_class_size(g->stack_class) / 1024);
    }
    if (!treadle__os_signal_forward(&earlier_action, info, context)) {
        treadle__os_signal_take_default(info);
    }
}

void treadle__overflow_install(void) {
    treadle__os_signal_claim(SIGSEGV, on_fault, OTHERS_MAY_NEST, &earlier_action);
}

void treadle__overflow_uninstall(void) {
    treadle__os_signal_restore(SIGSEGV, on_fault, &earlier_action);
}
