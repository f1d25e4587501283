/* A container's CPU quota, read from made-up cgroup files. */
#include "core/cores.h"
#include "support/suite.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct file {
    const char *path, *text;
} file;

static void write_file(const char *root, file entry) {
    char path[PATH_MAX];
    assert_true(snprintf(path, sizeof path, "%s/%s", root, entry.path) < PATH_MAX);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *stream = fopen(path, "w");
    assert_true(stream && fputs(entry.text, stream) >= 0 && fclose(stream) == 0);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static int quota_with(const char *groups, const file *files) {
    char root[] = "/tmp/isopel-cgroup-XXXXXX";
    assert_non_null(mkdtemp(root));
    write_file(root, (file){"proc/self/cgroup", groups});
    for (; files->path; files++)
        write_file(root, *files);
    const int quota = pel_cpu_quota(root);
    assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    return quota;
}

#define QUOTA(groups, ...) quota_with(groups, (const file[]){__VA_ARGS__, {0}})

static void version_2(void **state) {
    (void)state;
    assert_int_equal(QUOTA("0::/\n", {"sys/fs/cgroup/cpu.max", "400000 100000\n"}), 4);
    assert_int_equal(QUOTA("0::/\n", {"sys/fs/cgroup/cpu.max", "250000 100000\n"}), 3);
    assert_int_equal(QUOTA("0::/\n", {"sys/fs/cgroup/cpu.max", "1000 100000\n"}), 1);
    assert_int_equal(QUOTA("0::/\n", {"sys/fs/cgroup/cpu.max", "max 100000\n"}), INT_MAX);
}

static void the_tightest_of_the_groups_above_counts(void **state) {
    (void)state;
    assert_int_equal(QUOTA("0::/pod/a:b/job\n", {"sys/fs/cgroup/pod/cpu.max", "100000 50000\n"},
                           {"sys/fs/cgroup/pod/a:b/cpu.max", "max 100000\n"},
                           {"sys/fs/cgroup/pod/a:b/job/cpu.max", "800000 100000\n"},
                           {"sys/fs/cgroup/pod/other/cpu.max", "100000 100000\n"}),
                     2);
}

static void version_1_with_the_containers_group_on_top(void **state) {
    const char *groups = "5:cpuset:/other\n4:cpuacct,cpu:/docker/1f\n0::/\n";
    const file period = {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"};
    (void)state;
    assert_int_equal(QUOTA(groups, period, {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "600000\n"},
                           {"sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1\n"},
                           {"sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "1\n"}),
                     6);
    assert_int_equal(QUOTA(groups, period, {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"}),
                     INT_MAX);
}

static void what_cannot_be_read_is_no_quota(void **state) {
    (void)state;
    assert_int_equal(pel_cpu_quota("/nonexistent"), INT_MAX);
    assert_int_equal(QUOTA("\nnonsense\n0:\n0::/", {"sys/fs/cgroup/cpu.max", "5 0"}), INT_MAX);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2),
        cmocka_unit_test(the_tightest_of_the_groups_above_counts),
        cmocka_unit_test(version_1_with_the_containers_group_on_top),
        cmocka_unit_test(what_cannot_be_read_is_no_quota),
    };
    return RUN_SUITE(tests, argc, argv);
}
