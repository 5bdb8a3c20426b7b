#include "os/signal.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/call.h"
#include "os/memory.h"

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

static bool is_action_of(const struct sigaction *action, signal_handler *handler) {
    return (action->sa_flags & SA_SIGINFO) && action->sa_sigaction == handler;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __sigaction(int signal, const struct sigaction *action, struct sigaction *earlier);

/* ThreadSanitizer holds a signal back for the goroutine that it interrupted, which may then park
 * for good. So handlers that only pass the word on go around it, by glibc's other name for the
 * call. */
ALWAYS_INLINE void swap_action(int signal, const struct sigaction *action,
                               struct sigaction *earlier) {
    if (UNDER_TSAN && signal != SIGURG && signal != SIGSEGV) {
        __sigaction(signal, action, earlier);
    } else {
        sigaction(signal, action, earlier);
    }
}

void treadle__os_signal_claim(int signal, signal_handler *handler, enum nesting nesting,
                              struct displaced *earlier) {
    struct sigaction current;
    swap_action(signal, NULL, &current);
    if (is_action_of(&current, handler)) {
        return; /* the program put it back after a shutdown; it must not forward to itself */
    }
    if (current.sa_handler != earlier->last.sa_handler) {
        earlier->before_last = earlier->last;
    }
    earlier->last = current;
    struct sigaction ours = {.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    ours.sa_sigaction = handler;
    (nesting == NONE_MAY_NEST ? sigfillset : sigemptyset)(&ours.sa_mask);
    swap_action(signal, &ours, NULL);
}

void treadle__os_signal_restore(int signal, signal_handler *handler,
                                const struct displaced *earlier) {
    struct sigaction current;
    swap_action(signal, NULL, &current);
    if (is_action_of(&current, handler)) {
        swap_action(signal, &earlier->last, NULL);
    }
}

static void unblock(int signal) {
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, signal);
    pthread_sigmask(SIG_UNBLOCK, &own, NULL);
}

static bool call_handler(struct sigaction *earlier, siginfo_t *info, void *context) {
    struct sigaction action = *earlier;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        return false;
    }
    if ((unsigned)action.sa_flags & (unsigned)SA_RESETHAND) {
        earlier->sa_handler = SIG_DFL;
    }
    /* Give it the mask that the kernel would have, but not the caller, which may go on to wait. */
    sigset_t before;
    treadle__os_get_signal_mask(&before);
    if (action.sa_flags & SA_NODEFER) {
        unblock(info->si_signo);
    }
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
    if (action.sa_flags & SA_SIGINFO) {
        action.sa_sigaction(info->si_signo, info, context);
    } else {
        action.sa_handler(info->si_signo);
    }
    treadle__os_set_signal_mask(&before);
    return true;
}

/* The frame's `uc_link`, which the kernel clears and never reads, tells where the signal has been.
 * A thread-local would go stale when a handler jumps out. */
bool treadle__os_signal_forward(struct displaced *earlier, siginfo_t *info, void *context) {
    ucontext_t *frame = context;
    void *came_from = frame->uc_link;
    struct sigaction *next = came_from == &earlier->last ? &earlier->before_last : &earlier->last;
    frame->uc_link = (void *)next;
    bool was_handled = came_from != &earlier->before_last && call_handler(next, info, context);
    frame->uc_link = came_from;
    return was_handled;
}

void treadle__os_signal_take_default(const siginfo_t *info) {
    (void)signal(info->si_signo, SIG_DFL);
    /* A fault happens again by itself, and then leaves its true address in the core file. */
    if (info->si_code <= 0 || info->si_code == SI_KERNEL) {
        (void)raise(info->si_signo);
    }
}

bool treadle__os_signal_is_default(int signal) {
    struct sigaction current;
    swap_action(signal, NULL, &current);
    return current.sa_handler == SIG_DFL;
}

void treadle__os_signal_reset(int number) {
    (void)signal(number, SIG_DFL);
    unblock(number);
}

void treadle__os_set_alarm(unsigned seconds, signal_handler *handler) {
    treadle__os_signal_claim(SIGALRM, handler, OTHERS_MAY_NEST, &(struct displaced){0});
    unblock(SIGALRM);
    alarm(seconds);
}

void treadle__os_die_of(int number) {
    treadle__os_signal_reset(number);
    (void)raise(number);
    _exit(128 + number); /* process 1 of a container ignores its own signals */
}

void treadle__os_signal_thread(pid_t thread, int signal, void *token) {
    siginfo_t info = {.si_signo = signal, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = token;
    (void)OS_CALL(syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, signal, &info));
}

bool treadle__os_signal_carries(const siginfo_t *info, const void *token) {
    return (info->si_code == SI_TIMER || info->si_code == SI_QUEUE) &&
           info->si_value.sival_ptr == token;
}

static sigset_t reserved;

void treadle__os_signal_reserve(int signal) {
    if (signal > 0) {
        sigaddset(&reserved, signal);
    }
}

bool treadle__os_signal_is_reserved(int signal) {
    return sigismember(&reserved, signal) == 1;
}

void treadle__os_drop_reserved_signals(sigset_t *mask) {
    for (int signal = 1; signal < NSIG; signal++) {
        if (treadle__os_signal_is_reserved(signal)) {
            sigdelset(mask, signal);
        }
    }
}

void treadle__os_get_signal_mask(sigset_t *mask) {
    pthread_sigmask(SIG_SETMASK, NULL, mask);
}

void treadle__os_set_signal_mask(const sigset_t *mask) {
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

size_t treadle__os_signal_stack_size(void) {
    int errno_before = errno;
    size_t frame = getauxval(AT_MINSIGSTKSZ); /* 0 from a kernel that predates large registers */
    errno = errno_before;
    return round_up(4 * frame + (size_t)128 * 1024, treadle__os_page_size());
}

void treadle__os_set_signal_stack(void *start, size_t size) {
    stack_t stack = {.ss_sp = start, .ss_size = size, .ss_flags = start ? 0 : SS_DISABLE};
    (void)OS_CALL(sigaltstack(&stack, NULL));
}

void *treadle__os_signal_stack_in_use(void) {
    stack_t stack = {0};
    (void)OS_CALL(sigaltstack(NULL, &stack));
    return (stack.ss_flags & SS_ONSTACK) ? (char *)stack.ss_sp + stack.ss_size : NULL;
}
