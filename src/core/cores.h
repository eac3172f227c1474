/* How many cores this process may use. */
#ifndef OM_CORE_CORES_H
#define OM_CORE_CORES_H

/* The tightest CPU quota, in cores, of the control groups (version 1 or 2) that the file membership
 * names and of their ancestors, mounted under root. 0 if there is none. */
double om_cgroup_quota(const char *membership, const char *root);

#endif
