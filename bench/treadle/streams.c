/* Programs of long-lived goroutines joined by channels. */
#include "bench.h"

#include <stdlib.h>

/* Stage i reads links[i] and writes links[i + 1]. */
static treadle_chan *links[LIGHT_STAGES + 1];
static int source_steps;
static int stage_steps;

static uint64_t produce(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        put(links[0], churn(seed(i), source_steps));
    }
    must(treadle_chan_close(links[0]));
    return 0;
}

static uint64_t transform(span part) {
    for (uint64_t item = 0; next(links[part.index], &item);) {
        put(links[part.index + 1], churn(item, stage_steps));
    }
    must(treadle_chan_close(links[part.index + 1]));
    return 0;
}

static uint64_t pipeline(int64_t count, int stages, int steps) {
    crew source;
    crew middle;
    stage_steps = steps;
    for (int i = 0; i <= stages; i++) {
        links[i] = new_chan(PIPELINE_BUFFER);
    }
    crew_start(&source, 1, count, produce);
    crew_start(&middle, stages, stages, transform);
    uint64_t folded = 0;
    for (uint64_t item = 0; next(links[stages], &item);) {
        folded ^= item;
    }
    crew_join(&source);
    crew_join(&middle);
    return folded;
}

static uint64_t pipeline_light(int64_t count) {
    return pipeline(count, LIGHT_STAGES, LIGHT_STEPS);
}

static uint64_t pipeline_heavy(int64_t count) {
    return pipeline(count, HEAVY_STAGES, HEAVY_STEPS);
}

static uint64_t overlap(int64_t count) {
    crew source;
    source_steps = OVERLAP_STEPS;
    links[0] = new_chan(1);
    crew_start(&source, 1, count, produce);
    uint64_t folded = 0;
    for (uint64_t item = 0; next(links[0], &item);) {
        folded ^= churn(item, OVERLAP_STEPS);
    }
    crew_join(&source);
    return folded;
}

typedef struct {
    uint64_t question;
    treadle_chan *reply;
} request;

static treadle_chan *inboxes[SERVERS];

static uint64_t serve(span part) {
    for (request received; next(inboxes[part.index], &received);) {
        put(received.reply, churn(received.question, REQUEST_STEPS));
    }
    return 0;
}

static uint64_t ask(span part) {
    treadle_chan *reply = new_chan(1);
    uint64_t folded = 0;
    for (int64_t i = part.first; i < part.end; i++) {
        must(treadle_chan_send(inboxes[i % SERVERS], &(request){seed(i), reply}, TREADLE_FOREVER));
        folded ^= take(reply);
    }
    treadle_chan_release(reply);
    digest_add(folded);
    return 0;
}

static uint64_t request_reply(int64_t count) {
    crew servers;
    for (int i = 0; i < SERVERS; i++) {
        inboxes[i] = must_exist(treadle_chan_new(sizeof(request), CLIENTS));
    }
    crew_start(&servers, SERVERS, SERVERS, serve);
    crew_run(CLIENTS, count, ask);
    for (int i = 0; i < SERVERS; i++) {
        must(treadle_chan_close(inboxes[i]));
    }
    crew_join(&servers);
    return digest();
}

static treadle_chan *jobs;
static treadle_chan *results;
static bool some_jobs_block;

static uint64_t dispatch(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        put(jobs, (uint64_t)i);
    }
    must(treadle_chan_close(jobs));
    return 0;
}

static uint64_t work(span part) {
    (void)part;
    for (int64_t job = 0; next(jobs, &job);) {
        if (some_jobs_block && job % MIXED_BLOCK_EVERY == 0) {
            block_for(MIXED_BLOCK_US * MICROSECOND);
        }
        put(results, churn(seed(job), POOL_STEPS));
    }
    return 0;
}

static uint64_t pool(int64_t count, int64_t size) {
    crew dispatcher;
    crew workers;
    jobs = new_chan(POOL_BUFFER);
    results = new_chan(POOL_BUFFER);
    crew_start(&dispatcher, 1, count, dispatch);
    crew_start(&workers, size, size, work);
    uint64_t folded = 0;
    for (int64_t i = 0; i < count; i++) {
        folded ^= take(results);
    }
    crew_join(&dispatcher);
    crew_join(&workers);
    return folded;
}

static uint64_t worker_pool(int64_t count) {
    return pool(count, POOL_WORKERS);
}

static uint64_t blocking_mix(int64_t count) {
    some_jobs_block = true;
    return pool(count, MIXED_WORKERS);
}

static treadle_chan **mailboxes;
static int64_t crowd_size;

static uint64_t talk_to_neighbour(span part) {
    treadle_chan *own = mailboxes[part.index];
    treadle_chan *neighbour = mailboxes[(part.index + 1) % crowd_size];
    uint64_t sum = 0;
    for (int i = 0; i < CROWD_MESSAGES_EACH; i++) {
        put(neighbour, (uint64_t)part.index + 1);
        sum += take(own);
    }
    return sum;
}

static uint64_t crowd(int64_t count) {
    crowd_size = (count + CROWD_MESSAGES_EACH - 1) / CROWD_MESSAGES_EACH;
    mailboxes = allocate(crowd_size, sizeof(treadle_chan *));
    for (int64_t i = 0; i < crowd_size; i++) {
        mailboxes[i] = new_chan(1);
    }
    uint64_t sum = crew_run(crowd_size, crowd_size, talk_to_neighbour);
    for (int64_t i = 0; i < crowd_size; i++) {
        treadle_chan_release(mailboxes[i]);
    }
    free(mailboxes);
    return sum;
}

const workload stream_workloads[] = {
    {"pipeline-light", pipeline_light, 400000},
    {"pipeline-heavy", pipeline_heavy, 15000},
    {"overlap", overlap, 6000},
    {"request-reply", request_reply, 600000},
    {"worker-pool", worker_pool, 400000},
    {"blocking-mix", blocking_mix, 50000},
    {"crowd", crowd, 1500000},
    {0},
};
