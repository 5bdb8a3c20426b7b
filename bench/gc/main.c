/* treadle-gc-bench WORKLOAD COUNT. bench/go/collector.go mirrors it. */
#include <treadle/gc.h>

#include "../treadle/bench.h"

enum { TREE_DEPTH = 14, KEPT_DEPTH = 18, BUILDERS = 8, COLLECTIONS = 11 };

typedef struct node {
    struct node *left, *right;
} node;

static node *build(int depth) {
    node *tree = must_exist(GC_MALLOC(sizeof *tree));
    if (depth > 0) {
        tree->left = build(depth - 1);
        tree->right = build(depth - 1);
    }
    return tree;
}

static uint64_t count_leaves(const node *tree) {
    return tree->left ? count_leaves(tree->left) + count_leaves(tree->right) : 1;
}

static treadle_waitgroup running, arriving;
static _Atomic uint64_t total;

static void build_trees(void *arg) {
    const span *part = arg;
    for (int64_t i = part->first; i < part->end; i++)
        total += count_leaves(build(TREE_DEPTH)) >> TREE_DEPTH;
    treadle_waitgroup_done(&running);
}

static uint64_t trees(int64_t count) {
    const node *kept = build(KEPT_DEPTH);
    treadle_waitgroup_add(&running, BUILDERS);
    for (int i = 0; i < BUILDERS; i++) {
        span part = part_of(0, count, BUILDERS, i);
        go_copy(build_trees, &part, sizeof part);
    }
    wait_for(&running);
    return total * (count_leaves(kept) >> KEPT_DEPTH);
}

static void hold_a_node(void *gate) {
    const node *held = build(0);
    treadle_waitgroup_done(&arriving);
    treadle_chan_recv(gate, NULL, TREADLE_FOREVER);
    total += count_leaves(held);
    treadle_waitgroup_done(&running);
}

static uint64_t collect_beside_parked(int64_t count, size_t stack_size) {
    treadle_chan *gate = new_chan(0);
    treadle_waitgroup_add(&running, count);
    treadle_waitgroup_add(&arriving, count);
    for (int64_t i = 0; i < count; i++)
        must(treadle_go_with(&(treadle_attr){.stack_size = stack_size}, hold_a_node, gate));
    wait_for(&arriving);

    int64_t durations[COLLECTIONS];
    treadle_stats before;
    treadle_stats after;
    must(treadle_get_stats(&before));
    for (int i = 0; i < COLLECTIONS; i++) {
        int64_t began = treadle_now();
        GC_gcollect();
        durations[i] = treadle_now() - began;
    }
    must(treadle_get_stats(&after));
    report("collection_ns", (double)percentile(durations, COLLECTIONS, 50));
    report("pause_ns", (double)(after.collection_ns - before.collection_ns) / COLLECTIONS);

    must(treadle_chan_close(gate));
    wait_for(&running);
    treadle_chan_release(gate);
    return total;
}

static uint64_t parked(int64_t count) {
    return collect_beside_parked(count, 0);
}

static uint64_t parked_on_large_stacks(int64_t count) {
    return collect_beside_parked(count, (size_t)16 << 20);
}

static int argument_count;

static int run_workload(void *arguments) {
    static const peer_workload workloads[] = {
        {"gc-trees", trees},
        {"gc-parked-1000", parked},
        {"gc-parked-1000-large", parked_on_large_stacks},
        {"gc-parked-100000", parked},
        {0},
    };
    measure_peer(workloads, argument_count, arguments);
    return 0;
}

int main(int argc, char **argv) {
    must(treadle_gc_init());
    argument_count = argc;
    return must(treadle_run(run_workload, argv));
}
