/* The limits that Linux's control groups, and so containers, put on this process. */
#pragma once

/* The cores' worth of CPU time that the process may use, rounded up, or INT_MAX if no limit can be
 * found. /proc and the groups are read below `root`, which is "" outside tests. */
int hr_cgroup_cpu_quota(const char *root);
