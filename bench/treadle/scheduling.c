/* Starting, switching, blocking and parking goroutines. */
#include "bench.h"

static treadle_waitgroup running;

static void leave_mark(void *mark) {
    *(unsigned char *)mark = 1;
    treadle_waitgroup_done(&running);
}

uint64_t spawn(int64_t count) {
    unsigned char *marks = allocate(count, 1);
    treadle_waitgroup_add(&running, count);
    for (int64_t i = 0; i < count; i++) {
        must(treadle_go(leave_mark, &marks[i]));
    }
    wait_for(&running);
    return count_marks(marks, count);
}

static uint64_t keep_yielding(span part) {
    uint64_t yields = 0;
    for (int64_t i = part.first; i < part.end; i++, yields++) {
        treadle_yield();
    }
    return yields;
}

static uint64_t yield(int64_t count) {
    return crew_run(CONTENDERS, count, keep_yielding);
}

/* A node has the first number of its span, and shares the others among its children. */
typedef struct {
    treadle_chan *parent;
    int64_t first;
    int64_t end;
} skynet_node;

static void sum_subtree(void *arg) {
    const skynet_node *node = arg;
    uint64_t sum = (uint64_t)node->first + 1;
    int64_t below = node->end - node->first - 1;
    if (below > 0) {
        int64_t children = below < SKYNET_WAYS ? below : SKYNET_WAYS;
        treadle_chan *sums = new_chan(SKYNET_WAYS);
        for (int64_t i = 0; i < children; i++) {
            span part = part_of(node->first + 1, node->end, children, i);
            go_copy(sum_subtree, &(skynet_node){sums, part.first, part.end}, sizeof *node);
        }
        for (int64_t i = 0; i < children; i++) {
            sum += take(sums);
        }
        treadle_chan_release(sums);
    }
    put(node->parent, sum);
}

static uint64_t skynet(int64_t count) {
    skynet_node root = {new_chan(1), 0, count};
    go_copy(sum_subtree, &root, sizeof root);
    uint64_t sum = take(root.parent);
    treadle_chan_release(root.parent);
    return sum;
}

static uint64_t keep_blocking(span part) {
    uint64_t calls = 0;
    for (int64_t i = part.first; i < part.end; i++, calls++) {
        block_for(MILLISECOND);
    }
    return calls;
}

static uint64_t blocking(int64_t count) {
    return crew_run(BLOCKERS, count, keep_blocking);
}

static treadle_waitgroup arriving;
static treadle_chan *gate;

static _Atomic uint64_t released;

static void wait_at_gate(void *unused) {
    (void)unused;
    treadle_waitgroup_done(&arriving);
    released += !next(gate, NULL);
    treadle_waitgroup_done(&running);
}

static uint64_t parked(int64_t count) {
    gate = new_chan(0);
    int64_t before = memory_in_use();
    treadle_waitgroup_add(&arriving, count);
    treadle_waitgroup_add(&running, count);
    for (int64_t i = 0; i < count; i++) {
        must(treadle_go(wait_at_gate, NULL));
    }
    wait_for(&arriving);
    report("bytes", (double)(memory_in_use() - before) / (double)count);
    must(treadle_chan_close(gate));
    wait_for(&running);
    return released;
}

const workload scheduling_workloads[] = {
    {"spawn", spawn, 2000000},     {"yield", yield, 3000000},   {"skynet", skynet, 1111111},
    {"blocking", blocking, 10000}, {"parked", parked, 1000000}, {0},
};
