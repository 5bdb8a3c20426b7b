#include <stdlib.h>

#include "stress/scenes.h"

enum { MOST_CHANNELS = 20, MOST_SENDERS = 6 };

/* Senders and receivers share channels, by plain calls and by select, with every kind of deadline.
 */
struct exchange {
    int width, senders, values_each;
    treadle_chan *channels[MOST_CHANNELS];
    atomic_int senders_left;
    atomic_uchar *arrivals;
};

/* Returns the index of the channel on which it happened, and its result in `*result`. */
static int operate(struct dice *dice, treadle_chan *const *channels, int width, treadle_op op,
                   int64_t *value, int *result) {
    treadle_case cases[MOST_CHANNELS];
    for (int i = 0; i < width; i++)
        cases[i] = (treadle_case){channels[i], op, value, 0};
    for (;;) {
        treadle_deadline deadline = any_deadline(dice);
        int chosen = roll(dice, width);
        /* Waiting for ever on one channel of several could be a deadlock. */
        if (one_in(dice, 2) && (width == 1 || deadline.ns != TREADLE_FOREVER.ns)) {
            *result = op == TREADLE_SEND ? treadle_chan_send(channels[chosen], value, deadline)
                                         : treadle_chan_recv(channels[chosen], value, deadline);
        } else {
            chosen = treadle_select(cases, (size_t)width, deadline);
            *result = chosen < 0 ? chosen : cases[chosen].result;
        }
        if (*result == -EPIPE || in_time(dice, *result, deadline))
            return chosen;
    }
}

static void send_values(struct actor *me) {
    struct exchange *exchange = me->scene;
    for (int i = 0; i < exchange->values_each; i++) {
        int64_t value = (int64_t)i * exchange->senders + me->number;
        int result = 0;
        operate(&me->dice, exchange->channels, exchange->width, TREADLE_SEND, &value, &result);
        assert_ok(result);
    }
    if (--exchange->senders_left == 0) {
        for (int i = 0; i < exchange->width; i++)
            assert_ok(treadle_chan_close(exchange->channels[i]));
    }
}

static void receive_values(struct actor *me) {
    struct exchange *exchange = me->scene;
    treadle_chan *open[MOST_CHANNELS] = {0};
    int64_t least_next[MOST_CHANNELS][MOST_SENDERS] = {0};
    for (int i = 0; i < exchange->width; i++)
        open[i] = exchange->channels[i];
    for (int left = exchange->width; left > 0;) {
        int64_t value = -1;
        int result = 0;
        int chosen = operate(&me->dice, open, exchange->width, TREADLE_RECV, &value, &result);
        if (result == -EPIPE) {
            assert_result(value, -1);
            open[chosen] = NULL;
            left--;
        } else {
            assert_at_least(value, 0);
            assert_at_least(value, least_next[chosen][value % exchange->senders]);
            least_next[chosen][value % exchange->senders] = value + 1;
            exchange->arrivals[value]++;
        }
    }
}

static treadle_chan *any_channel(struct dice *dice) {
    size_t capacity = one_in(dice, 2) ? 0 : (size_t)roll_size(dice, 1000);
    treadle_chan *channel = treadle_chan_new(sizeof(int64_t), capacity);
    assert_non_null(channel);
    return channel;
}

void play_exchange(struct dice *dice) {
    struct exchange exchange = {.width = roll_size(dice, MOST_CHANNELS),
                                .senders = roll_size(dice, MOST_SENDERS),
                                .values_each = roll_size(dice, steps_allowed(2000))};
    int values = exchange.senders * exchange.values_each;
    exchange.senders_left = exchange.senders;
    exchange.arrivals = calloc((size_t)values, sizeof *exchange.arrivals);
    assert_non_null(exchange.arrivals);
    for (int i = 0; i < exchange.width; i++)
        exchange.channels[i] = any_channel(dice);

    struct cast cast = {.dice = dice};
    cast_add(&cast, roll_size(dice, 6), receive_values, &exchange);
    cast_add(&cast, exchange.senders, send_values, &exchange);
    cast_join(&cast);

    for (int value = 0; value < values; value++)
        assert_result(exchange.arrivals[value], 1);
    for (int i = 0; i < exchange.width; i++)
        treadle_chan_release(exchange.channels[i]);
    free(exchange.arrivals);
}

/* One baton goes round with no deadline, so a lost wake-up is a hang. The channels stay on one P
 * for long enough to be biased to it, until an onlooker touches them. */
struct relay {
    int runners, laps;
    treadle_chan *legs[MOST_CHANNELS];
};

static void run_laps(struct actor *me) {
    struct relay *relay = me->scene;
    for (int lap = 0; lap < relay->laps; lap++) {
        int64_t baton = 0;
        if (lap > 0 || me->number > 0)
            assert_ok(treadle_chan_recv(relay->legs[me->number], &baton, TREADLE_FOREVER));
        assert_result(baton++, lap * relay->runners + me->number);
        fidget(&me->dice);
        if (baton < relay->laps * relay->runners)
            assert_ok(
                treadle_chan_send(relay->legs[baton % relay->runners], &baton, TREADLE_FOREVER));
    }
}

static void look_on(struct actor *me) {
    struct relay *relay = me->scene;
    for (int left = roll_size(&me->dice, 20); left > 0; left--) {
        assert_ok(treadle_sleep(roll_size(&me->dice, 1000) * TREADLE_US));
        assert_at_most(treadle_chan_len(relay->legs[roll(&me->dice, relay->runners)]), 1);
    }
}

void play_relay(struct dice *dice) {
    struct relay relay = {.runners = 1 + roll_size(dice, 4),
                          .laps = roll_size(dice, steps_allowed(5000))};
    for (int i = 0; i < relay.runners; i++)
        relay.legs[i] = any_channel(dice);
    struct cast cast = {.dice = dice};
    cast_add(&cast, relay.runners, run_laps, &relay);
    cast_add(&cast, roll(dice, 3), look_on, &relay);
    cast_join(&cast);
    for (int i = 0; i < relay.runners; i++)
        treadle_chan_release(relay.legs[i]);
}

/* The receiver waits only on the channel's descriptor, as a foreign event loop would. */
struct polled {
    treadle_chan *channel;
    int64_t values;
};

static void send_and_close(struct actor *me) {
    struct polled *polled = me->scene;
    for (int64_t value = 0; value < polled->values; value++) {
        assert_ok(treadle_chan_send(polled->channel, &value, TREADLE_FOREVER));
        fidget(&me->dice);
    }
    assert_ok(treadle_chan_close(polled->channel));
}

static void poll_and_receive(struct actor *me) {
    struct polled *polled = me->scene;
    int fd = treadle_chan_fd(polled->channel);
    assert_at_least(fd, 0);
    int64_t expected = 0;
    for (int result = 0; result != -EPIPE;) {
        treadle_deadline deadline = any_deadline(&me->dice);
        if (!in_time(&me->dice, treadle_wait_fd(fd, POLLIN, deadline), deadline))
            continue;
        int64_t value = -1;
        while ((result = treadle_chan_recv(polled->channel, &value, TREADLE_NOW)) == 0)
            assert_result(value, expected++);
    }
    assert_result(expected, polled->values);
}

void play_polled_channel(struct dice *dice) {
    struct polled polled = {any_channel(dice), roll_size(dice, steps_allowed(1000))};
    struct cast cast = {.dice = dice};
    cast_add(&cast, 1, poll_and_receive, &polled);
    cast_add(&cast, 1, send_and_close, &polled);
    cast_join(&cast);
    treadle_chan_release(polled.channel);
}
