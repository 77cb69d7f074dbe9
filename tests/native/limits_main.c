/* Reads container limits from mock /proc and /sys trees. Usage: limits EMPTY_FOLDER */
#define _GNU_SOURCE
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

static void expect(const char *root, uint64_t cpus, uint64_t memory_bytes, uint64_t cache_bytes) {
    LinuxLimits limits = read_linux_limits(root);
    CHECK(limits.cpus == cpus && limits.memory_bytes == memory_bytes);
    CHECK(limits.cache_bytes == cache_bytes);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && chdir(argv[1]) == 0);
    expect("nothing", UINT64_MAX, UINT64_MAX, 0);

    write_file("v2/proc/self/cgroup", "0::/pod/app\n");
    write_file("v2/sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
    write_file("v2/sys/fs/cgroup/pod/app/memory.max", "max\n");
    write_file("v2/sys/devices/system/cpu/cpu0/cache/index2/size", "1280K\n");
    expect("v2", UINT64_MAX, UINT64_MAX, 1310720);
    write_file("v2/sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    write_file("v2/sys/fs/cgroup/memory.max", "8589934592\n");
    expect("v2", 2, 8589934592, 1310720);

    /* In a container the host's path does not exist, and the limits are at the mount's root. */
    write_file("v1/proc/self/cgroup",
               "9:pids:/docker/1\n4:cpu,cpuacct:/docker/1\n2:memory:/docker/1\n");
    write_file("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    write_file("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_file("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n");
    expect("v1", UINT64_MAX, 536870912, 0);
    write_file("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    expect("v1", 1, 536870912, 0);
    puts("limits: done");
    return 0;
}
