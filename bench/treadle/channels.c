/* Channels and select. */
#include "bench.h"

static treadle_chan *ping;
static treadle_chan *pong;

static uint64_t echo(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        put(pong, take(ping) + 1);
    }
    return 0;
}

static uint64_t take_in_time(treadle_chan *chan) {
    uint64_t value = 0;
    must(treadle_chan_recv(chan, &value, treadle_after(60 * TREADLE_SEC)));
    return value;
}

static uint64_t echo_in_time(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        put(pong, take_in_time(ping) + 1);
    }
    return 0;
}

static inline uint64_t rally(int64_t count, uint64_t (*partner)(span),
                             uint64_t (*receive)(treadle_chan *)) {
    crew other_side;
    ping = new_chan(0);
    pong = new_chan(0);
    crew_start(&other_side, 1, count, partner);
    uint64_t ball = 0;
    for (int64_t i = 0; i < count; i++) {
        put(ping, ball);
        ball = receive(pong);
    }
    crew_join(&other_side);
    return ball;
}

uint64_t pingpong(int64_t count) {
    return rally(count, echo, take);
}

static uint64_t pingpong_deadline(int64_t count) {
    return rally(count, echo_in_time, take_in_time);
}

static treadle_chan *lanes[BUSY_WAYS];

static uint64_t send_numbers(span part) {
    treadle_chan *lane = lanes[part.index];
    for (int64_t i = part.first; i < part.end; i++) {
        put(lane, (uint64_t)i + 1);
    }
    return 0;
}

static uint64_t sum_numbers(span part) {
    treadle_chan *lane = lanes[part.index];
    uint64_t sum = 0;
    for (int64_t i = part.first; i < part.end; i++) {
        sum += take(lane);
    }
    return sum;
}

static uint64_t mpmc(int64_t count) {
    treadle_chan *shared = new_chan(BUSY_BUFFER);
    for (int i = 0; i < BUSY_WAYS; i++) {
        lanes[i] = shared;
    }
    crew senders;
    crew_start(&senders, BUSY_WAYS, count, send_numbers);
    uint64_t sum = crew_run(BUSY_WAYS, count, sum_numbers);
    crew_join(&senders);
    return sum;
}

static void open_lanes(void) {
    for (int i = 0; i < BUSY_WAYS; i++) {
        lanes[i] = new_chan(BUSY_BUFFER);
    }
}

static uint64_t take_from_any_lane(void) {
    uint64_t value = 0;
    treadle_case cases[BUSY_WAYS];
    for (int i = 0; i < BUSY_WAYS; i++) {
        cases[i] = (treadle_case){.chan = lanes[i], .op = TREADLE_RECV, .elem = &value};
    }
    must(treadle_select(cases, BUSY_WAYS, TREADLE_FOREVER));
    return value;
}

static uint64_t select_busy(int64_t count) {
    crew senders;
    open_lanes();
    crew_start(&senders, BUSY_WAYS, count, send_numbers);
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += take_from_any_lane();
    }
    crew_join(&senders);
    return sum;
}

static uint64_t select_uncontended(int64_t count) {
    open_lanes();
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        put(lanes[i % BUSY_WAYS], (uint64_t)i + 1);
        sum += take_from_any_lane();
    }
    return sum;
}

static uint64_t chan_uncontended(int64_t count) {
    treadle_chan *chan = new_chan(1);
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        put(chan, (uint64_t)i + 1);
        sum += take(chan);
    }
    treadle_chan_release(chan);
    return sum;
}

const workload channel_workloads[] = {
    {"pingpong", pingpong, 1000000},
    {"pingpong-deadline", pingpong_deadline, 500000},
    {"mpmc", mpmc, 4000000},
    {"select", select_busy, 1500000},
    {"chan-uncontended", chan_uncontended, 5000000},
    {"select-uncontended", select_uncontended, 2000000},
    {0},
};
