/* What the processor offers, and the tables of functions that depend on it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One flag for each instruction set that has code of its own. A later one is preferred. */
enum {
    HR_CPU_AVX2 = 1 << 0, /* with BMI2 */
    HR_CPU_NEON = 1 << 1,
    HR_CPU_ARM_CRC32 = 1 << 2, /* which the first 64-bit Arm processors may lack */
};

/* The instruction sets in use: those of the processor, or none with HEADRACE_SIMD=scalar. */
unsigned hr_cpu_flags(void);
/* The name of the best vector instruction set among `flags`, or "scalar". */
const char *hr_cpu_flags_name(unsigned flags);
/* For tests: uses only those of `flags` that the processor has, and fills every table again. No
 * kernel may be running. */
void hr_cpu_set_flags(unsigned flags);

/* A kernel family's struct of function pointers. `fill` sets every entry to portable C, and then
 * lets each instruction set in `flags` override some. All variants give the same bytes. */
typedef struct hr_cpu_table {
    const char *name;
    void *entries;
    size_t bytes;
    void (*fill)(unsigned flags);
    struct hr_cpu_table *next;
} hr_cpu_table;

void hr_cpu_add_table(hr_cpu_table *table);
/* The first of a list of all tables. */
const hr_cpu_table *hr_cpu_tables(void);

/* Has `fill` set the variable `entries` when the library is loaded. tests/c/test_variants.c fails
 * until it has a check for each entry. */
#define HR_CPU_TABLE(entries, fill)                                                                \
    static hr_cpu_table entries##_table;                                                           \
    __attribute__((constructor)) static void entries##_add(void) {                                 \
        hr_cpu_add_table(&entries##_table);                                                        \
    }                                                                                              \
    static hr_cpu_table entries##_table = {#entries, (void *)&(entries), sizeof(entries), fill}

/* The cores that this process may run on, or fewer if a container's CPU quota would not keep them
 * busy. */
int hr_cpu_count(void);
/* memcpy for data that a device will read: it neither fetches the target nor leaves it cached. */
void *hr_copy_past_cache(void *to, const void *from, size_t bytes);
