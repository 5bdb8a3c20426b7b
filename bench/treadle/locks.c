/* Locks and their kin, alone and fought over. */
#include "bench.h"

static treadle_mutex mutex;
static uint64_t guarded;

static uint64_t count_under_mutex(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        treadle_mutex_lock(&mutex);
        guarded++;
        treadle_mutex_unlock(&mutex);
    }
    return 0;
}

uint64_t mutex_uncontended(int64_t count) {
    count_under_mutex((span){.end = count});
    return guarded;
}

static uint64_t mutex_contended(int64_t count) {
    crew_run(CONTENDERS, count, count_under_mutex);
    return guarded;
}

static struct shard {
    _Alignas(64) treadle_mutex mutex;
    uint64_t guarded;
} shards[SHARDS];

static uint64_t count_in_shards(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        struct shard *shard = &shards[(seed(i) >> 32) % SHARDS];
        treadle_mutex_lock(&shard->mutex);
        shard->guarded++;
        treadle_mutex_unlock(&shard->mutex);
    }
    return 0;
}

static uint64_t mutex_sharded(int64_t count) {
    uint64_t total = crew_run(CONTENDERS, count, count_in_shards);
    for (int i = 0; i < SHARDS; i++) {
        total += shards[i].guarded;
    }
    return total;
}

static treadle_waitgroup jobs;

static uint64_t add_and_finish(span part) {
    uint64_t finished = 0;
    for (int64_t i = part.first; i < part.end; i++, finished++) {
        treadle_waitgroup_add(&jobs, 1);
        treadle_waitgroup_done(&jobs);
    }
    return finished;
}

static uint64_t count_jobs(int64_t goroutines, int64_t count) {
    uint64_t finished = crew_run(goroutines, count, add_and_finish);
    wait_for(&jobs);
    return finished;
}

static uint64_t waitgroup_uncontended(int64_t count) {
    return count_jobs(1, count);
}

static uint64_t waitgroup_contended(int64_t count) {
    return count_jobs(CONTENDERS, count);
}

static treadle_rwlock rwlock;
static int write_period; /* One operation in this many writes; none if it is 0. */

static uint64_t read_and_write(span part) {
    uint64_t reads = 0;
    int until_write = write_period;
    for (int64_t i = part.first; i < part.end; i++) {
        if (--until_write == 0) {
            until_write = write_period;
            treadle_rwlock_lock(&rwlock);
            guarded++;
            treadle_rwlock_unlock(&rwlock);
        } else {
            treadle_rwlock_read_lock(&rwlock);
            reads++;
            treadle_rwlock_read_unlock(&rwlock);
        }
    }
    return reads;
}

static uint64_t use_rwlock(int64_t goroutines, int64_t count, int period) {
    write_period = period;
    uint64_t reads = crew_run(goroutines, count, read_and_write);
    return reads + guarded;
}

static uint64_t rwlock_read_uncontended(int64_t count) {
    return use_rwlock(1, count, 0);
}

static uint64_t rwlock_write_uncontended(int64_t count) {
    return use_rwlock(1, count, 1);
}

static uint64_t rwlock_contended(int64_t count) {
    return use_rwlock(CONTENDERS, count, WRITE_EVERY);
}

static treadle_cond filled;
static treadle_cond emptied;

static uint64_t cond_uncontended(int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        treadle_mutex_lock(&mutex);
        guarded++;
        treadle_cond_signal(&filled);
        treadle_mutex_unlock(&mutex);
    }
    return guarded;
}

static uint64_t fill_slot(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        treadle_mutex_lock(&mutex);
        while (guarded != 0) {
            must(treadle_cond_wait(&emptied, &mutex, TREADLE_FOREVER));
        }
        guarded = (uint64_t)i + 1;
        treadle_cond_signal(&filled);
        treadle_mutex_unlock(&mutex);
    }
    return 0;
}

static uint64_t empty_slot(span part) {
    uint64_t sum = 0;
    for (int64_t i = part.first; i < part.end; i++) {
        treadle_mutex_lock(&mutex);
        while (guarded == 0) {
            must(treadle_cond_wait(&filled, &mutex, TREADLE_FOREVER));
        }
        sum += guarded;
        guarded = 0;
        treadle_cond_signal(&emptied);
        treadle_mutex_unlock(&mutex);
    }
    return sum;
}

static uint64_t cond_contended(int64_t count) {
    crew fillers;
    crew_start(&fillers, CONTENDERS / 2, count, fill_slot);
    uint64_t sum = crew_run(CONTENDERS / 2, count, empty_slot);
    return sum + crew_join(&fillers);
}

typedef struct {
    treadle_once once;
    uint64_t value;
} lazy_value;

static lazy_value *lazy_values;

static void compute(void *lazy) {
    ((lazy_value *)lazy)->value++;
}

static void compute_slowly(void *lazy) {
    treadle_yield(); /* The others arrive meanwhile. */
    compute(lazy);
}

static uint64_t once_uncontended(int64_t count) {
    lazy_value lazy = {0};
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        treadle_once_do(&lazy.once, compute, &lazy);
        sum += lazy.value;
    }
    return sum;
}

static uint64_t race_through_onces(span part) {
    uint64_t sum = 0;
    for (lazy_value *lazy = lazy_values; lazy < lazy_values + (part.end - part.first); lazy++) {
        treadle_once_do(&lazy->once, compute_slowly, lazy);
        sum += lazy->value;
    }
    return sum;
}

static uint64_t once_contended(int64_t count) {
    lazy_values = allocate(count / CONTENDERS + 1, sizeof *lazy_values);
    return crew_run(CONTENDERS, count, race_through_onces);
}

static treadle_semaphore permits;
static bool holders_yield;

static uint64_t hold_permits(span part) {
    uint64_t held = 0;
    for (int64_t i = part.first; i < part.end; i++) {
        int64_t weight = 1 + i % 2;
        must(treadle_semaphore_acquire(&permits, weight, TREADLE_FOREVER));
        held++;
        if (holders_yield && i % YIELD_EVERY == 0) {
            treadle_yield();
        }
        treadle_semaphore_release(&permits, weight);
    }
    return held;
}

static uint64_t use_semaphore(int64_t goroutines, int64_t count) {
    holders_yield = goroutines > 1;
    treadle_semaphore_release(&permits, SEMAPHORE_SIZE);
    return crew_run(goroutines, count, hold_permits);
}

static uint64_t semaphore_uncontended(int64_t count) {
    return use_semaphore(1, count);
}

static uint64_t semaphore_contended(int64_t count) {
    return use_semaphore(CONTENDERS, count);
}

const workload lock_workloads[] = {
    {"mutex", mutex_contended, 8000000},
    {"mutex-uncontended", mutex_uncontended, 15000000},
    {"mutex-sharded", mutex_sharded, 8000000},
    {"waitgroup-uncontended", waitgroup_uncontended, 15000000},
    {"waitgroup-contended", waitgroup_contended, 8000000},
    {"rwlock-read-uncontended", rwlock_read_uncontended, 15000000},
    {"rwlock-write-uncontended", rwlock_write_uncontended, 15000000},
    {"rwlock-contended", rwlock_contended, 8000000},
    {"cond-uncontended", cond_uncontended, 15000000},
    {"cond-contended", cond_contended, 500000},
    {"once-uncontended", once_uncontended, 300000000},
    {"once-contended", once_contended, 2000000},
    {"semaphore-uncontended", semaphore_uncontended, 10000000},
    {"semaphore-contended", semaphore_contended, 1000000},
    {0},
};
