#include "support/process.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "support/assertions.h"

static FILE *open_or_fail(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        fail_test("%s: %s", path, strerror(errno));
    return file;
}

static int64_t status_field(const char *name) {
    FILE *status = open_or_fail("/proc/self/status");
    char line[256];
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, name, strlen(name)) == 0) {
            assert_ok(fclose(status));
            return strtoll(line + strlen(name), NULL, 10);
        }
    }
    fail_test("/proc/self/status has no %s", name);
}

int count_threads(void) {
    return (int)status_field("Threads:") - UNDER_TSAN; /* which has one of its own */
}

int64_t resident_bytes(void) {
    return status_field("VmRSS:") * 1024;
}

int64_t address_space_bytes(void) {
    return status_field("VmSize:") * 1024;
}

void use_one_malloc_arena(void) {
#ifdef __GLIBC__
    assert_true(mallopt(M_ARENA_MAX, 1));
#endif
}

int count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    int count = -1; /* The folder's own is listed too. */
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    assert_ok(closedir(folder));
    return count;
}

int count_mappings(void) {
    FILE *maps = open_or_fail("/proc/self/maps");
    int count = 0;
    for (int c; (c = getc_unlocked(maps)) != EOF;)
        count += c == '\n';
    assert_ok(fclose(maps));
    return count;
}

int64_t count_sleeps(void) {
    struct rusage usage;
    assert_ok(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_nvcsw;
}

static int64_t read_clock(clockid_t clock) {
    struct timespec time;
    assert_ok(clock_gettime(clock, &time));
    return time.tv_sec * TREADLE_SEC + time.tv_nsec;
}

int64_t process_cpu_ns(void) {
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t process_user_ns(void) {
    struct rusage usage;
    assert_ok(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_utime.tv_sec * TREADLE_SEC + usage.ru_utime.tv_usec * TREADLE_US;
}

int64_t thread_cpu_ns(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int thread_id(void) {
    return (int)syscall(SYS_gettid);
}

char thread_state(int tid) {
    char text[512];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", tid);
    FILE *stat = fopen(text, "re");
    if (!stat)
        return 0;
    const char *name_end = fgets(text, sizeof text, stat) ? strrchr(text, ')') : NULL;
    assert_ok(fclose(stat));
    if (!name_end)
        return 0;
    return name_end[2];
}

void burn_cpu(int64_t ns) {
    int64_t end = thread_cpu_ns() + ns;
    while (thread_cpu_ns() < end) {
        for (volatile int i = 0; i < 2000; i++) {
        }
    }
}
