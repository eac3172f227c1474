#include "core/cores.h"
#include "support/test.h"

#include <ommat/device.h>

#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static char root[] = "/tmp/ommat-cgroup-XXXXXX";

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path + sizeof root, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static double quota_for(const char *membership) {
    put("membership", membership);
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/membership", root);
    return om_cgroup_quota(path, root);
}

static void version_2_takes_the_tightest_ancestor(void **state) {
    (void)state;
    put("pod/app/cpu.max", "max 100000\n");
    assert_true(quota_for("0::/pod/app\n") == 0);
    put("pod/cpu.max", "250000 100000\n");
    assert_true(quota_for("0::/pod/app\n") == 2.5);
    put("pod/app/cpu.max", "25000 50000\n");
    assert_true(quota_for("0::/pod/app\n") == 0.5);
}

static void version_1_and_a_group_mounted_as_the_root(void **state) {
    (void)state;
    const char *membership = "4:cpuset:/other\n3:cpu,cpuacct:/docker/abc\n0::/\n";
    put("cpu/cpu.cfs_period_us", "100000\n");
    put("cpu/cpu.cfs_quota_us", "-1\n");
    assert_true(quota_for(membership) == 0);
    put("cpu/cpu.cfs_quota_us", "300000\n");
    assert_true(quota_for(membership) == 3);
    assert_true(quota_for("4:cpuset:/other\nnonsense\n") == 0);
    assert_true(om_cgroup_quota("/nonexistent", root) == 0);
}

static void affinity_limits_the_default(void **state) {
    (void)state;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(om_default_threads(), 1);
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk) {
    (void)file;
    (void)kind;
    (void)walk;
    return remove(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_tightest_ancestor),
        cmocka_unit_test(version_1_and_a_group_mounted_as_the_root),
        cmocka_unit_test(affinity_limits_the_default),
    };
    int failed = mkdtemp(root) ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) || failed;
}
