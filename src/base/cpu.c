#include "base/cpu.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

static bool has_avx2;

__attribute__((constructor)) static void detect(void) {
    const char *choice = getenv("HEADRACE_SIMD");
    if (choice && strcmp(choice, "scalar") == 0)
        return;
#ifdef __x86_64__
    __builtin_cpu_init();
    has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#endif
}

bool hr_cpu_has_avx2(void) {
    return has_avx2;
}

int hr_cpu_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}
