/* How many cores this process may use. */
#ifndef OM_CORE_CORES_H
#define OM_CORE_CORES_H

/* A cpu_set_t holds 1,024 processors, and reading an affinity fails if there are more. */
enum { OM_CPU_SETS = 8 };

/* The tightest CPU quota, in cores, of the control groups (version 1 or 2) that the file membership
 * names and of their ancestors, mounted under root. 0 if there is none. */
double om_cgroup_quota(const char *membership, const char *root);

#endif
