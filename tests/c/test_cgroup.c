/* CPU quotas, read from folders that imitate /proc and /sys. */
#include "base/system/cgroup.h"
#include "support.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define OTHER_MOUNT "21 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define VERSION_2_MOUNT "30 21 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static char root[PATH_MAX];

static int make_root(void **state) {
    snprintf(root, sizeof root, "%s/cgroup-XXXXXX", P_tmpdir);
    return !mkdtemp(root);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

static int remove_root(void **state) {
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void a_quota_is_rounded_up(void **state) {
    static const struct {
        const char *text;
        int cores;
    } cases[] = {
        {"200000 100000\n", 2},     {"250000 100000\n", 3}, {"1000 100000\n", 1},
        {"max 100000\n", INT_MAX},  {"", INT_MAX},          {"5 0\n", INT_MAX},
        {"99999999999 1", INT_MAX},
    };
    put("proc/self/cgroup", "0::/\n");
    put("proc/self/mountinfo", OTHER_MOUNT VERSION_2_MOUNT);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        put("sys/fs/cgroup/cpu.max", cases[i].text);
        assert_int_equal(hr_cgroup_cpu_quota(root), cases[i].cores);
    }
}

static void the_least_along_the_path_counts(void **state) {
    put("proc/self/cgroup", "0::/pods/pod:1/app\n");
    put("proc/self/mountinfo", VERSION_2_MOUNT);
    put("sys/fs/cgroup/pods/cpu.max", "900000 100000\n");
    put("sys/fs/cgroup/pods/pod:2/cpu.max", "100000 100000\n");
    put("sys/fs/cgroup/pods/pod:1/cpu.max", "400000 100000\n");
    put("sys/fs/cgroup/pods/pod:1/app/cpu.max", "max 100000\n");
    assert_int_equal(hr_cgroup_cpu_quota(root), 4);
    put("sys/fs/cgroup/pods/pod:1/app/cpu.max", "150000 50000\n");
    assert_int_equal(hr_cgroup_cpu_quota(root), 3);
}

static void version_1_is_found_by_its_controller(void **state) {
    put("proc/self/cgroup", "5:cpuset:/other\n4:cpuacct,cpu:/docker/a1/job\n0::/\n");
    put("proc/self/mountinfo", VERSION_2_MOUNT
        "31 21 0:27 /docker/a1 /sets rw - cgroup cgroup rw,cpuset\n"
        "32 21 0:28 /docker/a /near rw - cgroup cgroup rw,cpu,cpuacct\n"
        "33 21 0:28 /docker/a1 /cpu\\040time rw master:9 - cgroup cgroup rw,cpuacct,cpu\n");
    put("sets/cpu.cfs_quota_us", "1\n");
    put("sets/cpu.cfs_period_us", "1\n");
    put("near1/cpu.cfs_quota_us", "1\n");
    put("near1/cpu.cfs_period_us", "1\n");
    put("cpu time/job/cpu.cfs_quota_us", "-1\n");
    put("cpu time/job/cpu.cfs_period_us", "100000\n");
    assert_int_equal(hr_cgroup_cpu_quota(root), INT_MAX);
    put("cpu time/cpu.cfs_quota_us", "550000\n");
    put("cpu time/cpu.cfs_period_us", "100000\n");
    assert_int_equal(hr_cgroup_cpu_quota(root), 6);
}

static void what_cannot_be_read_is_no_limit(void **state) {
    put("sys/fs/cgroup/cpu.max", "100000 100000\n");
    assert_int_equal(hr_cgroup_cpu_quota(root), INT_MAX);
    put("proc/self/cgroup", "\nwords\n1:\n0::/\n");
    assert_int_equal(hr_cgroup_cpu_quota(root), INT_MAX);
    put("proc/self/mountinfo",
        "\n - \n - cgroup2 \n1 2 3 / - cgroup2 x\n1 2 3 \\04 /a\\ - cgroup2 x");
    assert_int_equal(hr_cgroup_cpu_quota(root), INT_MAX);
    put("proc/self/mountinfo", VERSION_2_MOUNT);
    assert_int_equal(hr_cgroup_cpu_quota(root), 1);
    put("proc/self/cgroup", "0::/../outside\n");
    assert_int_equal(hr_cgroup_cpu_quota(root), INT_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_quota_is_rounded_up, make_root, remove_root),
        cmocka_unit_test_setup_teardown(the_least_along_the_path_counts, make_root, remove_root),
        cmocka_unit_test_setup_teardown(version_1_is_found_by_its_controller, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(what_cannot_be_read_is_no_limit, make_root, remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
