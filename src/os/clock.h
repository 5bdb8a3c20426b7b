/* The kernel's clocks, and timers on a thread's CPU time. */
#ifndef TREADLE_OS_CLOCK_H
#define TREADLE_OS_CLOCK_H

#include <sys/types.h>

#include "os/base.h"

int64_t treadle__os_now(void);
void treadle__os_sleep(int64_t ns);

clockid_t treadle__os_own_cpu_clock(void);
int64_t treadle__os_cpu_time(clockid_t clock); /* negative once its thread has ended */

/* A timer on the caller's CPU time that sends it `signal`, carrying `token`. Returns its id. The
 * kernel raises the signal only on the way back to user code, so it interrupts no system call. */
int treadle__os_cpu_timer_new(int signal, void *token);
void treadle__os_cpu_timer_arm(int timer, int64_t after, int64_t interval);
void treadle__os_cpu_timer_disarm(int timer);
void treadle__os_cpu_timer_free(int timer);

#endif
