/* A sleeper beside endless loops, for any C scheduler that preempts. */
#ifndef BENCH_LOOPS_H
#define BENCH_LOOPS_H

#include "harness.h"

typedef struct {
    int procs;
    void (*start)(int64_t loops, uint64_t (*loop)(span)); /* Starts that many at once. */
    uint64_t (*join)(void);                               /* Adds up what they return. */
    void (*sleep_for)(int64_t ns);
} preemptive_scheduler;

/* Times 1 ms sleeps beside four loops a P, and compares the loops' speed with that of one a P. */
uint64_t sleep_beside_loops(const preemptive_scheduler *scheduler, int64_t count);

#endif
