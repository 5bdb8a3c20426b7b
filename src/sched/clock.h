/* The program's clock, on which deadlines and timers are set. It is the kernel's, unless there has
 * been a seed. The scheduler's own periods and sleeps are always on the kernel's.
 *
 *   KERNEL  --a seed-->  SIMULATED  --the outside, or a start with no seed-->  SHIFTED
 *                            ^------------------ a seed --------------------------'
 *
 * A simulated clock moves only when told to. A shifted one runs on from there at the kernel's pace.
 * So the program never sees time go back. */
#ifndef TREADLE_SCHED_CLOCK_H
#define TREADLE_SCHED_CLOCK_H

#include "os/clock.h"

enum clock_mode { KERNEL_TIME, SIMULATED_TIME, SHIFTED_TIME };

INTERNAL _Atomic enum clock_mode treadle__clock_mode;

ALWAYS_INLINE bool clock_is_kernels(void) {
    return likely(load_relaxed(&treadle__clock_mode) == KERNEL_TIME);
}

int64_t treadle__own_clock_now(void);
int64_t treadle__own_clock_to_kernel(int64_t time);

ALWAYS_INLINE int64_t program_now(void) {
    return clock_is_kernels() ? treadle__os_now() : treadle__own_clock_now();
}

/* NEVER for a simulated time, which does not come by waiting. */
ALWAYS_INLINE int64_t kernel_time_of(int64_t time) {
    return clock_is_kernels() ? time : treadle__own_clock_to_kernel(time);
}

void treadle__clock_simulate(void);
void treadle__clock_advance(int64_t by);
void treadle__clock_let_run(void); /* if it is simulated */

#endif
