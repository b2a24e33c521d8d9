#include "base/cpu.h"

#include "base/cgroup.h"
#include "base/portable.h"

#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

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
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    return hr_min(count, hr_cgroup_cpu_quota(""));
}

void *hr_copy_past_cache(void *to, const void *from, size_t bytes) {
    size_t done = 0;
#ifdef __x86_64__
    enum { LINE = 64, WORTH_A_FENCE = 4096 };
    if (bytes >= WORTH_A_FENCE) {
        done = -(uintptr_t)to % LINE;
        memcpy(to, from, done);
        for (; done + LINE <= bytes; done += LINE)
            for (size_t i = done; i < done + LINE; i += sizeof(__m128i))
                _mm_stream_si128((__m128i *)((char *)to + i),
                                 _mm_loadu_si128((const __m128i *)((const char *)from + i)));
        _mm_sfence();
    }
#endif
    memcpy((char *)to + done, (const char *)from + done, bytes - done);
    return to;
}
