/* What the experiments of docs/scheduler.md share. Any failure ends the program. */
#ifndef EXPERIMENT_H
#define EXPERIMENT_H

#include <treadle.h>

/* A slice of an hour, for experiments in which preemption would blur the result. */
#define NO_PREEMPTION "slice=3600000000"

/* Runs `fn` as a goroutine under these TREADLE_PROCS and TREADLE_DEBUG. Returns an exit status. */
int run_experiment(int (*fn)(void *), const char *procs, const char *debug);

/* Ends the program if `result` is a negated errno value. */
void check(long result, const char *what);

treadle_group *new_group(void);

/* Starts a member, whose argument points to a copy of `number`. */
void start(treadle_group *group, int (*fn)(void *), int number);

void join(treadle_group *group);

/* Computes, and never waits. */
void compute_for(int64_t ns);

/* These two ask the kernel. */
int count_threads(void);
bool is_asleep(pid_t thread);

#endif
