/* The dimensions of the workloads. bench/go/shapes.go and bench/tokio/src/shapes.rs match them. */
#ifndef BENCH_SHAPES_H
#define BENCH_SHAPES_H

enum {
    CONTENDERS = 100, /* Goroutines that yield, or share one primitive. */
    BLOCKERS = 200,
    SKYNET_WAYS = 10,

    BUSY_WAYS = 4, /* Senders and receivers of mpmc, and channels of select. */
    BUSY_BUFFER = 128,

    PIPELINE_BUFFER = 16,
    LIGHT_STAGES = 8,
    LIGHT_STEPS = 4,
    HEAVY_STAGES = 4,
    HEAVY_STEPS = 2000,
    OVERLAP_STEPS = 10000,

    CLIENTS = 64,
    SERVERS = 4,
    REQUEST_STEPS = 20,

    POOL_BUFFER = 64,
    POOL_WORKERS = 8,
    POOL_STEPS = 200,
    MIXED_WORKERS = 64,
    MIXED_BLOCK_EVERY = 8,
    MIXED_BLOCK_US = 200,

    FAN_REQUESTERS = 16,
    FAN_WIDTH = 16,
    FAN_STEPS = 50,

    BURST_PARALLEL = 8,
    BURST_SERIAL = 4,
    BURST_STEPS = 5000,

    LEAF_STEPS = 2000,

    SLEEPS_EACH = 25,
    CROWD_MESSAGES_EACH = 50,

    SHARDS = 256,
    WRITE_EVERY = 16,
    SEMAPHORE_SIZE = 4,
    YIELD_EVERY = 16,
    MEMBERS_EACH = 100,
};

#endif
