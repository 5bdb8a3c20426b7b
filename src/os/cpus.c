#include "os/cpus.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/call.h"
#include "os/file.h"

static atomic_int known_cpus;

int treadle__os_count_cpus(void) {
    cpu_set_t mask[8]; /* 8,192 CPUs, the most that Linux can be built for */
    int count = 1;
    if (OS_CALL(sched_getaffinity(getpid(), sizeof mask, mask)) == 0) {
        count = CPU_COUNT_S(sizeof mask, mask);
    }
    store_relaxed(&known_cpus, count);
    return count;
}

int treadle__os_known_cpus(void) {
    int count = load_relaxed(&known_cpus);
    return count ? count : treadle__os_count_cpus();
}

struct cgroup {
    const char *root;
    int version;              /* 0 until it is found */
    char path[PATH_MAX];      /* within its hierarchy */
    char directory[PATH_MAX]; /* where that is in the file system */
    size_t mount_length;      /* the part of `directory` that is the mount point */
};

static bool list_has(char *list, const char *word) {
    for (const char *item; (item = strsep(&list, ","));) {
        if (strcmp(item, word) == 0) {
            return true;
        }
    }
    return false;
}

/* "id:controllers:path". Where both versions are listed, v1 has the controller. */
static bool read_membership(char *line, void *arg) {
    struct cgroup *cgroup = arg;
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line || strlen(line) >= sizeof cgroup->path) {
        return false;
    }
    int version = *controllers == '\0' ? 2 : list_has(controllers, "cpu");
    if (version) {
        cgroup->version = version;
        memcpy(cgroup->path, line, strlen(line) + 1);
    }
    return version == 1;
}

/* The kernel writes spaces and backslashes in mountinfo as \040 and \134. */
static char *unescape(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return text;
}

/* "id parent device subtree mount-point options... - type source super-options" */
static bool read_mount(char *line, void *arg) {
    struct cgroup *cgroup = arg;
    char *tail = strstr(line, " - ");
    if (!tail) {
        return false;
    }
    *tail = '\0';
    tail += 3;
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (cgroup->version == 2 ? strcmp(type, "cgroup2") != 0
                             : strcmp(type, "cgroup") != 0 || !list_has(tail, "cpu")) {
        return false;
    }
    char *subtree = NULL;
    for (int field = 0; field < 4; field++) {
        subtree = strsep(&line, " ");
    }
    char *mount = strsep(&line, " ");
    if (!subtree || !mount) {
        return false;
    }
    size_t shared = strcmp(unescape(subtree), "/") == 0 ? 0 : strlen(subtree);
    if (strncmp(cgroup->path, subtree, shared) != 0 ||
        (cgroup->path[shared] != '/' && cgroup->path[shared] != '\0')) {
        return false;
    }
    cgroup->mount_length = strlen(cgroup->root) + strlen(unescape(mount));
    return snprintf(cgroup->directory, PATH_MAX, "%s%s%s", cgroup->root, mount,
                    cgroup->path + shared) < PATH_MAX;
}

static bool join(char *path, const char *directory, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}

/* The file's `index`th word as a positive number, or 0: "max" and -1 mean no limit. */
static long long read_number(const char *directory, const char *name, int index) {
    char path[PATH_MAX];
    char text[64];
    if (!join(path, directory, name) || treadle__os_read_text(path, text, sizeof text) <= 0) {
        return 0;
    }
    char *rest = text;
    const char *word = NULL;
    for (int i = 0; i <= index; i++) {
        word = strsep(&rest, " \n");
    }
    if (!word || strlen(word) > 18 || word[strspn(word, "0123456789")] != '\0') {
        return 0;
    }
    return *word ? strtoll(word, NULL, 10) : 0;
}

static int quota_of(const struct cgroup *cgroup) {
    bool v2 = cgroup->version == 2;
    long long quota = read_number(cgroup->directory, v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    long long period =
        quota ? read_number(cgroup->directory, v2 ? "cpu.max" : "cpu.cfs_period_us", v2) : 0;
    return period ? (int)min_i64((quota + period - 1) / period, INT_MAX) : 0;
}

int treadle__os_cpu_quota(const char *root) {
    struct cgroup cgroup = {.root = root};
    char path[PATH_MAX];
    if (join(path, root, "proc/self/cgroup")) {
        treadle__os_find_line(path, read_membership, &cgroup);
    }
    if (!cgroup.version || !join(path, root, "proc/self/mountinfo") ||
        !treadle__os_find_line(path, read_mount, &cgroup)) {
        return 0;
    }
    int tightest = 0;
    for (;;) {
        int quota = quota_of(&cgroup);
        if (quota && (!tightest || quota < tightest)) {
            tightest = quota;
        }
        char *slash = strrchr(cgroup.directory, '/');
        if (!slash || (size_t)(slash - cgroup.directory) < cgroup.mount_length) {
            return tightest;
        }
        *slash = '\0';
    }
}
