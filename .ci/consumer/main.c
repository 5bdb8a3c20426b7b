/* A user's program, in the C that is also C++. Its sum arrives past loops that never leave libc's
 * malloc and stdio, so it also shows that preemption works however libc was linked. */
#include <stdio.h>
#include <stdlib.h>

#include <treadle.h>

static void churn(void *stream) {
    for (size_t size = 1;; size = size * 7 % 5003) {
        void *volatile block = malloc(size);
        fprintf((FILE *)stream, "%p\n", block);
        free(block);
    }
}

static void send_numbers(void *numbers) {
    for (int i = 0; i < 100; i++) {
        if (i % 20 == 0)
            treadle_sleep(10 * TREADLE_MS);
        treadle_chan_send((treadle_chan *)numbers, &i, TREADLE_FOREVER);
    }
    treadle_chan_close((treadle_chan *)numbers);
}

static int check_sum(void *numbers) {
    int sum = 0;
    for (int i; treadle_chan_recv((treadle_chan *)numbers, &i, TREADLE_FOREVER) == 0;)
        sum += i;
    puts(sum == 4950 ? "ok" : "wrong sum");
    return fflush(stdout);
}

int main(void) {
    FILE *sink = fopen("/dev/null", "w");
    treadle_chan *numbers = treadle_chan_new(sizeof(int), 0);
    int failed = !sink || !numbers;
    for (int i = 0; i <= treadle_procs(); i++)
        failed = failed || treadle_go(churn, sink);
    _Exit(failed || treadle_go(send_numbers, numbers) || treadle_run(check_sum, numbers));
}
