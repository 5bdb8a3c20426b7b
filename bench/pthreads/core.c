/* The basic operations. */
#include "../common/loops.h"
#include "peer.h"

#include <sched.h>

enum { SPAWN_BATCH = 64 };

static uint64_t count_one(span part) {
    (void)part;
    return 1;
}

static uint64_t spawn_in_batches(int64_t count, int64_t batch) {
    uint64_t ran = 0;
    for (int64_t left = count; left > 0; left -= batch) {
        ran += crew_run(left < batch ? left : batch, 0, count_one);
    }
    return ran;
}

uint64_t spawn(int64_t count) {
    return spawn_in_batches(count, SPAWN_BATCH);
}

uint64_t spawn_and_join(int64_t count) {
    return spawn_in_batches(count, 1);
}

/* Without a common start, the first threads would yield to nobody. */
static pthread_barrier_t together;

static uint64_t yield_often(span part) {
    pthread_barrier_wait(&together);
    uint64_t yields = 0;
    for (int64_t i = part.first; i < part.end; i++) {
        yields += sched_yield() == 0;
    }
    return yields;
}

uint64_t yield(int64_t count) {
    pthread_barrier_init(&together, NULL, CONTENDERS);
    return crew_run(CONTENDERS, count, yield_often);
}

static queue *there;
static queue *back;
static uint64_t (*receive)(queue *);

static uint64_t bounce(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        queue_put(back, receive(there) + 1);
    }
    return 0;
}

static uint64_t rally(int64_t count, uint64_t (*how)(queue *)) {
    there = queue_new(1);
    back = queue_new(1);
    receive = how;
    crew *partner = crew_start(1, count, bounce);
    uint64_t ball = 0;
    for (int64_t i = 0; i < count; i++) {
        queue_put(there, ball);
        ball = receive(back);
    }
    crew_join(partner);
    return ball;
}

static uint64_t take_in_time(queue *line) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += 60;
    return queue_take_by(line, &deadline);
}

uint64_t pingpong(int64_t count) {
    return rally(count, queue_take);
}

uint64_t pingpong_deadline(int64_t count) {
    return rally(count, take_in_time);
}

static uint64_t put_numbers(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        queue_put(there, (uint64_t)i + 1);
    }
    return 0;
}

static uint64_t take_numbers(span part) {
    uint64_t sum = 0;
    for (int64_t i = part.first; i < part.end; i++) {
        sum += queue_take(there);
    }
    return sum;
}

static uint64_t share_queue(int64_t count, int64_t ways) {
    there = queue_new(BUSY_BUFFER);
    crew *senders = crew_start(ways, count, put_numbers);
    return crew_run(ways, count, take_numbers) + crew_join(senders);
}

uint64_t mpmc(int64_t count) {
    return share_queue(count, BUSY_WAYS);
}

uint64_t stream(int64_t count) {
    return share_queue(count, 1);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t guarded;

static uint64_t count_under_lock(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        pthread_mutex_lock(&lock);
        guarded++;
        pthread_mutex_unlock(&lock);
    }
    return 0;
}

uint64_t mutex_contended(int64_t count) {
    crew_run(CONTENDERS, count, count_under_lock);
    return guarded;
}

/* On a second thread: while a process has only one, glibc's locks skip their atomics. */
uint64_t mutex_uncontended(int64_t count) {
    crew_run(1, count, count_under_lock);
    return guarded;
}

uint64_t sleep_idle(int64_t count) {
    return time_sleeps(block_for, 100 * MICROSECOND, count);
}

static crew *looping;

static void start_loops(int64_t loops, uint64_t (*loop)(span)) {
    looping = crew_start(loops, loops, loop);
}

static uint64_t join_loops(void) {
    return crew_join(looping);
}

uint64_t sleep_busy(int64_t count) {
    preemptive_scheduler kernel = {peer_procs(), start_loops, join_loops, block_for};
    return sleep_beside_loops(&kernel, count);
}

static uint64_t block_often(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        block_for(MILLISECOND);
    }
    return (uint64_t)(part.end - part.first);
}

uint64_t blocking(int64_t count) {
    return crew_run(BLOCKERS, count, block_often);
}

static uint64_t arrive_and_wait(span part) {
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    return count_one(part);
}

uint64_t parked(int64_t count) {
    pthread_barrier_init(&together, NULL, (unsigned)count + 1);
    int64_t before = memory_in_use();
    crew *sleepers = crew_start(count, count, arrive_and_wait);
    pthread_barrier_wait(&together);
    report("bytes", (double)(memory_in_use() - before) / (double)count);
    pthread_barrier_wait(&together);
    return crew_join(sleepers);
}
