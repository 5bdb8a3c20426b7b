#include "calls.h"

#include <stdlib.h>

static int make_call(void *arg) {
    call *it = arg;
    it->begun = true;
    it->result = it->fn(it->arg);
    it->ended = true;
    return 0;
}

void begin_call(call *it, int (*fn)(void *), void *arg) {
    *it = (call){.fn = fn, .arg = arg, .group = new_group(TREADLE_FOREVER)};
    assert_ok(treadle_group_go(it->group, make_call, it));
    while (!it->begun)
        treadle_yield();
}

bool is_waiting(call *it) {
    for (int i = 0; i < 10; i++)
        treadle_yield();
    return !it->ended;
}

int end_call(call *it) {
    assert_ok(treadle_group_wait(it->group, treadle_after(PATIENCE)));
    assert_ok(treadle_group_join(it->group));
    return it->result;
}

int call_cancelled(int (*fn)(void *), void *arg) {
    treadle_group *group = new_group(TREADLE_FOREVER);
    treadle_group_cancel(group);
    assert_ok(treadle_group_go(group, fn, arg));
    return treadle_group_join(group);
}

int sleep_until_cancelled(void *unused) {
    (void)unused;
    return treadle_sleep(INT64_MAX);
}

int receive_int(void *chan) {
    int value = 0;
    int error = treadle_chan_recv(chan, &value, TREADLE_FOREVER);
    return error ? error : value;
}

treadle_group *new_group(treadle_deadline deadline) {
    treadle_group *group = treadle_group_new(deadline);
    assert_non_null(group);
    return group;
}

treadle_chan *new_int_chan(size_t capacity) {
    treadle_chan *chan = treadle_chan_new(sizeof(int), capacity);
    assert_non_null(chan);
    return chan;
}

void put_int(treadle_chan *chan, int value) {
    assert_ok(treadle_chan_send(chan, &value, TREADLE_FOREVER));
}

int take_int(treadle_chan *chan) {
    int value = 0;
    assert_ok(treadle_chan_recv(chan, &value, TREADLE_FOREVER));
    return value;
}

uint64_t seed_random(int stream) {
    const char *text = getenv("TEST_SEED");
    return (text ? strtoull(text, NULL, 0) : 1) * 1000003 + (uint64_t)stream;
}

int random_below(uint64_t *state, int bound) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 32) * (uint64_t)bound >> 32);
}
