/* How many CPUs the process may use. */
#ifndef TREADLE_OS_CPUS_H
#define TREADLE_OS_CPUS_H

#include "os/base.h"

/* Counts the CPUs in the main thread's affinity mask. */
int treadle__os_count_cpus(void);

/* The last such count, without a system call. */
int treadle__os_known_cpus(void);

/* The tightest CPU quota on the process's cgroup and its parents, v1 or v2, rounded up to whole
 * CPUs; 0 if there is none, or it cannot be read. `root` prefixes each path, and is "" in earnest.
 */
int treadle__os_cpu_quota(const char *root);

#endif
