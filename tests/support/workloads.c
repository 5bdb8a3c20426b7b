#include "support/workloads.h"

#include <stdatomic.h>

#include "support/assertions.h"

static treadle_waitgroup running;
static atomic_bool stop;
static atomic_int loops;

typedef struct {
    void (*fn)(void *);
    void *arg;
} job;

static void run_job(void *arg) {
    const job *mine = arg;
    mine->fn(mine->arg);
    treadle_waitgroup_done(&running);
}

void spawn(void (*fn)(void *), void *arg) {
    treadle_waitgroup_add(&running, 1);
    assert_ok(treadle_go_with(&(treadle_attr){.arg_size = sizeof(job)}, run_job, &(job){fn, arg}));
}

void spawn_many(int count, void (*fn)(void *)) {
    for (intptr_t i = 0; i < count; i++)
        spawn(fn, (void *)i);
}

int number_of(const void *arg) {
    return (int)(intptr_t)arg;
}

void join_all(void) {
    assert_ok(treadle_waitgroup_wait(&running, TREADLE_FOREVER));
}

void stop_and_join_all(void) {
    stop = true;
    join_all();
    stop = false;
    loops = 0;
}

bool stopping(void) {
    return stop;
}

void spin(void *unused) {
    (void)unused;
    loops++;
    while (!stop) {
    }
}

void keep_yielding(void *unused) {
    (void)unused;
    loops++;
    while (!stop)
        treadle_yield();
}

int loops_started(void) {
    return loops;
}

typedef struct {
    treadle_chan *table;
    void (*turn)(void);
    bool serves;
} player;

static void play(void *arg) {
    const player *me = arg;
    bool has_ball = me->serves;
    while (!stop && (has_ball || treadle_chan_recv(me->table, NULL, TREADLE_FOREVER) == 0)) {
        if (me->turn)
            me->turn();
        has_ball = false;
        if (treadle_chan_send(me->table, NULL, TREADLE_FOREVER) != 0)
            break;
    }
    treadle_chan_close(me->table);
    treadle_chan_release(me->table);
    treadle_waitgroup_done(&running);
}

void spawn_ping_pong(void (*turn)(void)) {
    treadle_chan *table = treadle_chan_new(0, 0);
    assert_non_null(table);
    treadle_attr attr = {.arg_size = sizeof(player)};
    treadle_waitgroup_add(&running, 2);
    assert_ok(treadle_go_with(&attr, play, &(player){treadle_chan_retain(table), turn, true}));
    assert_ok(treadle_go_with(&attr, play, &(player){table, turn, false}));
}
