/* Prints what a seed must decide even before the runtime starts. It is linked statically. */
#include <inttypes.h>
#include <stdio.h>
#include <treadle.h>

static int64_t loaded_at;

__attribute__((constructor)) static void read_the_clock(void) {
    loaded_at = treadle_now();
}

int main(void) {
    treadle_chan *closed = treadle_chan_new(0, 0);
    treadle_chan_close(closed);
    treadle_case cases[] = {{closed, TREADLE_RECV, NULL, 0}, {closed, TREADLE_RECV, NULL, 0}};
    for (int i = 0; i < 64; i++)
        printf("%d", treadle_select(cases, 2, TREADLE_NOW));
    treadle_chan_release(closed);
    printf("\n%" PRId64 "\n", loaded_at);
    return 0;
}
