/* Reads container limits from mock /proc and /sys trees. Usage: limits EMPTY_FOLDER */
#define _GNU_SOURCE
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "system/linux_limits.h"

static void write_file(const char *name, const char *text) {
    char path[256];
    (void)snprintf(path, sizeof path, "%s", name);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

#define NONE UINT64_MAX
enum { INSTALLED_SWAP = 5000 };

static bool limits_are(const char *root, uint64_t cpus, uint64_t memory, uint64_t with_swap) {
    LinuxLimits limits = read_linux_limits(root);
    return limits.cpus == cpus && limits.memory_bytes == memory &&
           memory_with_swap(&limits, INSTALLED_SWAP) == with_swap;
}

static void test_cache_size(void) {
    CHECK(read_linux_limits("cache").cache_bytes == 0);
    write_file("cache/sys/devices/system/cpu/cpu0/cache/index0/size", "48K\n");
    write_file("cache/sys/devices/system/cpu/cpu0/cache/index2/size", "1280K\n");
    CHECK(read_linux_limits("cache").cache_bytes == 1310720);
}

static void test_v2(void) {
    write_file("v2/proc/self/mountinfo",
               "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
               "30 21 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    write_file("v2/proc/self/cgroup", "1:name=systemd:/other\n0::/pod/app\n");
    write_file("v2/sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
    write_file("v2/sys/fs/cgroup/pod/app/memory.max", "max\n");
    write_file("v2/sys/fs/cgroup/pod/app/memory.swap.max", "max\n");
    CHECK(limits_are("v2", NONE, NONE, NONE));
    write_file("v2/sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    write_file("v2/sys/fs/cgroup/memory.max", "8589934592\n");
    CHECK(limits_are("v2", 2, 8589934592, 8589934592 + INSTALLED_SWAP));
    write_file("v2/sys/fs/cgroup/pod/app/memory.swap.max", "9000\n");
    CHECK(limits_are("v2", 2, 8589934592, 8589934592 + INSTALLED_SWAP));
    write_file("v2/sys/fs/cgroup/pod/app/memory.swap.max", "300\n");
    CHECK(limits_are("v2", 2, 8589934592, 8589934592 + 300));
    write_file("v2/sys/fs/cgroup/pod/memory.swap.max", "0\n");
    CHECK(limits_are("v2", 2, 8589934592, 8589934592));

    /* A process that was moved out of its cgroup namespace is not under the limits it sees. */
    write_file("v2/proc/self/cgroup", "0::/../elsewhere\n");
    CHECK(limits_are("v2", NONE, NONE, NONE));
}

/* The mounts show the container's own group, and /proc names it by the host's path. */
static void test_v1(void) {
    write_file("v1/proc/self/mountinfo",
               "31 30 0:27 /docker/1 /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
               "32 30 0:28 /docker/1 /sys/fs/cgroup/cpu,cpuacct ro - cgroup none rw,cpuacct,cpu\n"
               "33 30 0:29 /docker/1 /sys/fs/cgroup/memory ro master:9 - cgroup none rw,memory\n");
    write_file("v1/proc/self/cgroup",
               "9:cpuset:/\n4:cpu,cpuacct:/docker/1\n2:memory:/docker/1\n0::/\n");
    write_file("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    write_file("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_file("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
    write_file("v1/sys/fs/cgroup/memory/memory.swappiness", "60\n");
    CHECK(limits_are("v1", NONE, 1000, 1000 + INSTALLED_SWAP));
    write_file("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "350000\n");
    write_file("v1/sys/fs/cgroup/memory/memory.memsw.limit_in_bytes", "9223372036854771712\n");
    CHECK(limits_are("v1", 3, 1000, 1000 + INSTALLED_SWAP));
    write_file("v1/sys/fs/cgroup/memory/memory.memsw.limit_in_bytes", "2000\n");
    CHECK(limits_are("v1", 3, 1000, 2000));
    write_file("v1/sys/fs/cgroup/memory/memory.swappiness", "0\n");
    CHECK(limits_are("v1", 3, 1000, 1000));

    /* /proc and the mount point may name the controllers in different orders. */
    write_file("v1/proc/self/cgroup", "4:cpuacct,cpu:/docker/1\n");
    CHECK(limits_are("v1", 3, NONE, NONE));

    write_file("v1/proc/self/cgroup", "4:cpuacct,cpu:/docker/1/job\n");
    write_file("v1/sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n");
    write_file("v1/sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
    CHECK(limits_are("v1", 1, NONE, NONE));

    /* The mounts belong to another container. */
    write_file("v1/proc/self/cgroup", "4:cpuacct,cpu:/docker/12\n2:memory:/\n");
    CHECK(limits_are("v1", NONE, NONE, NONE));
}

static void test_unusual_mounts(void) {
    write_file("odd/proc/self/mountinfo",
               "\n - \n - cgroup\n1 2 - cgroup2\n"
               "40 1 0:30 /a\\134x2db /my\\040groups rw - cgroup2 none rw");
    write_file("odd/my groups/memory.max", "700\n");
    write_file("odd/my groups/cpu.max", "100000 0\n");
    CHECK(limits_are("odd", NONE, NONE, NONE));
    write_file("odd/proc/self/cgroup", "0::/a\\x2db");
    CHECK(limits_are("odd", NONE, 700, 700 + INSTALLED_SWAP));
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && chdir(argv[1]) == 0);
    CHECK(limits_are("nothing", NONE, NONE, NONE));
    test_cache_size();
    test_v2();
    test_v1();
    test_unusual_mounts();
    puts("limits: done");
    return 0;
}
