/* The first byte chooses one of the files that lead to the CPU quota, and the rest is its text. The
 * others are well formed. The quota must be none, or the one that the files give. */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fuzz.h"
#include "os/cpus.h"

enum { MEMBERSHIP, MOUNTS, V2_LIMIT, V1_QUOTA, V1_PERIOD, FILES };

static const char *const names[FILES] = {"/cgroup", "/mountinfo", "/cpu.max", "/cpu.cfs_quota_us",
                                         "/cpu.cfs_period_us"};
static const char *texts[FILES];
static int open_files;

static int open_mock(const char *path) {
    require(strncmp(path, "mock", 4) == 0);
    for (int file = 0; file < FILES; file++) {
        const char *name = strrchr(path, '/');
        if (name && strcmp(name, names[file]) == 0) {
            int fd = memfd_create("mock", MFD_CLOEXEC);
            require(pwrite(fd, texts[file], strlen(texts[file]), 0) >= 0);
            open_files++;
            return fd;
        }
    }
    errno = ENOENT;
    return -1;
}

/* The linker puts this between the library and libc, so that no real file is opened. */
long __wrap_syscall(long number, ...);

long __wrap_syscall(long number, ...) {
    va_list arguments;
    va_start(arguments, number);
    int fd = va_arg(arguments, int);
    long result = 0;
    if (number == SYS_openat) {
        result = open_mock(va_arg(arguments, const char *));
    } else if (number == SYS_read) {
        void *buffer = va_arg(arguments, void *);
        result = read(fd, buffer, va_arg(arguments, size_t));
    } else {
        require(number == SYS_close);
        open_files--;
        result = close(fd);
    }
    va_end(arguments);
    return result;
}

static bool is_rounded_up(int cpus, const char *quota_text, const char *period_text) {
    __int128_t quota = strtoll(quota_text, NULL, 10);
    __int128_t period = strtoll(period_text, NULL, 10);
    return (cpus - 1) * period < quota && (quota <= cpus * period || cpus == INT_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    bool is_v1 = data[0] & 1;
    texts[MEMBERSHIP] = is_v1 ? "3:cpu,cpuacct:/a/b\n" : "0::/a/b\n";
    texts[MOUNTS] = "30 22 0:26 / /v2 rw - cgroup2 cgroup2 rw\n"
                    "31 22 0:27 /a /v1 rw - cgroup cgroup rw,cpu,cpuacct\n";
    texts[V2_LIMIT] = "250000 100000\n";
    texts[V1_QUOTA] = "250000\n";
    texts[V1_PERIOD] = "100000\n";
    int chosen = data[0] / 2 % (FILES + 1);
    char *text = strndup((const char *)data + 1, size - 1);
    if (chosen < FILES)
        texts[chosen] = text;

    int cpus = treadle__os_cpu_quota("mock");
    const char *v2_period = texts[V2_LIMIT] + strcspn(texts[V2_LIMIT], " \n");
    require(cpus == 0 ? chosen < FILES
            : is_v1   ? is_rounded_up(cpus, texts[V1_QUOTA], texts[V1_PERIOD])
                      : is_rounded_up(cpus, texts[V2_LIMIT], v2_period));
    require(open_files == 0);
    free(text);
    return 0;
}
