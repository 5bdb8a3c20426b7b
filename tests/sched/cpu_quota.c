/* Reading the CPU quota from mock cgroup trees. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "os/cpus.h"
#include "support/test.h"

static char root[] = "cgroups-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_tree(void) {
    assert_ok(nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS));
}

static void put_file(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        assert_true(mkdir(path, 0700) == 0 || errno == EEXIST);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_at_least(fputs(text, file), 0);
    assert_ok(fclose(file));
}

static void make_tree(const char *membership, const char *mounts) {
    assert_non_null(mkdtemp(root));
    assert_ok(atexit(remove_tree));
    assert_result(treadle__os_cpu_quota(root), 0);
    put_file("proc/self/cgroup", membership);
    put_file("proc/self/mountinfo", mounts);
}

static int quota_after(const char *name, const char *text) {
    put_file(name, text);
    return treadle__os_cpu_quota(root);
}

#define OTHER_MOUNT "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define V2_MOUNT "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

TEST(a_quota_is_rounded_up_and_a_malformed_one_ignored) {
    static const struct {
        const char *text;
        int cpus;
    } rows[] = {
        {"300000 100000\n", 3},
        {"250000 100000\n", 3},
        {"200001 100000\n", 3},
        {"50000 100000\n", 1},
        {"4000 1000", 4},
        {"max 100000\n", 0},
        {"", 0},
        {"300000\n", 0},
        {"300000 0\n", 0},
        {"3x 100000\n", 0},
        {"-5 100000\n", 0},
        {"99999999999999999999999 1\n", 0},
    };
    make_tree("0::/app\n", OTHER_MOUNT V2_MOUNT);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_result(quota_after("sys/fs/cgroup/app/cpu.max", rows[i].text), rows[i].cpus);
}

TEST(the_tightest_ancestor_wins) {
    make_tree("0::/pods/pod/app\n", OTHER_MOUNT V2_MOUNT);
    assert_result(quota_after("sys/fs/cgroup/pods/other/cpu.max", "100000 100000\n"), 0);
    assert_result(quota_after("sys/fs/cpu.max", "100000 100000\n"), 0); /* Above the mount. */
    assert_result(quota_after("sys/fs/cgroup/pods/pod/app/cpu.max", "800000 100000\n"), 8);
    assert_result(quota_after("sys/fs/cgroup/pods/pod/cpu.max", "900000 100000\n"), 8);
    assert_result(quota_after("sys/fs/cgroup/pods/cpu.max", "400000 100000\n"), 4);
    assert_result(quota_after("sys/fs/cgroup/cpu.max", "200000 100000\n"), 2);
}

TEST(a_container_sees_its_own_group_as_the_root) {
    make_tree("0::/\n", V2_MOUNT);
    assert_result(quota_after("sys/fs/cgroup/cpu.max", "150000 100000\n"), 2);
}

TEST(version_one_wins_where_it_has_the_controller) {
    make_tree("0::/app\n5:cpuset:/wrong\n4:cpu,cpuacct:/jobs/app\n",
              V2_MOUNT "31 22 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
                       "32 22 0:28 / /cg/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n");
    put_file("sys/fs/cgroup/app/cpu.max", "100000 100000\n");
    put_file("cg/cpu,cpuacct/jobs/cpu.cfs_period_us", "50000\n");
    put_file("cg/cpu,cpuacct/jobs/app/cpu.cfs_period_us", "100000\n");
    assert_result(quota_after("cg/cpu,cpuacct/jobs/app/cpu.cfs_quota_us", "-1\n"), 0);
    assert_result(quota_after("cg/cpu,cpuacct/jobs/app/cpu.cfs_quota_us", "550000\n"), 6);
    assert_result(quota_after("cg/cpu,cpuacct/jobs/cpu.cfs_quota_us", "150000\n"), 3);
}

TEST(a_mount_may_show_a_subtree_and_have_spaces_in_its_name) {
    make_tree("0::/my pods/one/app\n",
              "40 22 0:26 /my\\040pods/on /wrong rw - cgroup2 none rw\n"
              "41 22 0:26 /my\\040pods/one /c\\040g rw - cgroup2 none rw\n");
    assert_result(quota_after("c g/app/cpu.max", "500000 100000\n"), 5);
}

TEST(damaged_tables_mean_no_quota) {
    make_tree("0::/app\n", V2_MOUNT);
    assert_result(quota_after("sys/fs/cgroup/app/cpu.max", "200000 100000\n"), 2);
    assert_result(
        quota_after("proc/self/mountinfo", "\n - \n30 - cgroup2\n1 2 3 4 - cgroup2 a b\n"), 0);
    put_file("proc/self/mountinfo", V2_MOUNT);
    assert_result(quota_after("proc/self/cgroup", "\n0\n0:\nnonsense"), 0);
}
