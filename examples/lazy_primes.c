/* lazy_primes [N]: finds the Nth prime as a language with a collector would. A chain of goroutines
 * sieves boxed numbers, each stage passing on a fresh box, and nothing is ever freed. */
#include <stdio.h>
#include <stdlib.h>
#include <treadle.h>
#include <treadle/gc.h>

typedef struct {
    long value;
} box;

typedef struct {
    const box *prime;
    treadle_chan *in, *out;
} stage;

static void *must(void *object) {
    if (!object) {
        fputs("lazy_primes: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return object;
}

static int send_boxed(treadle_chan *out, long value) {
    box *fresh = must(GC_MALLOC(sizeof *fresh));
    fresh->value = value;
    return treadle_chan_send(out, &fresh, TREADLE_FOREVER);
}

static int count_up(void *out) {
    for (long value = 2; send_boxed(out, value) == 0; value++) {
    }
    return 0;
}

static int drop_multiples(void *arg) {
    const stage *self = arg;
    for (const box *next; treadle_chan_recv(self->in, &next, TREADLE_FOREVER) == 0;) {
        if (next->value % self->prime->value != 0 && send_boxed(self->out, next->value) != 0)
            break;
    }
    return 0;
}

static treadle_chan *new_chan(void) {
    return must(treadle_chan_new(sizeof(box *), 8));
}

static int sieve(void *arg) {
    long wanted = *(long *)arg;
    treadle_chan **chans = must(calloc((size_t)wanted + 1, sizeof(treadle_chan *)));
    treadle_group *stages = must(treadle_group_new(TREADLE_FOREVER));
    int error = treadle_group_go(stages, count_up, chans[0] = new_chan());
    const box *prime = NULL;
    for (long i = 0; i < wanted && !error; i++) {
        treadle_chan_recv(chans[i], &prime, TREADLE_FOREVER);
        stage *next = must(GC_MALLOC(sizeof *next));
        *next = (stage){prime, chans[i], chans[i + 1] = new_chan()};
        error = treadle_group_go(stages, drop_multiples, next);
    }
    if (!error && prime)
        printf("prime %ld is %ld\n", wanted, prime->value);

    treadle_group_cancel(stages);
    treadle_group_join(stages);
    for (long i = 0; i <= wanted; i++) /* Channels are counted, not collected. */
        treadle_chan_release(chans[i]);
    free(chans);
    return error;
}

int main(int argc, char **argv) {
    char *end = NULL;
    long wanted = argc > 1 ? strtol(argv[1], &end, 10) : 2000;
    if (argc > 2 || (end && *end) || wanted < 1 || wanted > 1000000) {
        fputs("usage: lazy_primes [N], where N is from 1 to 1000000\n", stderr);
        return 2;
    }
    treadle_stats stats;
    if (treadle_gc_init() != 0 || treadle_run(sieve, &wanted) != 0 ||
        treadle_get_stats(&stats) != 0) {
        fputs("lazy_primes: cannot start the collector or a goroutine\n", stderr);
        return EXIT_FAILURE;
    }
    printf("allocated %zu MiB in a heap of %zu MiB, with %llu collections\n",
           GC_get_total_bytes() >> 20, GC_get_heap_size() >> 20,
           (unsigned long long)stats.collections);
    return 0;
}
