/* What the processor offers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* AVX2 and BMI2. False also when the environment has HEADRACE_SIMD=scalar. */
bool hr_cpu_has_avx2(void);
/* The cores that this process may run on, or fewer if a container's CPU quota would not keep them
 * busy. */
int hr_cpu_count(void);
/* memcpy for data that a device will read: it neither fetches the target nor leaves it cached. */
void *hr_copy_past_cache(void *to, const void *from, size_t bytes);
