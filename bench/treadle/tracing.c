/* What the timeline costs, while it is on and once it is off again. */
#include "bench.h"

static uint64_t pingpong_traced(int64_t count) {
    must(treadle_trace_start("/dev/null"));
    uint64_t result = pingpong(count);
    must(treadle_trace_stop());
    return result;
}

static uint64_t pingpong_after_trace(int64_t count) {
    pingpong_traced(1);
    return pingpong(count);
}

const workload tracing_workloads[] = {
    {"pingpong-traced", pingpong_traced, 500000},
    {"pingpong-after-trace", pingpong_after_trace, 10000000},
    {0},
};
