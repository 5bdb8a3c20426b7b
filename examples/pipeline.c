/* A pipeline: one goroutine counts, four test for primes, and main adds them up.
 *
 * Each stage closes its output when it is done, which ends the loops of the next.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <treadle.h>

enum { LIMIT = 100000, TESTERS = 4, BUFFER = 64 };

typedef TREADLE_CHAN_OF(int) int_chan;

typedef struct {
    int_chan numbers;
    int_chan primes;
} pipeline;

static int count(void *arg) {
    const pipeline *line = arg;
    int error = 0;
    for (int n = 2; n < LIMIT && !error; n++)
        error = TREADLE_CHAN_SEND(line->numbers, &n, TREADLE_FOREVER);
    treadle_chan_close(line->numbers.chan);
    return error;
}

static bool is_prime(int n) {
    for (int divisor = 2; divisor * divisor <= n; divisor++) {
        if (n % divisor == 0)
            return false;
    }
    return true;
}

static int keep_primes(void *arg) {
    const pipeline *line = arg;
    int n = 0;
    int error = 0;
    while (!error) {
        error = TREADLE_CHAN_RECV(line->numbers, &n, TREADLE_FOREVER);
        if (!error && is_prime(n))
            error = TREADLE_CHAN_SEND(line->primes, &n, TREADLE_FOREVER);
    }
    return error == -EPIPE ? 0 : error;
}

/* The testers share an output, so it is closed when the last of them has ended. */
static int test_in_parallel(void *arg) {
    const pipeline *line = arg;
    treadle_group *testers = treadle_group_new(TREADLE_FOREVER);
    int error = testers ? 0 : -ENOMEM;
    for (int i = 0; i < TESTERS && !error; i++)
        error = treadle_group_go(testers, keep_primes, arg);
    int result = testers ? treadle_group_join(testers) : 0;
    treadle_chan_close(line->primes.chan);
    return error ? error : result;
}

static void check(int error) {
    if (error) {
        fprintf(stderr, "pipeline: %s\n", strerror(-error));
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    pipeline line = {TREADLE_CHAN_NEW(int_chan, BUFFER), TREADLE_CHAN_NEW(int_chan, BUFFER)};
    treadle_group *stages = treadle_group_new(TREADLE_FOREVER);
    check(line.numbers.chan && line.primes.chan && stages ? 0 : -ENOMEM);
    check(treadle_group_go(stages, count, &line));
    check(treadle_group_go(stages, test_in_parallel, &line));

    int found = 0;
    long sum = 0;
    for (int prime = 0; TREADLE_CHAN_RECV(line.primes, &prime, TREADLE_FOREVER) == 0; found++)
        sum += prime;
    check(treadle_group_join(stages));
    printf("The %d primes below %d add up to %ld\n", found, LIMIT, sum);

    treadle_chan_release(line.numbers.chan);
    treadle_chan_release(line.primes.chan);
    return EXIT_SUCCESS;
}
