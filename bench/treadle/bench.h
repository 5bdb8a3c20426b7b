/* What the Treadle workloads share. A process runs one workload, so they keep state in statics. */
#ifndef BENCH_TREADLE_H
#define BENCH_TREADLE_H

#include "../common/harness.h"
#include "../common/shapes.h"

#include <string.h>
#include <treadle.h>

/* A table of workloads ends with a zeroed entry. */
typedef struct {
    const char *name;
    workload_fn *run;
    int64_t count; /* At scale 1. The runner checks that it agrees with its own. */
} workload;

extern const workload scheduling_workloads[];
extern const workload channel_workloads[];
extern const workload lock_workloads[];
extern const workload group_workloads[];
extern const workload timer_workloads[];
extern const workload time_workloads[];
extern const workload stream_workloads[];
extern const workload parallel_workloads[];
extern const workload tracing_workloads[];
extern const workload plain_thread_workloads[];

static inline int must(int result) {
    if (result < 0) {
        die("a Treadle call failed", strerror(-result));
    }
    return result;
}

static inline void *must_exist(void *object) {
    if (!object) {
        die("a Treadle call failed", "out of memory");
    }
    return object;
}

/* Starts a goroutine with its own copy of an argument. */
static inline void go_copy(void (*fn)(void *), void *arg, size_t size) {
    must(treadle_go_with(&(treadle_attr){.arg_size = size}, fn, arg));
}

static inline void wait_for(treadle_waitgroup *group) {
    must(treadle_waitgroup_wait(group, TREADLE_FOREVER));
}

/* Channels of uint64_t. */
static inline treadle_chan *new_chan(size_t capacity) {
    return must_exist(treadle_chan_new(sizeof(uint64_t), capacity));
}

static inline void put(treadle_chan *chan, uint64_t value) {
    must(treadle_chan_send(chan, &value, TREADLE_FOREVER));
}

static inline uint64_t take(treadle_chan *chan) {
    uint64_t value = 0;
    must(treadle_chan_recv(chan, &value, TREADLE_FOREVER));
    return value;
}

/* Receives from a channel of any type. Returns false once it is closed and drained. */
static inline bool next(treadle_chan *chan, void *value) {
    return treadle_chan_recv(chan, value, TREADLE_FOREVER) == 0;
}

/* Goroutines that share out a number of operations, and add up what they return. */
typedef struct {
    uint64_t (*work)(span);
    treadle_waitgroup running;
    _Atomic uint64_t total;
} crew;

void crew_start(crew *team, int64_t size, int64_t count, uint64_t (*work)(span));
uint64_t crew_join(crew *team);
uint64_t crew_run(int64_t size, int64_t count, uint64_t (*work)(span));

/* Makes round trips to a goroutine that adds one. The caller may be a plain thread. */
uint64_t pingpong(int64_t count);
uint64_t spawn(int64_t count);
uint64_t mutex_uncontended(int64_t count);

#endif
