#include "plugin.h"

#include <treadle.h>

static treadle_chan *answers;
static treadle_group *workers;

static int plugin_open(void) {
    answers = treadle_chan_new(sizeof(int), 0);
    workers = treadle_group_new(TREADLE_FOREVER);
    return answers && workers ? treadle_chan_fd(answers) : -ENOMEM;
}

static int square(void *arg) {
    int number = *(int *)arg;
    /* Some compute for long enough to be preempted. */
    for (int64_t end = treadle_now() + (number % 50 ? 0 : 15 * TREADLE_MS); treadle_now() < end;) {
    }
    return treadle_chan_send(answers, &(int){number * number}, TREADLE_FOREVER);
}

static int plugin_ask(int number) {
    return treadle_group_go_with(workers, &(treadle_attr){.arg_size = sizeof number}, square,
                                 &number);
}

static int plugin_answer(int *result) {
    return treadle_chan_recv(answers, result, TREADLE_NOW);
}

static int plugin_close(void) {
    int error = treadle_group_join(workers);
    treadle_chan_release(answers);
    return error ? error : treadle_shutdown(TREADLE_FOREVER);
}

const plugin_calls plugin = {plugin_open, plugin_ask, plugin_answer, plugin_close};
