/* The processor cores that this process may use. */
#ifndef PEL_CORE_CORES_H
#define PEL_CORE_CORES_H

#include <sched.h>
#include <stdbool.h>

/* How many threads can run at once, by the affinity mask and the CPU quota. */
int pel_usable_cores(void);

/* Under OMP_PROC_BIND and its kin, OpenMP ties the calling thread to one core, and new threads
 * inherit that. If so, gives all the cores that OpenMP was given, and true. */
bool pel_cores_before_binding(cpu_set_t *cores);

/* The tightest CPU quota of the process's cgroup and those above it, in cores rounded up, or
 * INT_MAX. `root` stands before /proc and /sys, and is "" except in tests. */
int pel_cpu_quota(const char *root);

#endif
