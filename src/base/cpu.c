#include "base/cpu.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

bool hr_cpu_has_avx2(void) {
    const char *choice = getenv("HEADRACE_SIMD");
    if (choice && strcmp(choice, "scalar") == 0)
        return false;
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2");
#else
    return false;
#endif
}

int hr_cpu_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}
