/* worker_pool FILE...: counts the lines of files, four at a time. The first error stops the rest.
 *
 * The workers use plain stdio: one that blocks in it holds up nobody else.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <treadle.h>

enum { WORKERS = 4 };

static atomic_long total;

static int count_lines(FILE *file) {
    char block[16384];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;) {
        if (treadle_cancelled())
            return -ECANCELED;
        long lines = 0;
        for (size_t i = 0; i < size; i++)
            lines += block[i] == '\n';
        total += lines;
    }
    return ferror(file) ? -errno : 0;
}

static int process(void *path) {
    FILE *file = fopen(path, "re");
    int error = file ? count_lines(file) : -errno;
    if (file)
        fclose(file);
    if (error && error != -ECANCELED)
        fprintf(stderr, "%s: %s\n", (char *)path, strerror(-error));
    return error;
}

int main(int argc, char **argv) {
    treadle_group *pool = treadle_group_new(TREADLE_FOREVER);
    if (!pool) {
        fputs("worker_pool: out of memory\n", stderr);
        return EXIT_FAILURE;
    }
    treadle_group_set_limit(pool, WORKERS);

    int error = 0;
    for (int i = 1; i < argc && !error && !treadle_group_cancelled(pool); i++)
        error = treadle_group_go(pool, process, argv[i]); /* Waits while all four are busy. */
    if (error)
        fprintf(stderr, "worker_pool: %s\n", strerror(-error));

    if (treadle_group_join(pool) != 0 || error)
        return EXIT_FAILURE;
    printf("%ld\n", total);
    return EXIT_SUCCESS;
}
