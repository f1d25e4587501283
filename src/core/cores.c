#include "core/cores.h"

#include <isopel/helpers.h>

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Python's wheels each bring their own copy of the OpenMP runtime. */
enum { MAX_RUNTIMES = 16 };

typedef struct runtimes {
    int count;
    const char *paths[MAX_RUNTIMES];
} runtimes;

static int note_runtime(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    runtimes *found = context;
    const char *path = library->dlpi_name;
    if (strstr(path, "libgomp") || strstr(path, "libomp") || strstr(path, "libiomp"))
        found->paths[found->count++] = path;
    return found->count == MAX_RUNTIMES;
}

static void add_places(void *runtime, cpu_set_t *cores) {
    int (*count_places)(void) = dlsym(runtime, "omp_get_num_places");
    int (*count_cores)(int) = dlsym(runtime, "omp_get_place_num_procs");
    void (*list_cores)(int, int *) = dlsym(runtime, "omp_get_place_proc_ids");
    const int places = count_places && count_cores && list_cores ? count_places() : 0;
    for (int place = 0; place < places; place++) {
        int numbers[CPU_SETSIZE];
        const int count = count_cores(place);
        if (count > CPU_SETSIZE)
            continue;
        list_cores(place, numbers);
        for (int i = 0; i < count; i++)
            CPU_SET(numbers[i], cores);
    }
}

/* A runtime's places come from the mask that the process started with, so taskset still counts. */
bool pel_cores_before_binding(cpu_set_t *cores) {
    static const char *const settings[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                           "KMP_AFFINITY"};
    bool binds = false;
    for (size_t i = 0; i < PEL_COUNT(settings); i++)
        binds |= getenv(settings[i]) != NULL;
    runtimes found = {0};
    if (binds)
        dl_iterate_phdr(note_runtime, &found);
    CPU_ZERO(cores);
    for (int i = 0; i < found.count; i++) {
        void *runtime = dlopen(found.paths[i], RTLD_LAZY | RTLD_NOLOAD);
        if (runtime) {
            add_places(runtime, cores);
            dlclose(runtime);
        }
    }
    return CPU_COUNT(cores) > 0;
}

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The number that is word 0 or 1 of the file, or else 0. */
static long long read_number(const char *folder, const char *name, int word) {
    char text[64] = "", *rest = text;
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    const long long first = fgets(text, sizeof text, file) ? strtoll(text, &rest, 10) : 0;
    (void)fclose(file);
    return word == 0 ? first : strtoll(rest, NULL, 10);
}

/* No quota is written "max" in version 2 of cgroups, and -1 in version 1. */
static int quota_of(const char *group, bool version_2) {
    const long long quota = read_number(group, version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0)
        return INT_MAX;
    const long long period =
        version_2 ? read_number(group, "cpu.max", 1) : read_number(group, "cpu.cfs_period_us", 0);
    return period > 0 ? (int)PEL_MIN((quota - 1) / period + 1, INT_MAX) : INT_MAX;
}

/* A container may be told its group's path on the host, and have that group mounted as the top.
 * Going up through folders that do not exist arrives there too. */
static int tightest_quota(const char *root, const char *controllers, const char *path) {
    char group[PATH_MAX];
    const int top = snprintf(group, sizeof group, "%s/sys/fs/cgroup/%s", root, controllers);
    if (top >= PATH_MAX)
        return INT_MAX;
    (void)snprintf(group + top, sizeof group - (size_t)top, "%s", path);
    int quota = INT_MAX;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group + top, '/')) {
        *end = '\0';
        const int own = quota_of(group, !*controllers);
        quota = PEL_MIN(quota, own);
    }
    return quota;
}

static bool names_cpu(const char *controllers) {
    for (const char *name = controllers; (name = strstr(name, "cpu")); name++)
        if ((name == controllers || name[-1] == ',') && (!name[3] || name[3] == ','))
            return true;
    return false;
}

/* Each line is "number:controllers:path", with no controllers in version 2. */
int pel_cpu_quota(const char *root) {
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return INT_MAX;
    int quota = INT_MAX;
    for (char line[PATH_MAX], *rest; (rest = fgets(line, sizeof line, groups));) {
        (void)strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        if (!path || (*controllers && !names_cpu(controllers)))
            continue;
        /* Version 1 mounts "cpu" with "cpuacct", in either order, and links "cpu" to that. */
        const int own = tightest_quota(root, *controllers ? "cpu" : "", path);
        quota = PEL_MIN(quota, own);
    }
    (void)fclose(groups);
    return quota;
}

int pel_usable_cores(void) {
    cpu_set_t cores;
    /* The system's call fails only where there are more cores than the set holds. */
    const bool known =
        pel_cores_before_binding(&cores) || sched_getaffinity(0, sizeof cores, &cores) == 0;
    const int count = known ? CPU_COUNT(&cores) : CPU_SETSIZE, quota = pel_cpu_quota("");
    return PEL_MIN(count, quota);
}
