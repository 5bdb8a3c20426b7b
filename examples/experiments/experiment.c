#include "experiment.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int run_experiment(int (*fn)(void *), const char *procs, const char *debug) {
    setenv("TREADLE_PROCS", procs, 1);
    setenv("TREADLE_DEBUG", debug, 1);
    setvbuf(stdout, NULL, _IOLBF, 0); /* Keeps its order with the runtime's warnings. */
    check(treadle_run(fn, NULL), "treadle_run");
    return EXIT_SUCCESS;
}

void check(long result, const char *what) {
    if (result < 0) {
        fprintf(stderr, "%s: %s\n", what, strerror((int)-result));
        exit(EXIT_FAILURE);
    }
}

treadle_group *new_group(void) {
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    check(group ? 0 : -ENOMEM, "treadle_group_new");
    return group;
}

void start(treadle_group *group, int (*fn)(void *), int number) {
    treadle_attr copy_the_number = {.arg_size = sizeof number};
    check(treadle_group_go_with(group, &copy_the_number, fn, &number), "treadle_group_go_with");
}

void join(treadle_group *group) {
    check(treadle_group_join(group), "a goroutine");
}

void compute_for(int64_t ns) {
    for (int64_t end = treadle_now() + ns; treadle_now() < end;) {
    }
}

int count_threads(void) {
    glob_t found;
    check(glob("/proc/self/task/*", GLOB_NOSORT, NULL, &found) ? -ENOENT : 0, "/proc/self/task");
    int threads = (int)found.gl_pathc;
    globfree(&found);
    return threads;
}

bool is_asleep(pid_t thread) {
    char text[256];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
    FILE *stat = fopen(text, "re");
    check(stat ? 0 : -errno, text);
    bool asleep = fgets(text, sizeof text, stat) && strstr(text, ") S ");
    fclose(stat);
    return asleep;
}
