#include "system/linux_limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_SIZE = 1024 };

static FILE *open_in(const char *folder, const char *name) {
    char path[2 * PATH_SIZE];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < 0 ? NULL : fopen(path, "r");
}

/* The positive number at `position` in a file, or 0. "max" and -1 both mean no limit. */
static uint64_t read_number(const char *folder, const char *name, int position) {
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    char line[64], *at = fgets(line, sizeof line, file);
    (void)fclose(file);
    long long value = 0;
    for (int i = 0; at && i <= position; i++)
        value = strtoll(at, &at, 10);
    return value > 0 ? (uint64_t)value : 0;
}

static void lower_to(uint64_t *limit, uint64_t value) {
    if (value && value < *limit)
        *limit = value;
}

/* Rounds down: a thread beyond the quota gets the whole group throttled. */
static uint64_t whole_cpus(uint64_t quota, uint64_t period) {
    return !quota || !period ? 0 : quota < period ? 1 : quota / period;
}

static void read_group(const char *folder, LinuxLimits *limits) {
    lower_to(&limits->cpus,
             whole_cpus(read_number(folder, "cpu.max", 0), read_number(folder, "cpu.max", 1)));
    lower_to(&limits->cpus, whole_cpus(read_number(folder, "cpu.cfs_quota_us", 0),
                                       read_number(folder, "cpu.cfs_period_us", 0)));
    lower_to(&limits->memory_bytes, read_number(folder, "memory.max", 0));
    lower_to(&limits->memory_bytes, read_number(folder, "memory.limit_in_bytes", 0));
}

/* A line is "id:controllers:path"; cgroup v2 names no controllers. Every ancestor's limit holds,
 * and in a container the root of the mount is the container's own group. */
static void read_hierarchy(const char *root, char *line, LinuxLimits *limits) {
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
        return;
    *group++ = '\0';
    if (*controllers && !strstr(controllers, "cpu") && !strstr(controllers, "memory"))
        return;
    for (char *end = strchr(group, '\n'); end; end = strrchr(group, '/')) {
        *end = '\0';
        char folder[PATH_SIZE];
        if (snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group) > 0)
            read_group(folder, limits);
    }
}

static uint64_t read_largest_cache(const char *root) {
    uint64_t largest = 0;
    for (int index = 0; index < 4; index++) {
        char name[64];
        (void)snprintf(name, sizeof name, "sys/devices/system/cpu/cpu0/cache/index%d/size", index);
        uint64_t kibibytes = read_number(root, name, 0);
        largest = kibibytes > largest ? kibibytes : largest;
    }
    return largest << 10;
}

LinuxLimits read_linux_limits(const char *root) {
    LinuxLimits limits = {UINT64_MAX, UINT64_MAX, read_largest_cache(root)};
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (groups) {
        for (char line[PATH_SIZE]; fgets(line, sizeof line, groups);)
            read_hierarchy(root, line, &limits);
        (void)fclose(groups);
    }
    return limits;
}
