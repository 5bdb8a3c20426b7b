/* Groups, cancellation and goroutine-locals. */
#include "bench.h"

static treadle_group *group;
static _Atomic uint64_t tally;

static treadle_group *new_group(void) {
    return must_exist(treadle_group_new(TREADLE_FOREVER));
}

static int increment(void *counter) {
    ++*(uint64_t *)counter;
    return 0;
}

static uint64_t group_uncontended(int64_t count) {
    uint64_t ran = 0;
    for (int64_t i = 0; i < count; i++) {
        group = new_group();
        must(treadle_group_go(group, increment, &ran));
        must(treadle_group_join(group));
    }
    return ran;
}

static int add_to_tally(void *unused) {
    (void)unused;
    tally++;
    return 0;
}

static uint64_t add_members(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        must(treadle_group_go(group, add_to_tally, NULL));
    }
    return 0;
}

static uint64_t group_contended(int64_t count) {
    group = new_group();
    crew_run(CONTENDERS, count, add_members);
    must(treadle_group_join(group));
    return tally;
}

static treadle_waitgroup arriving;

static int wait_in_vain(void *silent) {
    treadle_waitgroup_done(&arriving);
    if (treadle_chan_recv(silent, NULL, TREADLE_FOREVER) == -ECANCELED) {
        tally++;
    }
    return 0;
}

static uint64_t group_cancel(int64_t count) {
    treadle_chan *silent = new_chan(0);
    for (int64_t left = count; left > 0; left -= MEMBERS_EACH) {
        int64_t members = left < MEMBERS_EACH ? left : MEMBERS_EACH;
        group = new_group();
        treadle_waitgroup_add(&arriving, members);
        for (int64_t i = 0; i < members; i++) {
            must(treadle_group_go(group, wait_in_vain, silent));
        }
        wait_for(&arriving);
        treadle_group_cancel(group);
        must(treadle_group_join(group));
    }
    treadle_chan_release(silent);
    return tally;
}

static int poll_cancellation(void *arg) {
    span part = *(span *)arg;
    uint64_t polls = 0;
    for (int64_t i = part.first; i < part.end; i++) {
        polls += treadle_cancelled() == 0;
    }
    tally += polls;
    return 0;
}

static uint64_t poll_as_members(int64_t members, int64_t count) {
    group = new_group();
    for (int64_t i = 0; i < members; i++) {
        span part = part_of(0, count, members, i);
        treadle_attr attr = {.arg_size = sizeof part};
        must(treadle_group_go_with(group, &attr, poll_cancellation, &part));
    }
    must(treadle_group_join(group));
    return tally;
}

static uint64_t cancelled_uncontended(int64_t count) {
    return poll_as_members(1, count);
}

static uint64_t cancelled_contended(int64_t count) {
    return poll_as_members(CONTENDERS, count);
}

static uint64_t read_local(span part) {
    static treadle_local key;
    uint64_t reads = 0;
    must(treadle_local_set(&key, &reads));
    for (int64_t i = part.first; i < part.end; i++) {
        ++*(uint64_t *)treadle_local_get(&key);
    }
    return reads;
}

static uint64_t local_uncontended(int64_t count) {
    return crew_run(1, count, read_local);
}

static uint64_t local_contended(int64_t count) {
    return crew_run(CONTENDERS, count, read_local);
}

const workload group_workloads[] = {
    {"group-uncontended", group_uncontended, 500000},
    {"group-contended", group_contended, 1000000},
    {"group-cancel", group_cancel, 500000},
    {"cancelled-uncontended", cancelled_uncontended, 100000000},
    {"cancelled-contended", cancelled_contended, 100000000},
    {"local-uncontended", local_uncontended, 50000000},
    {"local-contended", local_contended, 50000000},
    {0},
};
