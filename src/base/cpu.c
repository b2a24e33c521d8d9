#include "base/cpu.h"

#include "base/portable.h"
#include "base/system/cgroup.h"

#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

static unsigned flags_in_use;
static hr_cpu_table *tables;

static unsigned detect_flags(void) {
    unsigned flags = 0;
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        flags |= HR_CPU_AVX2;
#elif defined(__aarch64__)
    flags |= HR_CPU_NEON; /* every processor that runs 64-bit Linux has it */
    if (getauxval(AT_HWCAP) & HWCAP_CRC32)
        flags |= HR_CPU_ARM_CRC32;
#endif
    return flags;
}

/* The priority makes this run before the constructors that add tables. */
__attribute__((constructor(101))) static void choose_flags(void) {
    const char *choice = getenv("HEADRACE_SIMD");
    hr_cpu_set_flags(choice && strcmp(choice, "scalar") == 0 ? 0 : ~0U);
}

unsigned hr_cpu_flags(void) {
    return flags_in_use;
}

const char *hr_cpu_flags_name(unsigned flags) {
    return flags & HR_CPU_AVX2 ? "avx2" : flags & HR_CPU_NEON ? "neon" : "scalar";
}

void hr_cpu_set_flags(unsigned flags) {
    flags_in_use = flags & detect_flags();
    for (const hr_cpu_table *table = tables; table; table = table->next)
        table->fill(flags_in_use);
}

void hr_cpu_add_table(hr_cpu_table *table) {
    table->next = tables;
    tables = table;
    table->fill(flags_in_use);
}

const hr_cpu_table *hr_cpu_tables(void) {
    return tables;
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
