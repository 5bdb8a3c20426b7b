/* Goroutines wait for a pipe, first in Treadle and then in the kernel. Either way the only P goes
 * on to other work. In the kernel, each holds a thread. */
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "experiment.h"

enum { READERS = 100 };

static atomic_int waiting;
static treadle_io handle;

static int read_in_treadle(void *unused) {
    (void)unused;
    char byte = 0;
    waiting++;
    return (int)treadle_read(handle, &byte, 1, TREADLE_FOREVER);
}

static int read_in_kernel(void *fd) {
    char byte = 0;
    waiting++;
    return read(*(int *)fd, &byte, 1) < 0 ? -errno : 0;
}

static void try_with(const char *call, int (*reader)(void *)) {
    int ends[2];
    check(pipe(ends) < 0 ? -errno : 0, "pipe");
    check(treadle_io_adopt(&handle, dup(ends[0])), "treadle_io_adopt");
    waiting = 0;
    treadle_group *readers = new_group();
    for (int i = 0; i < READERS; i++)
        start(readers, reader, ends[0]);
    while (waiting < READERS)
        treadle_sleep(TREADLE_MS);
    printf("%d goroutines wait in %s. Threads: %d\n", waiting, call, count_threads());

    close(ends[1]);
    join(readers);
    close(ends[0]);
    treadle_close(handle);
}

static int experiment(void *unused) {
    (void)unused;
    try_with("treadle_read", read_in_treadle);
    try_with("read(2)", read_in_kernel);
    return 0;
}

int main(void) {
    return run_experiment(experiment, "1", "");
}
