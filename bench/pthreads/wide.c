/* The shapes of real programs. Short tasks go to a pool, as no one would start threads for them. */
#include "peer.h"

#define NO_MORE UINT64_MAX

static int64_t total_items;

static queue *links[LIGHT_STAGES + 1];
static int first_steps;
static int middle_steps;

static uint64_t run_stage(span part) {
    for (int64_t i = 0; i < total_items; i++) {
        uint64_t item = part.index == 0 ? churn(seed(i), first_steps)
                                        : churn(queue_take(links[part.index - 1]), middle_steps);
        queue_put(links[part.index], item);
    }
    return 0;
}

static uint64_t pipeline(int64_t count, int middle_stages, size_t buffer, int last_steps) {
    total_items = count;
    for (int i = 0; i <= middle_stages; i++) {
        links[i] = queue_new(buffer);
    }
    crew *stages = crew_start(middle_stages + 1, 0, run_stage);
    uint64_t folded = 0;
    for (int64_t i = 0; i < count; i++) {
        folded ^= churn(queue_take(links[middle_stages]), last_steps);
    }
    crew_join(stages);
    return folded;
}

uint64_t pipeline_light(int64_t count) {
    middle_steps = LIGHT_STEPS;
    return pipeline(count, LIGHT_STAGES, PIPELINE_BUFFER, 0);
}

uint64_t pipeline_heavy(int64_t count) {
    middle_steps = HEAVY_STEPS;
    return pipeline(count, HEAVY_STAGES, PIPELINE_BUFFER, 0);
}

uint64_t overlap(int64_t count) {
    first_steps = OVERLAP_STEPS;
    return pipeline(count, 0, 1, OVERLAP_STEPS);
}

/* Workers take jobs from inboxes. A job is an operation's index and the client to answer. */
static struct {
    queue *inboxes[SERVERS];
    queue *answers[CLIENTS];
    int inbox_count;
    int workers;
    int steps;
    bool some_jobs_block;
    crew *team;
} pool;

static void submit(int64_t client, int64_t index) {
    queue_put(pool.inboxes[index % pool.inbox_count], (uint64_t)(index * CLIENTS + client));
}

static uint64_t work(span part) {
    queue *inbox = pool.inboxes[part.index % pool.inbox_count];
    for (uint64_t job = queue_take(inbox); job != NO_MORE; job = queue_take(inbox)) {
        int64_t index = (int64_t)(job / CLIENTS);
        if (pool.some_jobs_block && index % MIXED_BLOCK_EVERY == 0) {
            block_for(MIXED_BLOCK_US * MICROSECOND);
        }
        queue_put(pool.answers[job % CLIENTS], churn(seed(index), pool.steps));
    }
    return 0;
}

static void open_pool(int inboxes, int workers, int steps) {
    pool.inbox_count = inboxes;
    pool.workers = workers;
    pool.steps = steps;
    for (int i = 0; i < inboxes; i++) {
        pool.inboxes[i] = queue_new(POOL_BUFFER);
    }
    for (int i = 0; i < CLIENTS; i++) {
        pool.answers[i] = queue_new(POOL_BUFFER);
    }
    pool.team = crew_start(workers, 0, work);
}

static uint64_t close_pool(void) {
    for (int i = 0; i < pool.workers; i++) {
        queue_put(pool.inboxes[i % pool.inbox_count], NO_MORE);
    }
    crew_join(pool.team);
    return digest();
}

static uint64_t submit_all(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        submit(part.index, i);
    }
    return 0;
}

static uint64_t gather_all(span part) {
    uint64_t folded = 0;
    for (int64_t i = part.first; i < part.end; i++) {
        folded ^= queue_take(pool.answers[part.index]);
    }
    return folded;
}

/* Submits up to `width` jobs at a time, waits for them, and then does up to `serial` itself. */
static void scatter_and_gather(span part, int64_t width, int64_t serial) {
    uint64_t folded = 0;
    for (int64_t i = part.first; i < part.end;) {
        span batch = {part.index, i, i + width < part.end ? i + width : part.end};
        submit_all(batch);
        folded ^= gather_all(batch);
        for (i = batch.end; i < batch.end + serial && i < part.end; i++) {
            folded ^= churn(seed(i), pool.steps);
        }
    }
    digest_add(folded);
}

static uint64_t ask_one_at_a_time(span part) {
    scatter_and_gather(part, 1, 0);
    return 0;
}

uint64_t request_reply(int64_t count) {
    open_pool(SERVERS, SERVERS, REQUEST_STEPS);
    crew_run(CLIENTS, count, ask_one_at_a_time);
    return close_pool();
}

static uint64_t ask_many_at_a_time(span part) {
    scatter_and_gather(part, FAN_WIDTH, 0);
    return 0;
}

uint64_t fan_out(int64_t count) {
    open_pool(1, peer_procs(), FAN_STEPS);
    crew_run(FAN_REQUESTERS, count, ask_many_at_a_time);
    return close_pool();
}

uint64_t bursts(int64_t count) {
    open_pool(1, peer_procs(), BURST_STEPS);
    scatter_and_gather((span){.end = count}, BURST_PARALLEL, BURST_SERIAL);
    return close_pool();
}

static uint64_t dispatch_and_collect(int64_t count, int workers) {
    open_pool(1, workers, POOL_STEPS);
    crew *dispatcher = crew_start(1, count, submit_all);
    digest_add(gather_all((span){.end = count}));
    crew_join(dispatcher);
    return close_pool();
}

uint64_t worker_pool(int64_t count) {
    return dispatch_and_collect(count, POOL_WORKERS);
}

uint64_t blocking_mix(int64_t count) {
    pool.some_jobs_block = true;
    return dispatch_and_collect(count, MIXED_WORKERS);
}
