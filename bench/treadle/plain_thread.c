/* Calls from a thread that is no goroutine. */
#include "bench.h"

static int increment(void *counter) {
    ++*(uint64_t *)counter;
    return 0;
}

static uint64_t run_and_wait(int64_t count) {
    uint64_t runs = 0;
    for (int64_t i = 0; i < count; i++) {
        must(treadle_run(increment, &runs));
    }
    return runs;
}

static treadle_chan *feed;

static uint64_t sum_feed(span part) {
    uint64_t sum = 0;
    for (int64_t i = part.first; i < part.end; i++) {
        sum += take(feed);
    }
    return sum;
}

static uint64_t stream(int64_t count) {
    crew consumer;
    feed = new_chan(BUSY_BUFFER);
    crew_start(&consumer, 1, count, sum_feed);
    for (int64_t i = 0; i < count; i++) {
        put(feed, (uint64_t)i + 1);
    }
    return crew_join(&consumer);
}

const workload plain_thread_workloads[] = {
    {"thread-spawn", spawn, 500000},
    {"thread-run", run_and_wait, 5000},
    {"thread-pingpong", pingpong, 5000},
    {"thread-stream", stream, 1000000},
    {"thread-mutex", mutex_uncontended, 15000000},
    {0},
};
