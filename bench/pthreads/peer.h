/* The workloads with a thread for each goroutine, and the tools that such programs bring along. */
#ifndef BENCH_PTHREADS_H
#define BENCH_PTHREADS_H

#include "../common/harness.h"
#include "../common/shapes.h"

#include <pthread.h>
#include <time.h>

/* A bounded queue of 64-bit values. */
typedef struct queue queue;

queue *queue_new(size_t capacity);
void queue_put(queue *line, uint64_t value);
uint64_t queue_take(queue *line);

/* Ends the process if nothing has come by a time on the monotonic clock. */
uint64_t queue_take_by(queue *line, const struct timespec *deadline);

/* Threads that share out a number of operations. */
typedef struct crew crew;

crew *crew_start(int64_t size, int64_t count, uint64_t (*work)(span));

/* Frees the crew, and returns the sum of what its threads returned. */
uint64_t crew_join(crew *team);
uint64_t crew_run(int64_t size, int64_t count, uint64_t (*work)(span));

workload_fn spawn, spawn_and_join, yield, pingpong, pingpong_deadline, mpmc, stream;
workload_fn mutex_contended, mutex_uncontended, sleep_idle, sleep_busy, blocking, parked;
workload_fn pipeline_light, pipeline_heavy, overlap, request_reply, worker_pool, blocking_mix;
workload_fn fan_out, bursts;

#endif
