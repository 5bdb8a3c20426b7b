/* hedged_requests MS...: asks one replica, and another each 20 ms until there is an answer.
 *
 * Each argument is a pretend replica's delay in milliseconds. The first answer cancels the other
 * requests, and after two seconds all are given up.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <treadle.h>

#define HEDGE_AFTER (20 * TREADLE_MS)
#define GIVE_UP_AFTER (2 * TREADLE_SEC)

typedef struct {
    int replica;
    int64_t delay;
    treadle_chan *answers;
} request;

static int ask(void *arg) {
    const request *mine = arg;
    int error = treadle_sleep(mine->delay); /* Stands for treadle_dial, _write and _read. */
    return error ? error : treadle_chan_send(mine->answers, &mine->replica, TREADLE_FOREVER);
}

/* Returns the number of the replica that answered first, or an error. */
static int hedge(treadle_group *requests, treadle_chan *answers, const int64_t *delays, int count) {
    treadle_deadline give_up = treadle_after(GIVE_UP_AFTER);
    int winner = 0;
    int error = -ETIMEDOUT;
    for (int i = 0; i < count && error == -ETIMEDOUT && treadle_now() < give_up.ns; i++) {
        request next = {i + 1, delays[i], answers};
        error =
            treadle_group_go_with(requests, &(treadle_attr){.arg_size = sizeof next}, ask, &next);
        if (!error)
            error = treadle_chan_recv(answers, &winner,
                                      i + 1 < count ? treadle_after(HEDGE_AFTER) : give_up);
    }
    return error ? error : winner;
}

static int ask_replicas(const int64_t *delays, int count) {
    treadle_chan *answers = treadle_chan_new(sizeof(int), 0);
    treadle_group *requests = answers ? treadle_group_new(TREADLE_FOREVER) : NULL;
    int winner = -ENOMEM;
    if (requests) {
        winner = hedge(requests, answers, delays, count);
        treadle_group_cancel(requests);
        treadle_group_join(requests); /* No request outlives this function. */
    }
    treadle_chan_release(answers);
    return winner;
}

int main(int argc, char **argv) {
    int64_t delays[16];
    int count = argc - 1;
    bool usable = count >= 1 && count <= 16;
    for (int i = 0; usable && i < count; i++) {
        char *end = NULL;
        long ms = strtol(argv[i + 1], &end, 10);
        usable = end != argv[i + 1] && *end == '\0' && ms >= 0 && ms <= INT32_MAX;
        delays[i] = usable ? ms * TREADLE_MS : 0;
    }
    if (!usable) {
        fputs("usage: hedged_requests MS... (1 to 16 delays, such as 500 10 300)\n", stderr);
        return 2;
    }
    int winner = ask_replicas(delays, count);
    if (winner < 0) {
        fprintf(stderr, "hedged_requests: %s\n", strerror(-winner));
        return EXIT_FAILURE;
    }
    printf("Replica %d answered first\n", winner);
    return EXIT_SUCCESS;
}
