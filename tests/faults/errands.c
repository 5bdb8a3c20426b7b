#include "faults/errands.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "support/test.h"

struct crowd {
    treadle_waitgroup gate, unfinished;
};

static void wait_at_gate(void *arg) {
    struct crowd *crowd = *(struct crowd **)arg;
    assert_ok(treadle_waitgroup_wait(&crowd->gate, TREADLE_FOREVER));
    treadle_waitgroup_done(&crowd->unfinished);
}

/* Enough of them, and of enough sizes, that the runtime must grow. */
static int gather_a_crowd(void *unused) {
    (void)unused;
    struct crowd crowd = {0};
    struct crowd *argument[3000] = {&crowd};
    int error = 0;
    treadle_waitgroup_add(&crowd.gate, 1);
    for (int i = 0; i < 70 && !error; i++) {
        treadle_attr attr = {.arg_size = i % 32 ? sizeof(void *) : sizeof argument,
                             .stack_size = i % 30 ? 0 : 1 << 20};
        treadle_waitgroup_add(&crowd.unfinished, 1);
        error = treadle_go_with(&attr, wait_at_gate, argument);
        treadle_waitgroup_add(&crowd.unfinished, error ? -1 : 0);
    }
    assert_ok(treadle_sleep(200 * TREADLE_US));
    treadle_waitgroup_done(&crowd.gate);
    assert_ok(treadle_waitgroup_wait(&crowd.unfinished, TREADLE_FOREVER));
    return error;
}

static void block(void *unfinished) {
    treadle_blocking_enter();
    usleep(300);
    treadle_syscall_exit();
    treadle_waitgroup_done(unfinished);
}

static int need_more_threads(void *unused) {
    (void)unused;
    treadle_waitgroup unfinished = {0};
    int error = treadle_set_procs(3);
    for (int i = 0; i < 5 && error >= 0; i++) {
        treadle_waitgroup_add(&unfinished, 1);
        error = treadle_go(block, &unfinished);
        treadle_waitgroup_add(&unfinished, error ? -1 : 0);
    }
    assert_ok(treadle_waitgroup_wait(&unfinished, TREADLE_FOREVER));
    return error;
}

static int select_on_a_timer(void *unused) {
    (void)unused;
    treadle_timer *timer = treadle_timer_new(200 * TREADLE_US);
    if (!timer)
        return -ENOMEM;
    treadle_case cases[40] = {{.chan = treadle_timer_chan(timer)}};
    int result = treadle_chan_fd(cases[0].chan);
    if (result >= 0)
        result = treadle_wait_fd(result, POLLOUT, TREADLE_FOREVER);
    if (result >= 0)
        result = treadle_select(cases, COUNT_OF(cases), TREADLE_FOREVER);
    treadle_timer_free(timer);
    return result;
}

static atomic_int locals_alive;

static void destroy_local(void *unused) {
    (void)unused;
    locals_alive--;
}

static void do_nothing(void *unused) {
    (void)unused;
}

static int await_cancellation(void *unused) {
    (void)unused;
    static treadle_local key = {destroy_local};
    int error = treadle_local_set(&key, &key);
    locals_alive += !error;
    treadle_cancel_hook *hook = error ? NULL : treadle_cancel_hook_add(do_nothing, NULL);
    if (!hook)
        return -ENOMEM;
    assert_result(treadle_sleep(INT64_MAX), -ECANCELED);
    assert_true(treadle_cancel_hook_remove(hook));
    return 0;
}

static int cancel_a_group(void *unused) {
    (void)unused;
    treadle_group *group = treadle_group_new(treadle_after(200 * TREADLE_US));
    if (!group)
        return -ENOMEM;
    int error = 0;
    for (int i = 0; i < 3 && !error; i++)
        error = treadle_group_go(group, await_cancellation, NULL);
    treadle_chan *finished = treadle_group_finished(group);
    if (finished)
        assert_result(treadle_chan_recv(finished, NULL, TREADLE_FOREVER), -EPIPE);
    treadle_chan_release(finished);
    int result = treadle_group_join(group);
    assert_result(locals_alive, 0);
    return error ? error : finished ? result : -ENOMEM;
}

/* The first read must wait. Closes both ends. */
static int talk(int error, treadle_io from, treadle_io to) {
    char byte = 0;
    if (!error) {
        error = (int)treadle_read(to, &byte, 1, treadle_after(200 * TREADLE_US));
        assert_at_most(error, -1);
    }
    if (error == -ETIMEDOUT)
        error = treadle_write(from, "x", 1, NULL, TREADLE_FOREVER);
    if (!error) {
        assert_result(treadle_read(to, &byte, 1, TREADLE_FOREVER), 1);
        assert_result(byte, 'x');
    }
    assert_result(treadle_close(from), from.id ? 0 : -EBADF);
    assert_result(treadle_close(to), to.id ? 0 : -EBADF);
    return error;
}

static int talk_in_pairs(void *unused) {
    (void)unused;
    treadle_io a;
    treadle_io b;
    int error = treadle_pipe(&b, &a);
    error = talk(error, a, b);
    if (!error) {
        error = treadle_socket_pair(&a, &b, "unix");
        error = talk(error, a, b);
    }
    if (!error) {
        error = treadle_memory_pair(&a, &b, 16);
        error = talk(error, a, b);
    }
    return error;
}

static int talk_over_loopback(void *unused) {
    (void)unused;
    treadle_io listener;
    int error = treadle_listen(&listener, "tcp4", "127.0.0.1:0");
    if (error)
        return error;
    treadle_address address;
    char text[TREADLE_ADDRESS_MAX];
    assert_ok(treadle_own_address(listener, &address));
    for (int i = 0; i < 2 && !error; i++) {
        treadle_io client = {0};
        treadle_io server = {0};
        error =
            treadle_dial(&client, "tcp4", treadle_address_format(&address, text), TREADLE_FOREVER);
        if (!error)
            error = treadle_accept(&server, listener, TREADLE_FOREVER);
        error = talk(error, client, server);
    }
    assert_ok(treadle_close(listener));
    return error;
}

static int read_a_line_from_a_child(void *unused) {
    (void)unused;
    treadle_command command = {.argv = (const char *[]){"echo", "hello", NULL},
                               .out = {.kind = TREADLE_STDIO_PIPE}};
    treadle_process child;
    int error = treadle_process_start(&child, &command);
    if (error)
        return error;
    treadle_reader *reader = treadle_reader_new(child.out, 64);
    char *line = NULL;
    error = reader ? (int)treadle_reader_line(reader, &line, TREADLE_FOREVER) : -ENOMEM;
    if (error >= 0) {
        assert_string_equal(line, "hello");
        error = treadle_process_wait(&child, &(treadle_exit_status){0}, TREADLE_FOREVER);
    }
    treadle_reader_free(reader);
    assert_ok(treadle_process_close(&child));
    return error;
}

static int hear_a_signal(void *unused) {
    (void)unused;
    treadle_chan *signals = treadle_chan_new(sizeof(int), 1);
    int error = signals ? treadle_signal_subscribe(signals, SIGUSR1) : -ENOMEM;
    if (!error) {
        assert_ok(raise(SIGUSR1));
        assert_ok(treadle_chan_recv(signals, NULL, TREADLE_FOREVER));
        assert_ok(treadle_signal_unsubscribe(signals, SIGUSR1));
    }
    treadle_chan_release(signals);
    return error;
}

static int (*const errands[])(void *unused) = {
    gather_a_crowd, need_more_threads,  select_on_a_timer,        cancel_a_group,
    talk_in_pairs,  talk_over_loopback, read_a_line_from_a_child, hear_a_signal,
};

int run_errands(int excusable) {
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(errands); i++) {
        int result = treadle_run(errands[i], NULL);
        if (result != 0 && result != -excusable)
            fail_test("errand %zu gave %d (%s)", i, result, strerror(-result));
        failures += result != 0;
    }
    return failures;
}
