/* Programs that start goroutines for short pieces of work, and wait for them. */
#include "bench.h"

typedef struct {
    treadle_chan *answers;
    int64_t index;
    int steps;
} subtask;

static void answer(void *arg) {
    const subtask *task = arg;
    put(task->answers, churn(seed(task->index), task->steps));
}

static int64_t at_most(int64_t limit, int64_t value) {
    return value < limit ? value : limit;
}

static uint64_t scatter_and_gather(int64_t first, int64_t end, int steps) {
    treadle_chan *answers = new_chan((size_t)(end - first));
    for (int64_t i = first; i < end; i++) {
        go_copy(answer, &(subtask){answers, i, steps}, sizeof(subtask));
    }
    uint64_t folded = 0;
    for (int64_t i = first; i < end; i++) {
        folded ^= take(answers);
    }
    treadle_chan_release(answers);
    return folded;
}

static uint64_t make_requests(span part) {
    uint64_t folded = 0;
    for (int64_t i = part.first; i < part.end; i += FAN_WIDTH) {
        folded ^= scatter_and_gather(i, at_most(part.end, i + FAN_WIDTH), FAN_STEPS);
    }
    digest_add(folded);
    return 0;
}

static uint64_t fan_out(int64_t count) {
    crew_run(FAN_REQUESTERS, count, make_requests);
    return digest();
}

static uint64_t bursts(int64_t count) {
    uint64_t folded = 0;
    for (int64_t i = 0; i < count;) {
        int64_t parallel_end = at_most(count, i + BURST_PARALLEL);
        folded ^= scatter_and_gather(i, parallel_end, BURST_STEPS);
        for (i = parallel_end; i < at_most(count, parallel_end + BURST_SERIAL); i++) {
            folded ^= churn(seed(i), BURST_STEPS);
        }
    }
    return folded;
}

typedef struct {
    int64_t first;
    int64_t end;
    uint64_t folded;
    treadle_waitgroup running;
} half;

static uint64_t divide(int64_t first, int64_t end);

static void solve_half(void *arg) {
    half *forked = arg;
    forked->folded = divide(forked->first, forked->end);
    treadle_waitgroup_done(&forked->running);
}

/* NOLINTNEXTLINE(misc-no-recursion): recursion is the workload. */
static uint64_t divide(int64_t first, int64_t end) {
    if (end - first == 1) {
        return churn(seed(first), LEAF_STEPS);
    }
    half forked = {.first = first, .end = (first + end) / 2};
    treadle_waitgroup_add(&forked.running, 1);
    must(treadle_go(solve_half, &forked));
    uint64_t folded = divide(forked.end, end);
    wait_for(&forked.running);
    return folded ^ forked.folded;
}

static uint64_t fork_join(int64_t count) {
    return divide(0, count);
}

const workload parallel_workloads[] = {
    {"fan-out", fan_out, 500000},
    {"bursts", bursts, 24000},
    {"fork-join", fork_join, 60000},
    {0},
};
