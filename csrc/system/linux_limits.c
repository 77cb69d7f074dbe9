#include "system/linux_limits.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_SIZE = 2048 };

#define NO_LIMIT UINT64_MAX

static FILE *open_in(const char *folder, const char *name) {
    char path[2 * PATH_SIZE];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < 0 ? NULL : fopen(path, "r");
}

/* The number at `position` in a file. A missing file, "max" and -1 all give NO_LIMIT. */
static uint64_t read_number(const char *folder, const char *name, int position) {
    FILE *file = open_in(folder, name);
    if (!file)
        return NO_LIMIT;
    char line[64], *at = fgets(line, sizeof line, file);
    (void)fclose(file);
    uint64_t value = NO_LIMIT;
    for (int i = 0; at && i <= position; i++)
        value = *at == ' ' || (*at >= '0' && *at <= '9') ? strtoull(at, &at, 10) : NO_LIMIT;
    return value;
}

static void lower_to(uint64_t *limit, uint64_t value) {
    if (value < *limit)
        *limit = value;
}

/* Rounds down: a thread beyond the quota gets the whole group throttled. */
static uint64_t whole_cpus(uint64_t quota, uint64_t period) {
    if (quota == NO_LIMIT || period == NO_LIMIT || !period)
        return NO_LIMIT;
    return quota < period ? 1 : quota / period;
}

static void read_v1_group(const char *folder, LinuxLimits *limits) {
    lower_to(&limits->cpus, whole_cpus(read_number(folder, "cpu.cfs_quota_us", 0),
                                       read_number(folder, "cpu.cfs_period_us", 0)));
    uint64_t memory = read_number(folder, "memory.limit_in_bytes", 0);
    lower_to(&limits->memory_bytes, memory);
    /* With a swappiness of 0, a group that reaches its limit is killed rather than swapped. */
    bool swaps = read_number(folder, "memory.swappiness", 0) != 0;
    lower_to(&limits->combined_bytes,
             swaps ? read_number(folder, "memory.memsw.limit_in_bytes", 0) : memory);
}

static void read_v2_group(const char *folder, LinuxLimits *limits) {
    lower_to(&limits->cpus,
             whole_cpus(read_number(folder, "cpu.max", 0), read_number(folder, "cpu.max", 1)));
    lower_to(&limits->memory_bytes, read_number(folder, "memory.max", 0));
    lower_to(&limits->swap_bytes, read_number(folder, "memory.swap.max", 0));
}

/* Cuts the next field off `*text`. Past the last one, fields are empty. */
static char *cut(char **text, char separator) {
    char *field = *text, *end = strchr(field, separator);
    *text = end ? end + 1 : strchr(field, '\0');
    if (end)
        *end = '\0';
    return field;
}

static bool list_has(const char *list, const char *name) {
    size_t length = strlen(name);
    for (const char *at = list; at; at = strchr(at, ',')) {
        at += *at == ',';
        if (strncmp(at, name, length) == 0 && (at[length] == ',' || !at[length]))
            return true;
    }
    return false;
}

/* mountinfo writes a space or a backslash in a path as three octal digits: \040, \134. */
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return path;
}

/* A mounted cgroup hierarchy, which shows the group `top` and those below it at `point`. */
typedef struct {
    const char *top, *point, *options;
    bool is_v2;
} Mount;

/* A line of mountinfo is "id parent device top point ... - type source options". */
static bool parse_mount(char *line, Mount *mount) {
    char *rest = strstr(line, " - ");
    if (!rest)
        return false;
    rest += strlen(" - ");
    const char *type = cut(&rest, ' ');
    cut(&rest, ' ');
    mount->options = cut(&rest, '\n');
    mount->is_v2 = strcmp(type, "cgroup2") == 0;
    for (int i = 0; i < 3; i++)
        cut(&line, ' ');
    mount->top = unescape(cut(&line, ' '));
    mount->point = unescape(cut(&line, ' '));
    if (mount->is_v2)
        return true;
    return strcmp(type, "cgroup") == 0 &&
           (list_has(mount->options, "cpu") || list_has(mount->options, "memory"));
}

/* A line of /proc/self/cgroup is "id:controllers:group"; v2 names no controllers. Returns the
 * group's path below the mount point, or NULL if this mount does not show the group. */
static char *find_in_mount(char *line, const Mount *mount) {
    cut(&line, ':');
    char *controllers = cut(&line, ':'), *group = cut(&line, '\n');
    if (mount->is_v2 ? *controllers != '\0' : !list_has(mount->options, cut(&controllers, ',')))
        return NULL;
    size_t length = strcmp(mount->top, "/") == 0 ? 0 : strlen(mount->top);
    if (strncmp(group, mount->top, length) != 0)
        return NULL;
    char *path = group + length;
    bool is_outside_namespace = strncmp(path, "/../", 4) == 0 || strcmp(path, "/..") == 0;
    return (*path == '/' || !*path) && !is_outside_namespace ? path : NULL;
}

static void read_mount(const char *root, const Mount *mount, LinuxLimits *limits) {
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return;
    char line[PATH_SIZE], *path = NULL;
    while (!path && fgets(line, sizeof line, groups))
        path = find_in_mount(line, mount);
    (void)fclose(groups);
    /* Every ancestor's limit holds too. */
    for (char *end = path ? strchr(path, '\0') : NULL; end; end = strrchr(path, '/')) {
        *end = '\0';
        char folder[PATH_SIZE];
        if (snprintf(folder, sizeof folder, "%s%s%s", root, mount->point, path) > 0)
            (mount->is_v2 ? read_v2_group : read_v1_group)(folder, limits);
    }
}

static uint64_t read_largest_cache(const char *root) {
    uint64_t largest = 0;
    for (int index = 0; index < 4; index++) {
        char name[64];
        (void)snprintf(name, sizeof name, "sys/devices/system/cpu/cpu0/cache/index%d/size", index);
        uint64_t kibibytes = read_number(root, name, 0);
        if (kibibytes != NO_LIMIT && kibibytes > largest)
            largest = kibibytes;
    }
    return largest << 10;
}

LinuxLimits read_linux_limits(const char *root) {
    LinuxLimits limits = {NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT, read_largest_cache(root)};
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (mounts) {
        Mount mount;
        for (char line[PATH_SIZE]; fgets(line, sizeof line, mounts);)
            if (parse_mount(line, &mount))
                read_mount(root, &mount, &limits);
        (void)fclose(mounts);
    }
    return limits;
}

uint64_t memory_with_swap(const LinuxLimits *limits, uint64_t installed_swap) {
    uint64_t swap = installed_swap, total = limits->combined_bytes;
    lower_to(&swap, limits->swap_bytes);
    lower_to(&swap, NO_LIMIT - limits->memory_bytes);
    lower_to(&total, limits->memory_bytes + swap);
    return total;
}
