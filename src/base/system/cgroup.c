#include "base/system/cgroup.h"

#include "base/portable.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* The process's group in the hierarchy of one version of cgroups. */
typedef struct group {
    int version;
    const char *path;
} group;

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX;
    return fits ? fopen(path, "re") : NULL;
}

/* Reads the first line's first two numbers. What is missing or is no number, such as "max", is 0.
 */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char line[64], *rest;
    FILE *file = open_in(folder, name);
    if (!file || !fgets(line, sizeof line, file))
        line[0] = 0;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
    if (file)
        fclose(file);
}

static int quota_of_folder(const char *folder, int version) {
    long long numbers[2];
    read_numbers(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", numbers);
    long long time = numbers[0], period = numbers[1];
    if (version == 1) {
        read_numbers(folder, "cpu.cfs_period_us", numbers);
        period = numbers[0];
    }
    if (time <= 0 || period <= 0 || time / period >= INT_MAX)
        return INT_MAX;
    return (int)(time / period) + (time % period != 0);
}

static bool lists_cpu(char *words) {
    for (const char *word; (word = strsep(&words, ",\n"));)
        if (strcmp(word, "cpu") == 0)
            return true;
    return false;
}

/* Cuts off the next field of a line of mountinfo, where a space is written as \040. */
static char *next_field(char **line) {
    char *field = *line ? strsep(line, " ") : NULL, *to = field;
    for (const char *from = field; from && *from; from++) {
        bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(is_escape ? (from[1] & 3) << 6 | (from[2] & 7) << 3 | (from[3] & 7) : *from);
        from += is_escape ? 3 : 0;
    }
    if (to)
        *to = 0;
    return field;
}

/* Gives the part of the group's path below the mount point, or NULL if this mount lacks the group.
 * The line is "ID PARENT DEVICE TOP POINT OPTIONS... - TYPE SOURCE CONTROLLERS", where TOP is the
 * group that appears at the mount point. */
static const char *find_in_mount(char *line, group own, const char **point) {
    char *tail = strstr(line, " - ");
    if (!tail)
        return NULL;
    *tail = 0;
    tail += strlen(" - ");
    const char *type = next_field(&tail), *top = NULL;
    next_field(&tail);
    if (strcmp(type, own.version == 2 ? "cgroup2" : "cgroup") != 0 ||
        (own.version == 1 && !lists_cpu(tail)))
        return NULL;
    for (int field = 0; field < 4; field++)
        top = next_field(&line);
    if (!(*point = next_field(&line)))
        return NULL;
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(own.path, top, length) != 0)
        return NULL;
    const char *below = own.path + length;
    return (!*below || *below == '/') && !strstr(below, "/../") ? below : NULL;
}

/* A group is also held to the quotas of those above it. */
static int quota_in_mount(const char *root, char *line, group own) {
    char folder[PATH_MAX];
    const char *point, *below = find_in_mount(line, own, &point);
    if (!below || snprintf(folder, sizeof folder, "%s%s%s", root, point, below) >= PATH_MAX)
        return INT_MAX;
    char *path = folder + strlen(root) + strlen(point);
    int quota = quota_of_folder(folder, own.version);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = 0;
        quota = hr_min(quota, quota_of_folder(folder, own.version));
    }
    return quota;
}

static int quota_of_group(const char *root, group own) {
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts)
        return INT_MAX;
    int quota = INT_MAX;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, mounts) > 0;)
        quota = hr_min(quota, quota_in_mount(root, line, own));
    free(line);
    fclose(mounts);
    return quota;
}

int hr_cgroup_cpu_quota(const char *root) {
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return INT_MAX;
    int quota = INT_MAX;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, groups) > 0;) {
        char *rest = line; /* "ID:CONTROLLERS:PATH", without controllers in version 2 */
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (!rest)
            continue;
        group own = {*controllers ? 1 : 2, strsep(&rest, "\n")};
        if (own.version == 2 || lists_cpu(controllers))
            quota = hr_min(quota, quota_of_group(root, own));
    }
    free(line);
    fclose(groups);
    return quota;
}
