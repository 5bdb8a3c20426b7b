/* Interleavings in which a wake-up is easily lost, brought about from inside. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "sched/loan.h"
#include "sched/scheduler.h"
#include "support/test.h"
#include "support/workloads.h"
#include "sync/chan.h"

static treadle_chan *both_ways;
static treadle_chan *gate;

static void *select_both_ways(void *unused) {
    treadle_case cases[] = {{.chan = both_ways, .op = TREADLE_RECV},
                            {.chan = gate, .op = TREADLE_RECV},
                            {.chan = both_ways, .op = TREADLE_SEND}};
    assert_result(treadle_select(cases, COUNT_OF(cases), treadle_after(PATIENCE)), 2);
    return unused;
}

static void *receive(void *unused) {
    assert_ok(treadle_chan_recv(both_ways, NULL, treadle_after(PATIENCE)));
    return unused;
}

static int count_receivers(struct machine *m) {
    RACE_IGNORE_ACCESSES; /* ThreadSanitizer knows no latches */
    int count = 0;
    latch_acquire(m, &both_ways->latch, RANK_OBJECT);
    const struct list *queue = &both_ways->receivers;
    for (struct link *link = list_first(queue); link; link = list_next(queue, link))
        count++;
    latch_release(m, &both_ways->latch, RANK_OBJECT);
    return count;
}

TEST(a_select_finds_a_partner_behind_its_own_waiter) {
    struct machine *m = treadle__machine();
    both_ways = treadle_chan_new(0, 0);
    gate = treadle_chan_new(0, 0);
    pthread_t selector;
    pthread_t receiver;

    gate->latch.held = true; /* stops the select between its first case and its last */
    assert_ok(pthread_create(&selector, NULL, select_both_ways, NULL));
    assert_eventually(count_receivers(m) == 1);
    assert_ok(pthread_create(&receiver, NULL, receive, NULL));
    assert_eventually(count_receivers(m) == 2);
    gate->latch.held = false;

    assert_ok(pthread_join(selector, NULL) | pthread_join(receiver, NULL));
    treadle_chan_release(both_ways);
    treadle_chan_release(gate);
}

static atomic_bool has_run;

static void note_run(void *unused) {
    (void)unused;
    has_run = true;
}

static void await_byte(void *fd) {
    assert_at_least(treadle_wait_fd(*(int *)fd, POLLIN, TREADLE_FOREVER), 1);
}

/* Its P is then the last of the idle ones, and the others have no thread. */
TEST(the_only_worker_leaves_the_poller_for_new_work, .procs = 4) {
    int ends[2];
    assert_ok(pipe(ends));
    assert_ok(setenv("TREADLE_MAX_THREADS", "3", 1));
    spawn(await_byte, &ends[0]);
    assert_eventually(treadle__sched.poller && treadle__sched.idle_count == 4);
    spawn(note_run, NULL);
    assert_eventually(has_run);
    assert_result(write(ends[1], "x", 1), 1);
    join_all();
    assert_ok(close(ends[0]) | close(ends[1]));
}
