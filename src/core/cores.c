#include "core/cores.h"

#include "core/arithmetic.h"
#include "core/pool.h"

#include <ommat/device.h>

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads the first two numbers of a file; what is missing, or is the word "max", gives 0. */
static void read_numbers(const char *folder, const char *name, double numbers[2]) {
    char path[PATH_MAX];
    char line[64] = "";
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = length < PATH_MAX ? fopen(path, "re") : NULL;
    if (file) {
        if (!fgets(line, sizeof line, file)) {
            line[0] = '\0';
        }
        (void)fclose(file);
    }
    char *rest = NULL;
    numbers[0] = (double)strtoll(line, &rest, 10);
    numbers[1] = (double)strtoll(rest, NULL, 10);
}

static double folder_quota(const char *folder, bool version2) {
    double quota[2];
    double period[2];
    read_numbers(folder, version2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (version2) {
        period[0] = quota[1];
    } else {
        read_numbers(folder, "cpu.cfs_period_us", period);
    }
    return quota[0] > 0 && period[0] > 0 ? quota[0] / period[0] : INFINITY;
}

/* A container may see its own group mounted as the root, so folders that are absent are normal. */
static double tightest_quota(const char *root, const char *group, bool version2) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, version2 ? "" : "/cpu", group) >=
        PATH_MAX) {
        return INFINITY;
    }
    char *below_mount = folder + strlen(folder) - strlen(group);
    double tightest = folder_quota(folder, version2);
    for (char *slash = strrchr(below_mount, '/'); slash; slash = strrchr(below_mount, '/')) {
        *slash = '\0';
        tightest = fmin(tightest, folder_quota(folder, version2));
    }
    return tightest;
}

static bool lists_cpu(char *controllers) {
    while (controllers) {
        if (strcmp(strsep(&controllers, ","), "cpu") == 0) {
            return true;
        }
    }
    return false;
}

double om_cgroup_quota(const char *membership, const char *root) {
    FILE *file = fopen(membership, "re");
    if (!file) {
        return 0;
    }
    double tightest = INFINITY;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* "ID:CONTROLLERS:GROUP" */
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group) {
            bool version2 = controllers[0] == '\0';
            if (version2 || lists_cpu(controllers)) {
                tightest = fmin(tightest, tightest_quota(root, group, version2));
            }
        }
    }
    (void)fclose(file);
    return isinf(tightest) ? 0 : tightest;
}

int om_default_threads(void) {
    cpu_set_t allowed[OM_CPU_SETS];
    int64_t cores = sched_getaffinity(0, sizeof allowed, allowed) == 0
                        ? CPU_COUNT_S(sizeof allowed, allowed)
                        : 1;
    double quota = om_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    if (quota > 0) {
        /* Rounded down: a group that overdraws its quota is stopped for the rest of the period. */
        cores = om_min(cores, (int64_t)quota);
    }
    return (int)om_max(1, om_min(cores, OM_MAX_THREADS));
}
